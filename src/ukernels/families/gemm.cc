#include "ukernels/gemm.h"

#include "ukernels/families/gemm_lanes.h"

namespace weft {
namespace {

template <WeightFormat kWeights>
struct FloatStep {
  using Sum = Floats;
  using Total = Floats;
  static constexpr WeightFormat kFormat = kWeights;
  static constexpr bool kSegmented = false, kUnrolled = kFusedMultiplyAdd && kLanes >= 8;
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

}  // namespace

extern const GemmKernels WEFT_EXPORTED(gemm) = {
    .f32 = {FloatGemm<WeightFormat::kF32, kUsualVectors>::kernel(),
            FloatGemm<WeightFormat::kF32, kOtherWidths ? 3 : kUsualVectors>::kernel(kOtherWidths ? 1.02 : 1),
            FloatGemm<WeightFormat::kF32, kOtherWidths ? kUsualVectors / 2 : kUsualVectors>::kernel(0.8)},
#ifdef WEFT_SIMD_HALVES
    .f16 = FloatGemm<WeightFormat::kF16, kUsualVectors>::kernel(),
#endif
    .bf16 = FloatGemm<WeightFormat::kBf16, kUsualVectors>::kernel()};

}  // namespace weft
