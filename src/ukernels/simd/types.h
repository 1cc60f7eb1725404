// A level's wrapper defines WEFT_VECTOR_BYTES and includes this. The types are the compiler's own vectors, so
// arithmetic, comparison, `mask ? a : b` and indexing need no wrapping.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(WEFT_COMPACT_KERNELS) || !defined(__OPTIMIZE__)
// Instrumented or unoptimised, an unrolled tile takes minutes to compile.
#define WEFT_INLINE inline
#define WEFT_INLINE_LAMBDA
#define WEFT_UNROLL
#else
#define WEFT_INLINE [[gnu::always_inline]] inline
#define WEFT_INLINE_LAMBDA __attribute__((always_inline))
// GCC keeps an array of vectors in memory unless every loop over it is unrolled early.
#define WEFT_UNROLL _Pragma("GCC unroll 32")
#endif
#define WEFT_NO_UNROLL _Pragma("GCC unroll 1")

namespace weft {
namespace {

constexpr size_t kVectorBytes = WEFT_VECTOR_BYTES;
constexpr size_t kLanes = kVectorBytes / 4;

using Floats = float __attribute__((vector_size(kVectorBytes)));
using Ints = int32_t __attribute__((vector_size(kVectorBytes)));
using Uints = uint32_t __attribute__((vector_size(kVectorBytes)));
using Shorts = int16_t __attribute__((vector_size(kVectorBytes)));
using Ushorts = uint16_t __attribute__((vector_size(kVectorBytes)));
using Bytes = uint8_t __attribute__((vector_size(kVectorBytes)));

template <class To, class From>
WEFT_INLINE To bits_as(From from) {
  return __builtin_bit_cast(To, from);
}

// Unaligned, and free of aliasing rules. Also serves scalars.
template <class Vector>
WEFT_INLINE Vector load_as(const void* from) {
  Vector vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector>
WEFT_INLINE void store(void* to, Vector vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

#ifdef WEFT_SIMD_MASKS
WEFT_INLINE Bytes load_masked(const void* from, size_t bytes);
WEFT_INLINE void store_masked(void* to, Bytes x, size_t bytes);
// A masked access to a whole vector is slow if that would span two cache lines, as it nearly always does.
using FewBytes = uint8_t __attribute__((vector_size(16)));
WEFT_INLINE FewBytes load_few_masked(const void* from, size_t bytes);
WEFT_INLINE void store_masked(void* to, FewBytes x, size_t bytes);

template <size_t kLargest>
WEFT_INLINE void copy_few_bytes(void* to, const void* from, size_t count) {
  if constexpr (2 * kLargest <= sizeof(FewBytes)) return store_masked(to, load_few_masked(from, count), count);
  store_masked(to, load_masked(from, count), count);
}

template <class Vector>
WEFT_INLINE Vector load_bytes(const void* from, size_t bytes) {
  if constexpr (sizeof(Vector) == sizeof(FewBytes)) return bits_as<Vector>(load_few_masked(from, bytes));
  const Bytes loaded = load_masked(from, bytes);
  return load_as<Vector>(&loaded);
}

template <class Vector>
WEFT_INLINE void store_bytes(void* to, Vector vector, size_t bytes) {
  store_masked(to, bits_as<Bytes>(vector), bytes);
}
#else
// Copies fewer than 2 * kLargest bytes, in pieces of fixed size so that no call is made.
template <size_t kLargest>
WEFT_INLINE void copy_few_bytes(void* to, const void* from, size_t count) {
  size_t done = 0;
  WEFT_UNROLL
  for (size_t piece = kLargest; piece > 0; piece /= 2) {
    if (count & piece) {
      __builtin_memcpy(static_cast<char*>(to) + done, static_cast<const char*>(from) + done, piece);
      done += piece;
    }
  }
}

// Up to eight bytes, as the low ones of a word. Pieces may overlap, since they then agree.
WEFT_INLINE uint64_t load_word(const void* from, size_t bytes) {
  const auto* first = static_cast<const uint8_t*>(from);
  if (bytes >= 4) return load_as<uint32_t>(first) | uint64_t{load_as<uint32_t>(first + bytes - 4)} << 8 * (bytes - 4);
  if (bytes == 0) return 0;
  return first[0] | uint32_t{first[bytes / 2]} << 8 * (bytes / 2) | uint32_t{first[bytes - 1]} << 8 * (bytes - 1);
}

// The first `bytes` bytes, fewer than a whole vector; the rest are zero.
template <class Vector>
WEFT_INLINE Vector load_bytes(const void* from, size_t bytes) {
  if constexpr (sizeof(Vector) <= sizeof(uint64_t)) {
    // In a register: a load that spans several stores waits until all have reached the cache.
    const uint64_t word = load_word(from, bytes);
    return load_as<Vector>(&word);
  }
  Vector vector{};
  copy_few_bytes<sizeof vector / 2>(&vector, from, bytes);
  return vector;
}

template <class Vector>
WEFT_INLINE void store_bytes(void* to, Vector vector, size_t bytes) {
  copy_few_bytes<sizeof vector / 2>(to, &vector, bytes);
}
#endif

}  // namespace
}  // namespace weft
