// What this build is, and what it can do here.
#include <algorithm>

#include "subgraph/api/arguments.h"
#include "subgraph/plan/prepare.h"
#include "subgraph/runtime/guard.h"

#define WEFT_QUOTE(token) #token
#define WEFT_DOTTED(major, minor, patch) WEFT_QUOTE(major) "." WEFT_QUOTE(minor) "." WEFT_QUOTE(patch)

const char* weft_version() noexcept { return WEFT_DOTTED(WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR, WEFT_VERSION_PATCH); }

bool weft_has_fp16_arithmetic() noexcept {
  bool available = false;
  weft::guarded(__func__, [&]() -> weft::Status {
    WEFT_TRY_LET(target, weft::make_target({.fp16_arithmetic = true}));
    available = target.fp16_arithmetic;
    return {};
  });
  return available;
}

weft_status weft_precision_by_name(const char* name, weft_precision* precision) noexcept {
  return weft::guarded(__func__, [&]() -> weft::Status {
    WEFT_REQUIRE(name);
    WEFT_REQUIRE(precision);
    constexpr std::string_view kNames[] = {"fp32", "bf16", "bf16x3"};
    const auto* found = std::ranges::find(kNames, name);
    if (found == std::end(kNames)) return weft::invalid("the precision must be fp32, bf16 or bf16x3");
    *precision = static_cast<weft_precision>(found - kNames);
    return {};
  });
}
