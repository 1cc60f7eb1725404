// Sanitizer support for the executor.
#pragma once

#include "base/sanitizer.h"
#include "subgraph/plan/plan.h"

namespace weft {

// Under AddressSanitizer, makes all tensors in the workspace unaddressable except a running step's own operands, so
// that overruns within the workspace show. Otherwise it does nothing. Only for runs on one thread.
class Fences {
 public:
  Fences(const Plan& plan, std::byte* workspace) : workspace_(workspace), bytes_(plan.tensor_bytes) {
    set_addressable(workspace_, bytes_, false);
  }
  ~Fences() { set_addressable(workspace_, bytes_, true); }
  Fences(const Fences&) = delete;
  Fences& operator=(const Fences&) = delete;

  void set_open(const Step& step, bool open) const {
    if constexpr (kAddressSanitizer) {
      for (const Address& operand : step.operands) {
        if (operand.base == Address::kWorkspace) set_addressable(workspace_ + operand.offset, operand.bytes, open);
      }
    }
  }

 private:
  std::byte* workspace_;
  size_t bytes_;
};

}  // namespace weft
