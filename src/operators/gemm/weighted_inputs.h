#pragma once

#include <cstddef>

namespace weft {

// Where the weighted operators find their inputs. An epilogue's operands come after these.
enum WeightedInput : size_t {
  kDataInput,
  kPanelsInput,  // Only where the weights are packed at run time.
  kRangesInput,  // Only for Arithmetic::kDynamic.
};

}  // namespace weft
