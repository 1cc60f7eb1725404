// Operators that move elements to or from places that are known only at invoke, and so check each index there.
#pragma once

#include <memory>
#include <vector>

#include "base/tensor.h"
#include "operators/operator.h"
#include "ukernels/kernels.h"

namespace weft {

// (x [batches, outer, indexed..., slice], indices [batches, count, indexed.size()]) -> [batches, outer, count, slice]
struct GatherLayout {
  size_t batches, outer, count;
  std::vector<size_t> indexed;
  size_t slice_bytes;
  weft_type index_type;
  bool negative_indices = false;
  // Set to turn what is gathered into fp32. `slice_bytes` are then those of the output.
  std::optional<TensorInfo> decoded_table;
};

std::unique_ptr<Operator> make_gather(GatherLayout layout, const Kernels& kernels);

}  // namespace weft
