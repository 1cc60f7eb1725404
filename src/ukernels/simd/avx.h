// Only floats fill 256 bits here, so this has just what the families that multiply floats need.
#pragma once

#include "ukernels/simd/avx_floats.h"

namespace weft {
namespace {

constexpr size_t kRegisters = 16, kTallestTile = 4;
constexpr bool kFusedMultiplyAdd = false;

WEFT_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }

// Not a masked load, which QEMU lets fault on the lanes that it leaves out.
WEFT_INLINE Floats load_first(const void* from, size_t count) {
  const auto lane = [&](size_t i) WEFT_INLINE_LAMBDA {
    return i < count ? load_as<float>(static_cast<const char*>(from) + 4 * i) : 0.0F;
  };
  return Floats{lane(0), lane(1), lane(2), lane(3), lane(4), lane(5), lane(6), 0};
}

WEFT_INLINE Ints load_widened(const uint8_t* from) {
  const auto half = [&](size_t i)
                        WEFT_INLINE_LAMBDA { return _mm_cvtepu8_epi32(_mm_cvtsi32_si128(load_as<int32_t>(from + i))); };
  return bits_as<Ints>(_mm256_setr_m128i(half(0), half(4)));
}
WEFT_INLINE Ints load_widened(const uint16_t* from) {
  const auto halves = load_as<__m128i>(from);
  return bits_as<Ints>(_mm256_setr_m128i(_mm_cvtepu16_epi32(halves), _mm_unpackhi_epi16(halves, __m128i{})));
}

WEFT_INLINE __m128i pack_halves(Ints x) {
  return _mm_packs_epi32(_mm256_castsi256_si128(raw(x)), _mm256_extractf128_si256(raw(x), 1));
}
WEFT_INLINE Shorts narrow_to_shorts(Ints a, Ints b) {
  return bits_as<Shorts>(_mm256_setr_m128i(pack_halves(a), pack_halves(b)));
}
WEFT_INLINE Bytes narrow_to_bytes(Ints a, Ints b, Ints c, Ints d) {
  return bits_as<Bytes>(_mm256_setr_m128i(_mm_packs_epi16(pack_halves(a), pack_halves(b)),
                                          _mm_packs_epi16(pack_halves(c), pack_halves(d))));
}

}  // namespace
}  // namespace weft
