// Movement to or from places that a tensor of indices names one by one. All tensors are dense.
#pragma once

#include <memory>

#include "base/tensor.h"
#include "operators/elementwise/function.h"
#include "operators/operator.h"

namespace weft {

struct IndexedPlaces {
  Shape x, indices;
  weft_type index_type;
  bool negative_indices;
  size_t element_bytes;
};

// (x, indices) -> y. Each index replaces its own coordinate on `axis`.
std::unique_ptr<Operator> make_element_gather(const IndexedPlaces& places, size_t axis);

// Both are (indices, updates) -> x, and leave the rest of the output as it is. `combine` joins (what is there, an
// update); with no kernel, the update replaces it.
std::unique_ptr<Operator> make_element_scatter(const IndexedPlaces& places, size_t axis, ElementwiseFunction combine);
std::unique_ptr<Operator> make_slice_scatter(const IndexedPlaces& places, ElementwiseFunction combine);

}  // namespace weft
