// The steps of the integer matrix products, and the kernels that prepare their inputs.
#include "ukernels/integer_gemm.h"

#include <type_traits>

#include "ukernels/families/gemm_lanes.h"
#include "ukernels/families/integer_steps.h"

namespace weft {
namespace {

// Two 16-bit products to a lane, which cannot saturate.
template <WeightFormat kWeights>
struct PairStep : IntegerStep {
  static constexpr WeightFormat kFormat = kWeights;
  static constexpr size_t kInputBytes = 2, kDepthStep = 2;
  static constexpr size_t kWeightBytes = kWeights == WeightFormat::kI16 ? kVectorBytes : kVectorBytes / 2;

#if defined(WEFT_SIMD_PAIRS)
  static constexpr double kRate = 4 * kLanes;
#elif defined(WEFT_SIMD_BY_LANE)
  static constexpr double kRate = 1.5 * kLanes;
#else
  static constexpr double kRate = 3 * kLanes;
#endif

  WEFT_INLINE static Shorts load_weights(const char* from) {
    return kWeights == WeightFormat::kI16 ? load_as<Shorts>(from) : load_shorts(advance<int8_t>(from, 0));
  }
  WEFT_INLINE static Shorts load_input(const char* from) { return repeat_four_bytes<Shorts>(from); }
  WEFT_INLINE static Ints multiply_add(Ints sum, Shorts input, Shorts weights) {
    return add_pair_products(sum, input, weights);
  }
  WEFT_INLINE static Ints start(const GemmBlock& /*block*/, size_t /*row*/, ColumnHeader /*header*/) { return Ints{}; }
};

#ifdef WEFT_SIMD_QUADS
struct ByteStep : QuadStep<kUnsignedQuads> {
  static constexpr bool kStreams = kVectorBytes >= 32;
  [[maybe_unused]] static constexpr size_t kExactChains = 12;
  static constexpr double kRate = 8 * kLanes;

  WEFT_INLINE static Ints multiply_add(Ints sum, Bytes input, Bytes weights) {
    return in_register(dot_quads(sum, input, weights));
  }
};
#else
using ByteStep = PairStep<WeightFormat::kI8>;
constexpr bool kUnsignedQuads = false;
#endif

#if defined(WEFT_SIMD_BYTE_PAIRS) && !defined(WEFT_SIMD_QUADS) && WEFT_VECTOR_BYTES >= 32
struct TameByteStep : QuadStep<true> {
  static constexpr double kRate = 4 * kLanes;

  WEFT_INLINE static Ints multiply_add(Ints sum, Bytes input, Bytes weights) {
    return in_register(add_pair_products(sum, dot_byte_pairs(input, weights), Shorts{} + 1));
  }
};
// Beside the sums, registers hold the weights, an input, a product and the ones.
constexpr GemmKernel kTameBytes = Gemm<TameByteStep, (kRegisters - 5) / 2, 2>::kernel();
#else
constexpr GemmKernel kTameBytes{};
#endif

#ifdef WEFT_SIMD_OCTETS
using ByteGemm = Gemm<ByOctets<ByteStep>, 6, kCompactVectors>;
#elif defined(WEFT_SIMD_QUADS)
using ByteGemm = WordGemm<ByteStep, 6, kFullVectors>;
#else
using ByteGemm = WordGemm<ByteStep, 6, kCompactVectors, false>;
#endif

// For columns that fit one vector. Their panel is dense.
#if defined(WEFT_SIMD_QUADS) && WEFT_VECTOR_BYTES == 64
struct NarrowByteStep : ByteStep {
  static constexpr size_t kRowVectors = 1;
};
using NarrowByteGemm = Gemm<NarrowByteStep, kTallestTile, 1>;

// For columns that fit half a vector. Each takes four lanes, and so 16 of the depth in a step.
struct SlimByteStep : QuadStep<kUnsignedQuads> {
  struct Sum {
    Ints first, second;  // Of four columns each.
  };
  using Total = Sum;
  static constexpr size_t kDepthStep = 16, kWeightBytes = kDepthStep * kLanes, kRowVectors = 1;
  static constexpr double kRate = 16 * kLanes;

  WEFT_INLINE static Sum load_weights(const char* from) {
    return {load_as<Ints>(from), load_as<Ints>(from + kVectorBytes)};
  }
  WEFT_INLINE static Bytes load_input(const char* from) { return repeat_sixteen_bytes(from); }
  WEFT_INLINE static Sum multiply_add(Sum sum, Bytes input, Sum weights) {
    return {in_register(dot_quads(sum.first, input, bits_as<Bytes>(weights.first))),
            in_register(dot_quads(sum.second, input, bits_as<Bytes>(weights.second)))};
  }
  WEFT_INLINE static Sum start(const GemmBlock& /*block*/, size_t /*row*/, ColumnHeader /*header*/) {
    return {Ints{}, Ints{}};
  }

  WEFT_INLINE static Ints add_neighbours(Ints a, Ints b) {
    return wrapping_add(__builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30),
                        __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31));
  }

  template <size_t kRows>
  WEFT_INLINE static void finish(const GemmBlock& block, size_t row, size_t column, const ColumnHeader* headers,
                                 Sum (&parts)[kRows][1], size_t count) {
    Ints sums[kRows][1];
    WEFT_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      const Ints halves = add_neighbours(parts[r][0].first, parts[r][0].second);
      const Ints first = QuadStep::start(block, block.rows_start_alike ? 0 : row + r, headers[0]);
      sums[r][0] = wrapping_add(add_neighbours(halves, halves), first);
    }
    IntegerStep::finish(block, row, column, headers, sums, count % kLanes);
  }
};
constexpr GemmKernel kSlimBytes = Gemm<SlimByteStep, kTallestTile, 1>::kernel();
#else
using NarrowByteGemm = ByteGemm;
constexpr GemmKernel kSlimBytes{};
#endif

struct NibbleStep : IntegerStep {
  static constexpr WeightFormat kFormat = WeightFormat::kI4;
  static constexpr size_t kInputBytes = 1, kDepthStep = 8, kWeightBytes = kVectorBytes;
  static constexpr double kRate = 4 * kLanes;
  static constexpr size_t kRowVectors = kUnsignedQuads || kLanes > 8 ? 4 : 8;  // More would spill.
  struct Input {
    Bytes low, high;
  };

  WEFT_INLINE static Bytes load_weights(const char* from) { return in_register(load_as<Bytes>(from)); }
  WEFT_INLINE static Input load_input(const char* from) {
    return {repeat_four_bytes<Bytes>(from), repeat_four_bytes<Bytes>(from + 4)};
  }
  WEFT_INLINE static Ints multiply_add(Ints sum, Input input, Bytes weights) {
    return add_nibble_products(sum, weights, input.low, input.high);
  }
  // Takes back the 8 that every weight has had added.
  WEFT_INLINE static Ints start(const GemmBlock& block, size_t row, ColumnHeader header) {
    return wrapping_add(IntegerStep::start(block, row, header), wrapping_multiply(splat(block.input_sums[row]), -8));
  }
};

// Two-bit codes, taken as two sets of nibbles.
struct CrumbStep : NibbleStep {
  static constexpr WeightFormat kFormat = WeightFormat::kI2;
  static constexpr size_t kDepthStep = 16, kRowVectors = 2;

  WEFT_INLINE static const char* load_input(const char* from) { return from; }
  WEFT_INLINE static Ints multiply_add(Ints sum, const char* input, Bytes weights) {
    const auto quarter = [&](size_t i) WEFT_INLINE_LAMBDA { return repeat_four_bytes<Bytes>(input + 4 * i); };
#ifdef __AVXVNNI__
    asm volatile("" : "+x"(weights));  // Its four parts would otherwise be kept for the other row, and spill.
#endif
    sum = add_nibble_products(sum, weights & 0x33, quarter(0), quarter(2));
    return add_nibble_products(sum, weights >> 2 & 0x33, quarter(1), quarter(3));
  }
  WEFT_INLINE static Ints start(const GemmBlock& block, size_t row, ColumnHeader header) {
    return wrapping_add(IntegerStep::start(block, row, header), wrapping_multiply(splat(block.input_sums[row]), -2));
  }
};

template <WeightFormat kWeights>
struct DeepStep : PairStep<kWeights> {
  using Total = Floats;
  static constexpr WeightFormat kFormat =
      kWeights == WeightFormat::kI8 ? WeightFormat::kDeepI8 : WeightFormat::kDeepI16;
  static constexpr bool kSegmented = true;
  static constexpr size_t kRowVectors = 2;

  WEFT_INLINE static Floats start(const GemmBlock& /*block*/, size_t /*row*/, ColumnHeader /*header*/) {
    return Floats{};
  }
  WEFT_INLINE static Floats end_segment(Floats total, Ints sum) { return total + to_floats(sum); }

  template <size_t kRows, size_t kVectors>
  WEFT_INLINE static void finish(const GemmBlock& block, size_t row, size_t column, const ColumnHeader* headers,
                                 Floats (&totals)[kRows][kVectors], size_t count) {
    finish_sums(block, row, column, headers, totals, count);
  }
};

template <uint8_t kSignFlip>
void codes_to_bytes(const void* codes, size_t count, uint8_t flip, int32_t /*zero_point*/, void* inputs) {
  const auto* __restrict from = static_cast<const uint8_t*>(codes);
  auto* __restrict to = static_cast<uint8_t*>(inputs);
  for (size_t i = 0; i < count; ++i) to[i] = from[i] ^ flip ^ kSignFlip;
}

void codes_to_shorts(const void* codes, size_t count, uint8_t flip, int32_t zero_point, void* inputs) {
  const auto* from = static_cast<const uint8_t*>(codes);
  auto* to = static_cast<int16_t*>(inputs);
  const auto to_unsigned = static_cast<int16_t>(flip ^ 0x80), offset = static_cast<int16_t>(zero_point + 128);
  if (count < 2 * kLanes) {
    for (size_t i = 0; i < count; ++i) to[i] = static_cast<int16_t>((from[i] ^ to_unsigned) - offset);
    return;
  }
  const auto convert = [&](size_t i)
                           WEFT_INLINE_LAMBDA { store(to + i, (load_shorts(from + i) ^ to_unsigned) - offset); };
  for (size_t i = 0; i + 2 * kLanes < count; i += 2 * kLanes) convert(i);
  convert(count - 2 * kLanes);
}

template <class Input, uint8_t kSignFlip = 0>
void floats_to_inputs(const float* x, size_t count, const DynamicQuantization& quantization, void* inputs) {
  const Floats scale = splat(quantization.scale), min = splat(static_cast<float>(-128 - quantization.zero_point));
  const Floats max = min + 255;
  const Ints zero_point = splat(quantization.zero_point);
  for_each_vector<2 * kLanes>(count, [&](size_t first, size_t left) WEFT_INLINE_LAMBDA {
    const auto steps = [&](size_t skip) WEFT_INLINE_LAMBDA {
      const Floats scaled = left > skip ? load(x + first + skip, left - skip) / scale : Floats{};
      return round_to_ints(clamp(scaled, min, max)) & ~is_nan(scaled);
    };
    const Ints a = steps(0), b = steps(kLanes);
    const Bytes packed =
        sizeof(Input) == 2
            ? bits_as<Bytes>(narrow_to_shorts(a, b))
            : narrow_to_bytes(a + zero_point, b + zero_point, a + zero_point, b + zero_point) ^ kSignFlip;
    Input* to = static_cast<Input*>(inputs) + first;
    if (left == 2 * kLanes) {
      __builtin_memcpy(to, &packed, 2 * kLanes * sizeof(Input));
    } else {
      store_bytes(to, packed, left * sizeof(Input));
    }
  });
}

float to_fine_shorts(const float* x, size_t count, int16_t* codes) {
  Ints magnitudes{};
  Floats lengths[2] = {};
  for_each_vector<2 * kLanes>(count, [&](size_t first, size_t left) WEFT_INLINE_LAMBDA {
    WEFT_UNROLL
    for (size_t v = 0; v < 2; ++v) {
      const Floats some = left > v * kLanes ? load(x + first + v * kLanes, left - v * kLanes) : Floats{};
      magnitudes = larger_magnitudes(magnitudes, some);
      lengths[v] += absolute(some);
    }
  });
  const float largest = largest_magnitude(magnitudes);
  if (!(largest < kInfinity)) return __builtin_nanf("");
  // The codes' magnitudes may add up to 2^31 / 128. A margin covers the rounding of each, and that of their float sum.
  const double budget = 0.99 * (1 << 24) - static_cast<double>(count);
  const double length = smaller<double>(sum_lanes(lengths[0] + lengths[1]), static_cast<double>(count) * largest);
  const auto scale =
      static_cast<float>(larger(larger(length / budget, largest / double{INT16_MAX}), double{__FLT_MIN__}));
  const Floats factor = splat(1 / scale);
  for_each_vector<2 * kLanes>(count, [&](size_t first, size_t left) WEFT_INLINE_LAMBDA {
    const Floats second = left > kLanes ? load(x + first + kLanes, left - kLanes) : Floats{};
    const Shorts packed =
        narrow_to_shorts(round_to_ints(load(x + first, left) * factor), round_to_ints(second * factor));
    if (left == 2 * kLanes) return store(codes + first, packed);
    store_bytes(codes + first, packed, left * sizeof(int16_t));
  });
  return scale;
}

void find_range(const float* x, size_t count, float* min, float* max) {
  Floats lows[] = {splat(*min), splat(*min)}, highs[] = {splat(*max), splat(*max)};
  const auto lower = [](Floats a, Floats b) WEFT_INLINE_LAMBDA { return a < b ? a : b; };
  const auto higher = [](Floats a, Floats b) WEFT_INLINE_LAMBDA { return a > b ? a : b; };
  size_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    WEFT_UNROLL
    for (size_t v = 0; v < 2; ++v) {
      lows[v] = lower(load(x + i + v * kLanes), lows[v]);
      highs[v] = higher(load(x + i + v * kLanes), highs[v]);
    }
  }
  for (; i < count; ++i) {
    lows[0] = lower(splat(x[i]), lows[0]);
    highs[0] = higher(splat(x[i]), highs[0]);
  }
  *min = fold_lanes(lower(lows[0], lows[1]), lower);
  *max = fold_lanes(higher(highs[0], highs[1]), higher);
}

// Both factors fit the low half of a lane, and the high half of the code's is 0.
WEFT_INLINE Ints add_code_products(Ints sums, Ints factors, const uint8_t* codes, size_t count, uint8_t flip) {
  return add_pair_products(sums, bits_as<Shorts>(factors), bits_as<Shorts>(load_widened(codes, count) ^ flip));
}

// The first lanes are the sums of up to kFoldedTogether columns.
WEFT_INLINE Ints sums_by_column(const CodeProduct& product, size_t column, size_t count) {
  Ints sums[kFoldedTogether] = {};
  for_each_vector(product.depth, [&](size_t k, size_t lanes) WEFT_INLINE_LAMBDA {
    WEFT_UNROLL
    for (size_t c = 0; c < kFoldedTogether; ++c) {
      const uint8_t* codes = product.matrix + (column + smaller(c, count - 1)) * product.matrix_stride + k;
      sums[c] = add_code_products(sums[c], load(product.row + k), codes, lanes, product.flip);
    }
  });
  return fold_each(sums, wrapping_add);
}

template <size_t kVectors>
WEFT_INLINE void sums_by_depth(const CodeProduct& product, size_t column, size_t count, Ints (&sums)[kVectors]) {
  const uint8_t* line = product.matrix + column;
#pragma GCC unroll 1
  for (size_t k = 0; k < product.depth; ++k, line += product.matrix_stride) {
    WEFT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      sums[v] = in_register(add_code_products(sums[v], splat(product.row[k]), line + v * kLanes, count, product.flip));
    }
  }
}

void multiply_codes(const CodeProduct& given) {
  constexpr size_t kVectors = 4;
  const CodeProduct product = given;  // A copy, which stores cannot alias.
  const Requantizer requantizer(product.requantization);
  for (size_t column = 0; column < product.columns;) {
    const size_t left = product.columns - column;
    Ints sums[kVectors] = {};
    size_t count = kVectors * kLanes;
    if (product.by_column) {
      count = smaller(left, kFoldedTogether);
      sums[0] = sums_by_column(product, column, count);
    } else if (left >= count) {
      sums_by_depth(product, column, kLanes, sums);
    } else {
      count = smaller(left, kLanes);
      Ints few[1] = {};
      sums_by_depth(product, column, count, few);
      sums[0] = few[0];
    }
    WEFT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      if (v * kLanes >= count) break;
      const Floats steps[1][1] = {{to_floats(wrapping_add(sums[v], splat(product.start))) * product.scale}};
      requantizer.store(advance<char>(product.output, column + v * kLanes), 0, steps, v == 0 ? count : kLanes);
    }
    column += count;
  }
}

template <uint8_t kSignFlip>
constexpr InputKernels kToBytes = {codes_to_bytes<kSignFlip>, floats_to_inputs<int8_t, kSignFlip>};

using ShortStep = PairStep<WeightFormat::kI16>;
using ShortGemm = WordGemm<ShortStep, 6, kCompactVectors>;
using OtherShortGemm = std::conditional_t<kOtherWidths && kRegisters == 16, WordGemm<ShortStep, 3, 3>, ShortGemm>;

}  // namespace

extern const IntegerGemmKernels WEFT_EXPORTED(integer_gemm) = {
    .i16 = {ShortGemm::kernel(), OtherShortGemm::kernel(0.95)},
    .i8 = ByteGemm::kernel(),
    .narrow_i8 = NarrowByteGemm::kernel(),
    .slim_i8 = kSlimBytes,
    .tame_i8 = kTameBytes,
    .i4 = Gemm<NibbleStep, kRegisters / 16 + 2, 2, false>::kernel(),
    .i2 = Gemm<CrumbStep, 2, 2, false>::kernel(),
    .deep_i16 = Gemm<DeepStep<WeightFormat::kI16>, 2, 2, false>::kernel(),
    .deep_i8 = Gemm<DeepStep<WeightFormat::kI8>, 2, 2, false>::kernel(),
    .to_bytes = kToBytes<0>,
    .to_shorts = {codes_to_shorts, floats_to_inputs<int16_t>},
    .to_unsigned_bytes = kUnsignedQuads || kTameBytes.rows != 0 ? kToBytes<0x80> : InputKernels{},
    .to_fine_shorts = to_fine_shorts,
    .find_range = find_range,
    .multiply_codes = multiply_codes};

}  // namespace weft
