// Where the weighted operators find their inputs and their weights.
#pragma once

#include "operators/operator.h"
#include "weights/packed.h"

namespace weft {

// An epilogue's operands come after these.
enum WeightedInput : size_t {
  kDataInput,
  kPackedInput,  // Only where the weights are packed in each invoke.
  kRangesInput,  // Only for Arithmetic::kDynamicImages.
};

// The pixels at which a signal may be cut: a whole number of tiles for every kernel.
constexpr size_t kSignalGranule = 24;

inline const std::byte* packed_data(const PackedWeights& weights, const Call& call) {
  return weights.data.data() ? weights.data.data() : call.input(kPackedInput);
}

}  // namespace weft
