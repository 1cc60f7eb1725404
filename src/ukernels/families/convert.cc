#include "ukernels/convert.h"

#include "ukernels/simd/map.h"

namespace weft {
namespace {

template <class In, auto kFunction, size_t kVectors = kOneLoop>
void to_float(const ElementwiseBlock& block, const ElementwiseParams& /*params*/) {
  map_unary<kVectors, float, In>(block, [](auto x) WEFT_INLINE_LAMBDA { return kFunction(x); });
}

template <class Out, auto kFunction, size_t kVectors = kOneLoop>
void from_float(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const Floats min = splat(params.min), max = splat(params.max);
  map_unary<kVectors, Out, float>(block, [&](Floats x) WEFT_INLINE_LAMBDA { return kFunction(clamp(x, min, max)); });
}

WEFT_INLINE Floats unchanged(Floats x) { return x; }
WEFT_INLINE Floats widen_bf16(Ints x) { return bits_as<Floats>(bits_as<Uints>(x) << 16); }
WEFT_INLINE Floats widen_bool(Ints x) { return x != 0 ? splat(1.0F) : Floats{}; }
WEFT_INLINE Ints narrow_bool(Floats x) { return (x != 0) & 1; }
WEFT_INLINE Floats without_nan(Floats x) { return is_nan(x) ? Floats{} : x; }

WEFT_INLINE Ints truncate_to_i32(Floats x) {
  const Floats in_range = clamp(without_nan(x), splat(-0x1p31F), splat(0x1.FFFFFEp30F));
  return x >= 0x1p31F ? splat(INT32_MAX) : __builtin_convertvector(in_range, Ints);
}

template <class Code>
void dequantize(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const Ints zero = splat(params.zero_points[0]);
  const Floats scale = splat(params.factors[0]);
  map_unary<kOneVector, float, Code>(block, [&](Ints x) WEFT_INLINE_LAMBDA { return to_floats(x - zero) * scale; });
}

// Rounds x / scale for a vector of bytes' worth of floats without dividing, in fixed point. That agrees with the
// quotient unless it is near a tie, huge or NaN, and then it gives up.
class QuickQuantizer {
 public:
  WEFT_INLINE QuickQuantizer(float scale, Ints zero)
      : factor_(splat(kOne / scale)),
        offset_((bits_as<Uints>(zero) << kFractionBits) + (kOne / 2 + kMargin)),
        limit_(bits_as<Ints>(splat(scale > 0x1p-100F && scale < 0x1p100F ? scale * 0x1p14F : 0.0F))) {}

  WEFT_INLINE bool round(const float* x, Ints (&codes)[kFourVectors]) const {
    Ints largest{};
    Ushorts nearest = ~Ushorts{};
    WEFT_UNROLL
    for (size_t v = 0; v < kFourVectors; ++v) {
      const Floats real = load(x + v * kLanes);
      const Uints fixed = bits_as<Uints>(round_to_ints(real * factor_)) + offset_;
      const auto size = bits_as<Ints>(absolute(real));
      const auto parts = bits_as<Ushorts>(fixed);
      largest = size > largest ? size : largest;
      nearest = parts < nearest ? parts : nearest;
      codes[v] = bits_as<Ints>(fixed) >> kFractionBits;
    }
    const Ints past_tie = bits_as<Ints>(nearest) & static_cast<int32_t>(kOne - 1);
    return !any((largest >= limit_) | (past_tie < static_cast<int32_t>(2 * kMargin)));
  }

 private:
  static constexpr uint32_t kFractionBits = 16, kOne = 1 << kFractionBits;
  // Up to 256 steps, past which codes saturate, the product and the quotient differ by under 4 of these units.
  static constexpr uint32_t kMargin = 8;

  Floats factor_;
  Uints offset_;
  Ints limit_;  // The bits of a size that keeps the fixed point within 31 bits.
};

template <class Code>
void quantize(const ElementwiseBlock& given, const ElementwiseParams& params) {
  const ElementwiseBlock block = given;
  const Floats scale = splat(params.factors[0]);
  const auto by_division = to_codes<Code>(params, [&](Floats x) WEFT_INLINE_LAMBDA {
    return clamp(without_nan(x / scale), splat(-256.0F), splat(256.0F));
  });
  const QuickQuantizer quick(params.factors[0], by_division.zero);
  for (size_t row = 0; row < block.rows; ++row) {
    const float* x = advance<float>(block.inputs[0].data, row * block.inputs[0].row_stride);
    Code* y = advance<Code>(block.output, row * block.output_stride);
    for (size_t i = 0; i < block.columns; i += kVectorBytes) {
      Ints codes[kFourVectors];
      if (i + kVectorBytes <= block.columns && quick.round(x + i, codes)) {
        store(y + i, stored_form<Code>(by_division, codes[0], codes[1], codes[2], codes[3]));
      } else {
        map_row<kOneVector>(y + i, smaller(kVectorBytes, block.columns - i), by_division, MappedRow<float>{x + i});
      }
    }
  }
}

void dequantize_i16(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const Ints zero = splat(params.zero_points[0]);
  const Floats scale = splat(params.factors[0]);
  map_unary<kOneVector, float, uint16_t>(block, [&](Ints bits) WEFT_INLINE_LAMBDA {
    const Ints code = (bits ^ 0x8000) - 0x8000;
    return to_floats(code - zero) * scale;
  });
}

void quantize_i16(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const Floats scale = splat(params.factors[0]), min = splat(params.min), max = splat(params.max);
  const Ints zero = splat(params.output_zero_point);
  map_unary<kOneVector, uint16_t, float>(block, [&](Floats x) WEFT_INLINE_LAMBDA {
    return bits_as<Uints>(round_to_ints(clamp(without_nan(x / scale), min, max)) + zero);
  });
}

template <class Byte>
void widen_bytes(const ElementwiseBlock& block, const ElementwiseParams& /*params*/) {
  map_unary<kOneVector, int32_t, Byte>(block, [](Ints x) WEFT_INLINE_LAMBDA { return x; });
}

void low_bytes(const ElementwiseBlock& block, const ElementwiseParams& /*params*/) {
  map_unary<kFourVectors, int8_t, int32_t>(block, [](Ints x) WEFT_INLINE_LAMBDA { return ((x & 0xFF) ^ 0x80) - 0x80; });
}

}  // namespace

extern const ConvertKernels WEFT_EXPORTED(convert) = {
    .from_f16 = to_float<F16, unchanged, kOneVector>,
    .from_bf16 = to_float<uint16_t, widen_bf16, kOneVector>,
    .from_i32 = to_float<int32_t, to_floats, kOneVector>,
    .from_bool = to_float<uint8_t, widen_bool>,
    .dequantize = {dequantize<int8_t>, dequantize<uint8_t>},
    .dequantize_i16 = dequantize_i16,
    .to_f16 = from_float<F16, unchanged, kOneVector>,
    .to_bf16 = from_float<uint16_t, narrow_bf16>,
    .to_bool = from_float<int8_t, narrow_bool>,
    .truncate_to_i32 = from_float<int32_t, truncate_to_i32, kOneVector>,
    .quantize = {quantize<int8_t>, quantize<uint8_t>},
    .quantize_i16 = quantize_i16,
    .widen_bytes = {widen_bytes<int8_t>, widen_bytes<uint8_t>},
    .low_bytes = low_bytes,
};

}  // namespace weft
