#pragma once

#include <new>
#include <stdexcept>

#include "base/status.h"

namespace weft {

// Makes "function: message" this thread's last error, and returns `code`. Allocates nothing.
weft_status report_failure(const char* function, weft_status code, const char* message) noexcept;

// Runs the body of a C entry point.
template <class Body>
weft_status guarded(const char* function, Body body) noexcept {
  try {
    const Status status = body();
    return status.ok() ? WEFT_OK : report_failure(function, status.code(), status.message().c_str());
  } catch (const std::bad_alloc&) {
    return report_failure(function, WEFT_OUT_OF_MEMORY, "out of memory");
  } catch (const std::length_error&) {
    return report_failure(function, WEFT_OUT_OF_MEMORY, "a size is too large to allocate");
  }
}

// Hands a result to the caller, or leaves `destination` alone.
template <class T, class Destination>
Status deliver(Result<T> result, Destination* destination) {
  if (result.ok()) *destination = *result;
  return result.status();
}

}  // namespace weft

#define WEFT_REQUIRE(pointer) WEFT_TRY((pointer) ? ::weft::Status() : ::weft::invalid(#pointer " is null"))
#define WEFT_REQUIRE_ARRAY(count, pointer) \
  WEFT_TRY((pointer) || (count) == 0 ? ::weft::Status() : ::weft::invalid(#pointer " is null"))
