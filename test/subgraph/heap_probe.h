#pragma once

#include <cstddef>

// This program replaces operator new, so that tests can count allocations on all threads and make one fail.
namespace weft::test::heap {

size_t allocations_made();
size_t blocks_alive();

// Makes one allocation fail, after `count` more have succeeded.
void fail_after(size_t count);
// Withdraws that, and returns whether the failure happened.
bool stop_failing();

}  // namespace weft::test::heap
