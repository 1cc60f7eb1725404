#include "subgraph/graph/last_error.h"

#include <cstdio>
#include <cstring>

namespace weft {
namespace {

thread_local char last_error[kMaxErrorBytes];
thread_local uint64_t error_count;

}  // namespace

weft_status report_failure(const char* function, weft_status code, const char* message) noexcept {
  std::snprintf(last_error, sizeof last_error, "%s: %s", function, message);
  ++error_count;
  return code;
}

uint64_t reported_error_count() noexcept { return error_count; }

}  // namespace weft

const char* weft_last_error() noexcept { return weft::last_error; }

void weft_set_last_error(const char* message) noexcept {
  // The message may be a part of the present one.
  const size_t length = message ? strnlen(message, sizeof weft::last_error - 1) : 0;
  std::memmove(weft::last_error, message ? message : "", length);
  weft::last_error[length] = '\0';
  ++weft::error_count;
}

const char* weft_status_name(weft_status status) noexcept {
  switch (status) {
    case WEFT_OK: return "ok";
    case WEFT_INVALID_ARGUMENT: return "invalid argument";
    case WEFT_UNSUPPORTED: return "unsupported";
    case WEFT_INVALID_STATE: return "invalid state";
    case WEFT_OUT_OF_MEMORY: return "out of memory";
    case WEFT_INVALID_DATA: return "invalid data";
    case WEFT_CANCELLED: return "cancelled";
    case WEFT_DEADLINE_EXCEEDED: return "deadline exceeded";
    case WEFT_STILL_RUNNING: return "still running";
  }
  return "unknown";
}
