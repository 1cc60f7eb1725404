// RISC-V's vector extension, through Clang's own operations on vectors. One of these is a pair of registers of the
// least length that the extension allows, so the code runs at any length.
#pragma once

#if !defined(__riscv_vector) || !defined(__clang__)
#error "Only Clang turns vectors of a fixed length into RISC-V's"
#endif

#define WEFT_VECTOR_BYTES 32
#include "ukernels/simd/types.h"

namespace weft {
namespace {

// Sixteen pairs, of which masks take one. A factor that all lanes share comes from a scalar register.
constexpr size_t kRegisters = 16, kTallestTile = 6;
constexpr bool kFusedMultiplyAdd = true;

template <class Element, size_t kCount>
using Elements __attribute__((vector_size(kCount * sizeof(Element)))) = Element;

WEFT_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return __builtin_elementwise_fma(a, b, c); }
WEFT_INLINE Floats at_least(Floats x, Floats bound) { return bound > x ? bound : x; }
WEFT_INLINE Floats at_most(Floats x, Floats bound) { return bound < x ? bound : x; }
WEFT_INLINE Floats square_root(Floats x) { return __builtin_elementwise_sqrt(x); }
WEFT_INLINE Floats round_even(Floats x) { return __builtin_elementwise_roundeven(x); }
WEFT_INLINE Ints round_to_ints(Floats x) {
  return __builtin_convertvector(x > -0x1p31F && x < 0x1p31F ? round_even(x) : Floats{}, Ints);
}
WEFT_INLINE bool any(Ints mask) { return __builtin_reduce_or(mask) != 0; }

WEFT_INLINE Floats load_first(const void* from, size_t count) { return load_bytes<Floats>(from, 4 * count); }
WEFT_INLINE void store_first(void* to, Floats x, size_t count) { store_bytes(to, x, 4 * count); }

template <class Narrow>
WEFT_INLINE Ints load_widened(const Narrow* from) {
  return __builtin_convertvector(load_as<Elements<Narrow, kLanes>>(from), Ints);
}
template <class Narrow>
WEFT_INLINE Shorts load_shorts(const Narrow* from) {
  return __builtin_convertvector(load_as<Elements<Narrow, 2 * kLanes>>(from), Shorts);
}

// The lanes of two vectors in order, each saturated to Narrow, whose largest value is kMost.
template <class Narrow, int kMost, class Vector>
WEFT_INLINE auto narrow_two(Vector a, Vector b) {
  constexpr size_t kCount = sizeof a / sizeof a[0];
  const auto narrow = [](Vector x) WEFT_INLINE_LAMBDA {
    x = __builtin_elementwise_min(__builtin_elementwise_max(x, Vector{} - kMost - 1), Vector{} + kMost);
    return __builtin_convertvector(x, Elements<Narrow, kCount>);
  };
  const Elements<Narrow, kCount> halves[] = {narrow(a), narrow(b)};
  return load_as<Elements<Narrow, 2 * kCount>>(halves);
}
WEFT_INLINE Shorts narrow_to_shorts(Ints a, Ints b) { return narrow_two<int16_t, INT16_MAX>(a, b); }
WEFT_INLINE Bytes narrow_to_bytes(Ints a, Ints b, Ints c, Ints d) {
  return bits_as<Bytes>(narrow_two<int8_t, INT8_MAX>(narrow_to_shorts(a, b), narrow_to_shorts(c, d)));
}

WEFT_INLINE Ints dot_pairs(Shorts a, Shorts b) {
  const auto low = [](Shorts x) WEFT_INLINE_LAMBDA { return bits_as<Ints>(bits_as<Uints>(x) << 16) >> 16; };
  const auto high = [](Shorts x) WEFT_INLINE_LAMBDA { return bits_as<Ints>(x) >> 16; };
  return bits_as<Ints>(bits_as<Uints>(low(a) * low(b)) + bits_as<Uints>(high(a) * high(b)));
}

WEFT_INLINE Bytes look_up(const uint8_t* table, Bytes x) {
  uint8_t codes[kVectorBytes];
  store(codes, x);
  for (uint8_t& code : codes) code = table[code];
  return load_as<Bytes>(codes);
}

}  // namespace
}  // namespace weft
