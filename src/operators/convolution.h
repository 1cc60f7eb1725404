#pragma once

#include <memory>

#include "base/window.h"
#include "operators/epilogue.h"
#include "operators/panels.h"

namespace weft {

// Where the weighted operators find their inputs. An epilogue's operands come after these.
enum WeightedInput : size_t {
  kDataInput,
  kPanelsInput,  // Only where the weights are packed at run time.
  kRangesInput,  // Only for Arithmetic::kDynamic.
};

// A convolution of any window and groups, as a GEMM.
std::unique_ptr<Operator> make_convolution(const Kernels& kernels, std::shared_ptr<const PackedPanels> weights,
                                           const Window& window, const TensorInfo& input, Epilogue epilogue);

}  // namespace weft
