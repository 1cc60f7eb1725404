#pragma once

#include <chrono>
#include <cstddef>

#include "weft.h"

namespace weft::bench {

template <class Body>
double seconds_of(Body body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// fp32 multiply-adds a second on this core, from registers, with its widest vectors. Takes about a millisecond.
double multiply_add_rate();

// Reads every byte once, on all of the pool's threads. `bytes` is a multiple of a megabyte.
void read_memory(const std::byte* data, size_t bytes, pthreadpool* pool);

}  // namespace weft::bench
