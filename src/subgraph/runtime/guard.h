// The border that no exception crosses: here each becomes a status and the thread's last error.
#pragma once

#include <new>
#include <stdexcept>

#include "base/status.h"
#include "subgraph/graph/last_error.h"

namespace weft {

// Runs the body of a C entry point, or of a thread.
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

}  // namespace weft
