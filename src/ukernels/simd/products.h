#pragma once

// Sums of integer products, each from the best instructions that the wrapper offers. All are modulo 2^32.

#include "ukernels/simd/simd.h"

namespace weft {
namespace {

#ifndef WEFT_SIMD_PAIRS
WEFT_INLINE Ints add_pair_products(Ints sums, Shorts a, Shorts b) { return wrapping_add(sums, dot_pairs(a, b)); }
#endif

// Adds to each lane its eight unsigned nibbles times the signed bytes at their places. Four such products stay far
// inside 16 bits.
WEFT_INLINE Ints add_nibble_products(Ints sums, Bytes nibbles, Bytes low_factors, Bytes high_factors) {
#if defined(WEFT_SIMD_QUADS)
  return in_register(dot_quads(dot_quads(sums, nibbles & 15, low_factors), nibbles >> 4, high_factors));
#elif defined(WEFT_SIMD_BYTE_PAIRS)
  const Shorts low = dot_byte_pairs(nibbles & 15, low_factors), high = dot_byte_pairs(nibbles >> 4, high_factors);
  return add_pair_products(sums, low + high, Shorts{} + 1);
#elif defined(WEFT_SIMD_WIDENING)
  return add_byte_products(sums, nibbles & 15, low_factors, nibbles >> 4, high_factors);
#else
  const auto even = [](Bytes x) WEFT_INLINE_LAMBDA { return bits_as<Shorts>(bits_as<Ushorts>(x) << 8) >> 8; };
  const auto odd = [](Bytes x) WEFT_INLINE_LAMBDA { return bits_as<Shorts>(x) >> 8; };
  const auto codes = bits_as<Shorts>(nibbles);
  const Shorts products = (codes & 15) * even(low_factors) + (codes >> 4 & 15) * even(high_factors) +
                          (codes >> 8 & 15) * odd(low_factors) + (codes >> 12 & 15) * odd(high_factors);
  return add_pair_products(sums, products, Shorts{} + 1);
#endif
}

}  // namespace
}  // namespace weft
