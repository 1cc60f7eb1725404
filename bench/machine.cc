#include "machine.h"

#include <benchmark/benchmark.h>

#include <cstring>

#include "base/cpu.h"

namespace weft::bench {
namespace {

constexpr size_t kRounds = 400000, kChains = 12, kPiece = 1 << 20;

// Independent chains of x = x * a + b, which the compiler may fuse here.
template <class Vector>
[[gnu::always_inline]] inline double chained_multiply_adds() {
  Vector sums[kChains], factor = Vector{} + 0.5F;
  benchmark::DoNotOptimize(factor);
  const Vector a = factor;
#pragma GCC unroll 16
  for (size_t i = 0; i < kChains; ++i) sums[i] = a * static_cast<float>(i);
  for (size_t round = 0; round < kRounds; ++round) {
#pragma GCC unroll 16
    for (Vector& sum : sums) sum = sum * a + a;
  }
  Vector total{};
#pragma GCC unroll 16
  for (const Vector& sum : sums) total += sum;
  benchmark::DoNotOptimize(total);
  return static_cast<double>(kRounds * kChains * sizeof(Vector)) / sizeof(float);
}

// Several streams at once, since one alone does not reach the memory's rate.
template <class Vector>
[[gnu::always_inline]] inline void read_piece(const std::byte* data) {
  constexpr size_t kStreams = 4;
  Vector sums[kStreams] = {};
  for (size_t i = 0; i < kPiece / kStreams; i += sizeof(Vector)) {
#pragma GCC unroll 4
    for (size_t stream = 0; stream < kStreams; ++stream) {
      Vector loaded;
      std::memcpy(&loaded, data + stream * (kPiece / kStreams) + i, sizeof loaded);
      sums[stream] += loaded;
    }
  }
  Vector total = sums[0] + sums[1] + sums[2] + sums[3];
  benchmark::DoNotOptimize(total);
}

using FourFloats = float __attribute__((vector_size(16)));
using FourWords = unsigned __attribute__((vector_size(16)));

#if defined(__x86_64__)
[[gnu::target("avx512f")]] double widest_multiply_adds() {
  return chained_multiply_adds<float __attribute__((vector_size(64)))>();
}
[[gnu::target("avx2,fma")]] double wide_multiply_adds() {
  return chained_multiply_adds<float __attribute__((vector_size(32)))>();
}
[[gnu::target("avx2")]] void read_wide_piece(const std::byte* data) {
  read_piece<unsigned __attribute__((vector_size(32)))>(data);
}
#else
double widest_multiply_adds() { return chained_multiply_adds<FourFloats>(); }
double wide_multiply_adds() { return chained_multiply_adds<FourFloats>(); }
void read_wide_piece(const std::byte* data) { read_piece<FourWords>(data); }
#endif

}  // namespace

double multiply_add_rate(size_t lanes) {
  double count = 0;
  const double seconds = seconds_of([&] {
    count = lanes >= 16       ? widest_multiply_adds()
            : host_cpu().avx2 ? wide_multiply_adds()
                              : chained_multiply_adds<FourFloats>();
  });
  return count / seconds;
}

void read_memory(const std::byte* data, size_t bytes, pthreadpool* pool) {
  const auto read = [](void* context, size_t piece) {
    const std::byte* first = *static_cast<const std::byte**>(context) + piece * kPiece;
    if (host_cpu().avx2) {
      read_wide_piece(first);
    } else {
      read_piece<FourWords>(first);
    }
  };
  pthreadpool_parallelize_1d(pool, read, static_cast<void*>(&data), bytes / kPiece, 0);
}

}  // namespace weft::bench
