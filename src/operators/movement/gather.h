#pragma once

#include <memory>
#include <vector>

#include "operators/operator.h"
#include "ukernels/kernels.h"

namespace weft {

// (x [batches, outer, indexed..., slice], indices [batches, count, indexed.size()]) -> [batches, outer, count, slice]
struct GatherLayout {
  size_t batches, outer, count;
  std::vector<size_t> indexed;
  size_t slice_bytes;
  weft_type index_type;
};

std::unique_ptr<Operator> make_gather(GatherLayout layout, const Kernels& kernels);

}  // namespace weft
