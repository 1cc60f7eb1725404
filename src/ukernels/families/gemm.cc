#include "ukernels/gemm.h"

#include "ukernels/families/gemm_lanes.h"

namespace weft {
namespace {

template <WeightFormat kWeights>
struct FloatStep {
  using Sum = Floats;
  using Total = Floats;
  static constexpr WeightFormat kFormat = kWeights;
  static constexpr bool kSegmented = false, kCarries = kWeights == WeightFormat::kF32,
                        kUnrolled = kFusedMultiplyAdd && kLanes >= 8;
  static constexpr bool kStreams = kUnrolled;
  static constexpr size_t kInputBytes = 4, kDepthStep = 1, kHeaderArrays = 1, kRowVectors = 8;
  static constexpr size_t kWeightBytes = kWeights == WeightFormat::kF32 ? kVectorBytes : kVectorBytes / 2;
  static constexpr double kRate = kLanes * (kFusedMultiplyAdd ? 2 : 1.5);

  WEFT_INLINE static Floats load_weights(const char* from) {
    if constexpr (kWeights == WeightFormat::kF16) return load_f16(advance<uint16_t>(from, 0));
    if constexpr (kWeights == WeightFormat::kBf16) return load_bf16(advance<uint16_t>(from, 0));
    return load_as<Floats>(from);
  }
  WEFT_INLINE static Floats load_input(const char* from) { return splat(load_as<float>(from)); }
  WEFT_INLINE static Floats multiply_add(Floats sum, Floats input, Floats weights) {
    return accumulate(sum, input, weights);
  }
  WEFT_INLINE static Floats start(const GemmBlock& /*block*/, size_t /*row*/, ColumnHeader header) {
    return header.get<Floats>(0);
  }

  template <size_t kRows, size_t kVectors>
  WEFT_INLINE static void finish(const GemmBlock& block, size_t row, size_t column, const ColumnHeader* /*headers*/,
                                 Floats (&sums)[kRows][kVectors], size_t count) {
    store_floats(block, row, column, sums, count);
  }
};

// The tallest tile that leaves registers for the weights, one input and, without a fused multiply-add, one product.
template <WeightFormat kWeights, size_t kVectors>
using FloatGemm = WordGemm<FloatStep<kWeights>, (kRegisters - kVectors - (kFusedMultiplyAdd ? 1 : 2)) / kVectors,
                           kVectors, kWeights == WeightFormat::kF32>;

// Wider tiles load less for each multiplication. With sixteen registers that only wins them a tie.
template <size_t kVectors>
constexpr GemmKernel float_tile() {
  if constexpr (kOtherWidths) {
    const double gain = kRegisters < 32 ? 0.001 : 0.025;
    return FloatGemm<WeightFormat::kF32, kVectors>::kernel(kVectors == 1 ? 0.8 : 1 + gain * (kVectors - 2));
  } else {
    return FloatGemm<WeightFormat::kF32, kFullVectors>::kernel();
  }
}

constexpr size_t kByDepthRows = smaller<size_t>(kTallestTile, 8);

// A strip that runs past the block's end repeats its last row.
void multiply_by_depth(const GemmBlock& block) {
  const size_t depth = block.depth;
  for (size_t row = 0; row < block.rows; row += kByDepthRows) {
    const size_t rows = smaller(kByDepthRows, block.rows - row);
    for (size_t column = 0; column < block.columns; ++column) {
      const float* weights = advance<float>(block.panels, column * block.panel_bytes);
      const float* bias = block.headers ? advance<float>(block.headers, 0) + column : weights++;
      Floats sums[kByDepthRows] = {};
      for (size_t segment = 0; segment < block.segments; ++segment, weights += depth) {
        const void* const* table = block.inputs + segment * block.rows + row;
        const float* inputs[kByDepthRows];
        WEFT_UNROLL
        for (size_t r = 0; r < kByDepthRows; ++r) inputs[r] = advance<float>(table[smaller(r, rows - 1)], 0);
        for_each_vector(depth, [&](size_t k, size_t count) WEFT_INLINE_LAMBDA {
          const Floats loaded = load(weights + k, count);
          WEFT_UNROLL
          for (size_t r = 0; r < kByDepthRows; ++r) sums[r] = multiply_add(load(inputs[r] + k, count), loaded, sums[r]);
        });
      }
      float totals[kByDepthRows];
      WEFT_UNROLL
      for (size_t r = 0; r < kByDepthRows; ++r) totals[r] = *bias + sum_lanes(sums[r]);
#pragma GCC unroll 1
      for (size_t r = 0; r < rows; ++r) {
        float total = totals[r];
        if (block.residual) total += advance<float>(block.residual, (row + r) * block.residual_stride)[column];
        if (block.clamps) total = total < block.min ? block.min : total > block.max ? block.max : total;
        advance<float>(block.output, (row + r) * block.output_stride)[column] = total;
      }
    }
  }
}

}  // namespace

extern const GemmKernels WEFT_EXPORTED(gemm) = {
    .f32 = {float_tile<kFullVectors>(), float_tile<3>(), float_tile<kFullVectors / 2>()},
#ifdef WEFT_SIMD_HALVES
    .f16 = FloatGemm<WeightFormat::kF16, kCompactVectors>::kernel(),
#endif
    .bf16 = FloatGemm<WeightFormat::kBf16, kCompactVectors>::kernel(),
    .f32_by_depth = {multiply_by_depth, WeightFormat::kF32, sizeof(float), kByDepthRows, 1, 1, 1, kLanes}};

}  // namespace weft
