// The limits of this machine, which the kernel benchmarks report their speed against.
#pragma once

#include <pthreadpool.h>

#include <chrono>
#include <cstddef>
#include <memory>

namespace weft::bench {

// The mean time of one call.
template <class Body>
double seconds_of(Body body, size_t repeats = 1) {
  const auto start = std::chrono::steady_clock::now();
  for (size_t i = 0; i < repeats; ++i) body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / static_cast<double>(repeats);
}

using Pool = std::unique_ptr<pthreadpool, decltype(&pthreadpool_destroy)>;

inline Pool pool_of(size_t threads) { return {pthreadpool_create(threads), pthreadpool_destroy}; }

// fp32 multiply-adds a second on this core, from registers. Takes about a millisecond. Vectors have up to 256 bits,
// or 512 if the kernels' `lanes` fill as many.
double multiply_add_rate(size_t lanes);

// Reads every byte once, on all of the pool's threads. `bytes` is a multiple of a megabyte.
void read_memory(const std::byte* data, size_t bytes, pthreadpool* pool);

}  // namespace weft::bench
