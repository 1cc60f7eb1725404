// What this build is, and what it can do here.
#include "subgraph/plan/prepare.h"
#include "subgraph/runtime/guard.h"

#define WEFT_QUOTE(token) #token
#define WEFT_DOTTED(major, minor, patch) WEFT_QUOTE(major) "." WEFT_QUOTE(minor) "." WEFT_QUOTE(patch)

const char* weft_version() noexcept { return WEFT_DOTTED(WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR, WEFT_VERSION_PATCH); }

bool weft_has_fp16_arithmetic() noexcept {
  bool available = false;
  weft::guarded(__func__, [&]() -> weft::Status {
    WEFT_TRY_LET(target, weft::make_target(nullptr, {}, 0, /*fp16_arithmetic=*/true));
    available = target.fp16_arithmetic;
    return {};
  });
  return available;
}
