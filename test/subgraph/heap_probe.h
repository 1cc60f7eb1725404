// Replaces the test program's operator new, to count allocations on all threads and make a chosen one fail.
#pragma once

#include <cstddef>

#include "base/sanitizer.h"

namespace weft::test::heap {

// Clang's ThreadSanitizer brings an operator new that cannot be replaced.
#ifdef WEFT_THREAD_SANITIZER
constexpr bool kWatched = false;
#else
constexpr bool kWatched = true;
#endif

size_t allocations_made();
size_t bytes_ever_allocated();
size_t blocks_alive();

// Makes one allocation fail, after `count` more have succeeded.
void fail_after(size_t count);
// Withdraws that, and returns whether the failure happened.
bool stop_failing();

}  // namespace weft::test::heap

#define WEFT_NEEDS_HEAP_PROBE() \
  if (!::weft::test::heap::kWatched) GTEST_SKIP() << "operator new is not replaced in this build"
