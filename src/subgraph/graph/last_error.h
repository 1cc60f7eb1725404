// The text behind weft_last_error(), which each thread has for itself.
#pragma once

#include "operators/operator.h"

namespace weft {

constexpr size_t kMaxErrorBytes = 1024;

// Makes "function: message" this thread's last error, and returns `code`. Allocates nothing.
weft_status report_failure(const char* function, weft_status code, const char* message) noexcept;

// How often this thread's last error was set.
uint64_t reported_error_count() noexcept;

// Calls one of the host's callbacks. The cause of a failure lasts until this thread's next one.
template <class Callback, class... Arguments>
Fault call_host(Callback callback, Arguments... arguments) {
  const uint64_t reported = reported_error_count();
  const weft_status status = callback(arguments...);
  return {status, reported_error_count() == reported ? "the host's callback failed" : weft_last_error()};
}

}  // namespace weft
