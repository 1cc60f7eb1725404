// Checks and conversions of the C API's arguments, which its entry points share.
#pragma once

#include "subgraph/runtime/guard.h"

namespace weft {

// Hands a result to the caller, or leaves `destination` alone.
template <class T, class Destination>
Status deliver(Result<T> result, Destination* destination) {
  if (result.ok()) *destination = *result;
  return result.status();
}

// A null pointer to options means all defaults.
template <class Options>
Options or_defaults(const Options* options) {
  return options ? *options : Options{};
}

inline Status check_allocator(const weft_allocator& allocator) {
  if (!allocator.allocate == !allocator.deallocate) return {};
  return invalid("the allocator has only one of its two functions");
}

}  // namespace weft

#define WEFT_REQUIRE(pointer) WEFT_TRY((pointer) ? ::weft::Status() : ::weft::invalid(#pointer " is null"))
#define WEFT_REQUIRE_ARRAY(count, pointer) \
  WEFT_TRY((pointer) || (count) == 0 ? ::weft::Status() : ::weft::invalid(#pointer " is null"))
