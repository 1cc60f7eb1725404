// What a kernel includes: the wrapper of the level being compiled, and operations derived from it.
//
// Code compiled for a level may use instructions that the processor lacks, so none of it may reach other files through
// the linker. Hence: only unnamed namespaces, no standard-library functions, no inline functions from other folders
// and no dynamic initialisers. A family exports one constant, WEFT_EXPORTED(name).
#pragma once

#include WEFT_SIMD_WRAPPER

#define WEFT_PASTE_TOKENS(a, b) a##_##b
#define WEFT_PASTE(a, b) WEFT_PASTE_TOKENS(a, b)
#define WEFT_EXPORTED(name) WEFT_PASTE(WEFT_LEVEL, name)

namespace weft {
namespace {

constexpr float kInfinity = __builtin_inff();

template <class T>
WEFT_INLINE constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
WEFT_INLINE constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

// Strides are in bytes throughout.
template <class T, class Offset>
WEFT_INLINE const T* advance(const void* pointer, Offset bytes) {
  return reinterpret_cast<const T*>(static_cast<const char*>(pointer) + bytes);
}

template <class T, class Offset>
WEFT_INLINE T* advance(void* pointer, Offset bytes) {
  return reinterpret_cast<T*>(static_cast<char*>(pointer) + bytes);
}

WEFT_INLINE Floats splat(float x) { return x - Floats{}; }
WEFT_INLINE Ints splat(int32_t x) { return x - Ints{}; }

template <class Vector>
WEFT_INLINE Vector splat_as(float x) {
  return splat(x);
}

// The elements that a kernel takes at a time, for a type of element or vector.
template <class T>
constexpr size_t kLanesOf = kLanes;

// 0, 1, 2, ...
WEFT_INLINE Ints lane_numbers() {
  Ints numbers{};
  WEFT_UNROLL
  for (size_t i = 0; i < kLanes; ++i) numbers[i] = static_cast<int32_t>(i);
  return numbers;
}

// The forms with a count take that many elements, up to kLanes, and touch no other memory. Missing lanes are zero.
WEFT_INLINE Floats load(const float* from) { return load_as<Floats>(from); }
WEFT_INLINE Ints load(const int32_t* from) { return load_as<Ints>(from); }
WEFT_INLINE Floats load(const float* from, size_t count) {
  return count >= kLanes ? load(from) : load_first(from, count);
}
WEFT_INLINE Ints load(const int32_t* from, size_t count) {
  return count >= kLanes ? load(from) : bits_as<Ints>(load_first(from, count));
}

template <class Element, class Vector>
requires(sizeof(Element) == 4) WEFT_INLINE void store(Element* to, Vector x, size_t count) {
  if (count >= kLanes) {
    store(to, x);
  } else {
    store_first(to, bits_as<Floats>(x), count);
  }
}

template <class Narrow>
WEFT_INLINE Ints load_widened(const Narrow* from, size_t count) {
  if (count >= kLanes) return load_widened(from);
  struct Few {
    Narrow elements[kLanes];
  };
  return load_widened(load_bytes<Few>(from, count * sizeof(Narrow)).elements);
}

// Stores lanes that are within the range of the 8-bit type.
template <class Narrow>
requires(sizeof(Narrow) == 1) WEFT_INLINE void store_narrowed(Narrow* to, Ints x, size_t count = kLanes) {
  constexpr uint8_t kShift = Narrow(-1) > 0 ? 128 : 0;
  const Bytes bytes = narrow_to_bytes(x - kShift, Ints{}, Ints{}, Ints{}) ^ kShift;
  if (count >= kLanes) {
    __builtin_memcpy(to, &bytes, kLanes);
  } else {
    copy_few_bytes<kLanes / 2>(to, &bytes, count);
  }
}

WEFT_INLINE Floats to_floats(Ints x) { return __builtin_convertvector(x, Floats); }
WEFT_INLINE Floats absolute(Floats x) { return bits_as<Floats>(bits_as<Ints>(x) & INT32_MAX); }
WEFT_INLINE Ints is_nan(Floats x) { return x != x; }  // NOLINT(misc-redundant-expression)
WEFT_INLINE Floats clamp(Floats x, Floats min, Floats max) { return at_most(at_least(x, min), max); }

// NaN if either operand is.
WEFT_INLINE Floats maximum(Floats a, Floats b) { return bits_as<Floats>(bits_as<Ints>(at_least(a, b)) | is_nan(b)); }
WEFT_INLINE Floats minimum(Floats a, Floats b) { return bits_as<Floats>(bits_as<Ints>(at_most(a, b)) | is_nan(b)); }

#ifdef WEFT_SIMD_FP16
template <>
constexpr size_t kLanesOf<Half> = 2 * kLanes;
template <>
constexpr size_t kLanesOf<Halves> = 2 * kLanes;

template <>
WEFT_INLINE Halves splat_as<Halves>(float x) {
  return splat_halves(x);
}

WEFT_INLINE Halves load(const Half* from, size_t count) {
  return count >= kLanesOf<Half> ? load_as<Halves>(from) : load_bytes<Halves>(from, count * sizeof(Half));
}
WEFT_INLINE void store(Half* to, Halves x, size_t count) {
  if (count >= kLanesOf<Half>) {
    store(to, x);
  } else {
    store_bytes(to, x, count * sizeof(Half));
  }
}
WEFT_INLINE Halves clamp(Halves x, Halves min, Halves max) { return at_most(at_least(x, min), max); }
#endif

// Pins a value to a register at this point. It stops the compiler from loading it again for each use, and from
// regrouping a chain of additions into more live values than there are registers.
template <class T>
WEFT_INLINE T in_register(T value) {
  if constexpr (sizeof value <= sizeof(uintptr_t)) {
    asm("" : "+r"(value));
  } else {
#if defined(__x86_64__) && !defined(WEFT_EMULATE_LEVELS)
    asm("" : "+v"(value));
#elif defined(__ARM_NEON)
    asm("" : "+w"(value));
#endif
  }
  return value;
}

// Modulo 2^32.
WEFT_INLINE Ints wrapping_add(Ints a, Ints b) { return bits_as<Ints>(bits_as<Uints>(a) + bits_as<Uints>(b)); }

// Lane i becomes lane i ^ distance.
template <class Vector>
WEFT_INLINE Vector swap_lanes(Vector x, size_t distance) {
  Vector swapped{};
  WEFT_UNROLL
  for (size_t i = 0; i < kLanes; ++i) swapped[i] = x[i ^ distance];
  return swapped;
}

// Combines all lanes with `combine(Vector, Vector)`, in a fixed order.
template <class Vector, class Combine>
WEFT_INLINE auto fold_lanes(Vector x, Combine combine) {
  WEFT_UNROLL
  for (size_t distance = kLanes / 2; distance > 0; distance /= 2) x = combine(x, swap_lanes(x, distance));
  return x[0];
}

// The same for several vectors, with fewer steps: lane i of the result combines the lanes of parts[i % 4]. The order is
// another, but the same for each part.
constexpr size_t kFoldedTogether = 4;
template <class Vector, class Combine>
WEFT_INLINE Vector fold_each(const Vector (&parts)[kFoldedTogether], Combine combine) {
  const auto merge = [&](Vector a, Vector b, int32_t distance) WEFT_INLINE_LAMBDA {
    const Ints upper = (lane_numbers() & distance) != 0;
    return combine(upper ? b : a, swap_lanes(upper ? a : b, distance));
  };
  Vector folded = merge(merge(parts[0], parts[1], 1), merge(parts[2], parts[3], 1), 2);
  WEFT_UNROLL
  for (size_t distance = kFoldedTogether; distance < kLanes; distance *= 2) {
    folded = combine(folded, swap_lanes(folded, distance));
  }
  return folded;
}

template <class Vector>
WEFT_INLINE auto sum_lanes(Vector x) {
  return fold_lanes(x, [](Vector a, Vector b) WEFT_INLINE_LAMBDA { return a + b; });
}

// Calls `body(first, count)` over [0, total). The count is the constant kStep in all calls but the last.
template <size_t kStep = kLanes, class Body>
WEFT_INLINE void for_each_vector(size_t total, Body body) {
  size_t first = 0;
  for (; first + kStep <= total; first += kStep) body(first, kStep);
  if (first < total) body(first, (total - first) % kStep);
}

WEFT_INLINE Floats load_bf16(const uint16_t* from) { return bits_as<Floats>(bits_as<Uints>(load_widened(from)) << 16); }

// To the nearest, with ties to even, in the low half of each lane.
WEFT_INLINE Uints narrow_bf16(Floats x) {
  const auto bits = bits_as<Uints>(x);
  return is_nan(x) ? Uints{} + 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

// Stores the low 16 bits of each lane.
WEFT_INLINE void store_low_halves(uint16_t* to, Uints x) {
  const Shorts halves = narrow_to_shorts(bits_as<Ints>(x << 16) >> 16, Ints{});
  __builtin_memcpy(to, &halves, 2 * kLanes);
}

#ifndef WEFT_SIMD_HALVES
// Neither conversion passes through a denormal float, so both are right while denormals are flushed.
WEFT_INLINE Floats load_f16(const uint16_t* from) {
  const Ints half = load_widened(from), magnitude = half & 0x7FFF;
  const Ints normal = (magnitude << 13) + (magnitude >= 0x7C00 ? splat(224 << 23) : splat(112 << 23));
  const Ints tiny = bits_as<Ints>(to_floats(magnitude) * 0x1p-24F);
  return bits_as<Floats>((magnitude < 0x400 ? tiny : normal) | bits_as<Ints>(bits_as<Uints>(half & 0x8000) << 16));
}

WEFT_INLINE void store_f16(uint16_t* to, Floats x) {
  const Floats magnitude = at_most(absolute(x), splat(65536.0F));
  const auto bits = bits_as<Uints>(magnitude);
  const Uints normal = (bits - (112U << 23) + 0xFFF + (bits >> 13 & 1)) >> 13;
  const auto tiny = bits_as<Uints>(round_to_ints(magnitude * 0x1p24F));
  const Uints half = is_nan(x) ? Uints{} + 0x7E00 : magnitude < 0x1p-14F ? tiny : normal;
  store_low_halves(to, half | (bits_as<Uints>(x) >> 16 & 0x8000));
}
#endif

}  // namespace
}  // namespace weft
