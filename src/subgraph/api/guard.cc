#include "subgraph/api/guard.h"

#include <cstdio>

namespace weft {
namespace {

thread_local char last_error[1024];

}  // namespace

weft_status report_failure(const char* function, weft_status code, const char* message) noexcept {
  std::snprintf(last_error, sizeof last_error, "%s: %s", function, message);
  return code;
}

}  // namespace weft

const char* weft_last_error() noexcept { return weft::last_error; }

const char* weft_status_name(weft_status status) noexcept {
  switch (status) {
    case WEFT_OK: return "ok";
    case WEFT_INVALID_ARGUMENT: return "invalid argument";
    case WEFT_UNSUPPORTED: return "unsupported";
    case WEFT_INVALID_STATE: return "invalid state";
    case WEFT_OUT_OF_MEMORY: return "out of memory";
    case WEFT_INVALID_DATA: return "invalid data";
  }
  return "unknown";
}
