// Sums of integer products, each from the best instructions that the wrapper offers. All are modulo 2^32.
#pragma once

#include "ukernels/simd/simd.h"

namespace weft {
namespace {

#ifndef WEFT_SIMD_PAIRS
WEFT_INLINE Ints add_pair_products(Ints sums, Shorts a, Shorts b) { return wrapping_add(sums, dot_pairs(a, b)); }
#endif

template <class Vector>
WEFT_INLINE Vector repeat_four_bytes(const char* from) {
  return bits_as<Vector>(splat(load_as<int32_t>(from)));
}

// Each 16-bit lane's two codes, which are below 16, times the signed bytes at their places.
WEFT_INLINE Shorts small_pair_products(Bytes codes, Bytes factors) {
#ifdef WEFT_SIMD_BYTE_PAIRS
  return dot_byte_pairs(codes, factors);
#else
  const Shorts even = bits_as<Shorts>(bits_as<Ushorts>(factors) << 8) >> 8, odd = bits_as<Shorts>(factors) >> 8;
  return (bits_as<Shorts>(codes) & 255) * even + (bits_as<Shorts>(codes) >> 8) * odd;
#endif
}

// Adds to each lane its eight unsigned nibbles times the signed bytes at their places. Four such products stay far
// inside 16 bits.
WEFT_INLINE Ints add_nibble_products(Ints sums, Bytes nibbles, Bytes low_factors, Bytes high_factors) {
#if defined(WEFT_SIMD_QUADS)
  return in_register(dot_quads(dot_quads(sums, nibbles & 15, low_factors), nibbles >> 4, high_factors));
#elif defined(WEFT_SIMD_WIDENING)
  return add_byte_products(sums, nibbles & 15, low_factors, nibbles >> 4, high_factors);
#else
  const Shorts low = small_pair_products(nibbles & 15, low_factors);
  return add_pair_products(sums, low + small_pair_products(nibbles >> 4, high_factors), Shorts{} + 1);
#endif
}

// For quantising the factors. As integers, the bits of magnitudes are in order, with NaN above infinity.
WEFT_INLINE Ints larger_magnitudes(Ints magnitudes, Floats x) {
  const auto bits = bits_as<Ints>(absolute(x));
  return bits > magnitudes ? bits : magnitudes;
}
WEFT_INLINE float largest_magnitude(Ints magnitudes) {
  return bits_as<float>(fold_lanes(magnitudes, [](Ints a, Ints b) WEFT_INLINE_LAMBDA { return a > b ? a : b; }));
}

}  // namespace
}  // namespace weft
