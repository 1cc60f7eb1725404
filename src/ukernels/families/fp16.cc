#include "ukernels/fp16.h"

#include "ukernels/families/depthwise_skeleton.h"
#include "ukernels/families/gemm_lanes.h"
#include "ukernels/simd/map.h"

namespace weft {

#ifdef WEFT_SIMD_FP16
namespace {

struct HalfStep {
  using Sum = Halves;
  using Total = Halves;
  static constexpr WeightFormat kFormat = WeightFormat::kAllF16;
  static constexpr bool kSegmented = false;
  static constexpr size_t kInputBytes = 2, kDepthStep = 1, kHeaderArrays = 1, kRowVectors = 8;
  static constexpr size_t kWeightBytes = kVectorBytes;
  static constexpr double kRate = 2 * kLanesOf<Half>;

  WEFT_INLINE static Halves load_weights(const char* from) { return load_as<Halves>(from); }
  WEFT_INLINE static Ushorts load_input(const char* from) { return Ushorts{} + load_as<uint16_t>(from); }
  WEFT_INLINE static Halves start(const GemmBlock& /*block*/, size_t /*row*/, ColumnHeader header) {
    return header.get<Halves>(0);
  }

  template <size_t kRows, size_t kVectors>
  WEFT_INLINE static void finish(const GemmBlock& block, size_t row, size_t column, const ColumnHeader* /*headers*/,
                                 Halves (&sums)[kRows][kVectors], size_t count) {
    if (block.clamps) clamp_tile(sums, block.min, block.max);
    store_tile(advance<Half>(block.output, row * block.output_stride) + column, block.output_stride, sums, count);
  }
};

// Sums a short run of the depth at a time, while the totals wait in memory.
struct HalfRunsStep : ByLane<HalfStep> {
  template <size_t kRows, size_t kVectors, class Weights>
  WEFT_INLINE static void multiply(const char* const (&rows)[kRows], size_t bytes, Weights& weights,
                                   Halves (&totals)[kRows][kVectors]) {
    constexpr size_t kRunBytes = kMaxFp16Products * sizeof(Half);
    for (size_t first = 0; first < bytes; first += kRunBytes) {
      const char* runs[kRows];
      WEFT_UNROLL
      for (size_t r = 0; r < kRows; ++r) runs[r] = rows[r] + first;
      Halves sums[kRows][kVectors] = {};
      ByLane::multiply(runs, smaller(kRunBytes, bytes - first), weights, sums);
      for_tile<kRows, kVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA { totals[r][v] += sums[r][v]; });
    }
  }
};

template <size_t kWidth, size_t kStride>
constexpr DepthwiseKernel kHalfDepthwise = Depthwise<FloatPixels<Half>, kWidth, kStride, 8, 1>::kKernel;

template <Halves (*kFunction)(Halves, Halves)>
void binary(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const Halves min = splat_halves(params.min), max = splat_halves(params.max);
  map_binary<kFourVectors, Half, Half>(
      block, [&](Halves a, Halves b) WEFT_INLINE_LAMBDA { return clamp(kFunction(a, b), min, max); });
}

// The function's second operand is `alpha`.
template <Halves (*kFunction)(Halves, Halves)>
void unary(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const Halves min = splat_halves(params.min), max = splat_halves(params.max), alpha = splat_halves(params.alpha);
  map_unary<kFourVectors, Half, Half>(
      block, [&](Halves x) WEFT_INLINE_LAMBDA { return clamp(kFunction(x, alpha), min, max); });
}

WEFT_INLINE Halves add(Halves a, Halves b) { return a + b; }
WEFT_INLINE Halves subtract(Halves a, Halves b) { return a - b; }
WEFT_INLINE Halves multiply(Halves a, Halves b) { return a * b; }
WEFT_INLINE Halves leak(Halves x, Halves slope) { return x < Halves{} ? x * slope : x; }
WEFT_INLINE Halves unchanged(Halves x, Halves /*alpha*/) { return x; }

// Adding before scaling makes the gate exactly 0 at -3. It rounds to 1 from 3 on.
WEFT_INLINE Halves hard_swish(Halves x, Halves /*alpha*/) {
  return x * clamp((x + splat_halves(3)) * splat_halves(1.0F / 6), Halves{}, splat_halves(1));
}

}  // namespace

extern const Fp16Kernels WEFT_EXPORTED(fp16) = {
    .gemm = Gemm<HalfRunsStep, kByLaneRows<kCompactVectors>, kCompactVectors>::kernel(),
    .depthwise = {kHalfDepthwise<1, 1>, kHalfDepthwise<3, 1>, kHalfDepthwise<3, 2>, kHalfDepthwise<5, 1>,
                  kHalfDepthwise<5, 2>},
    .add = binary<add>,
    .subtract = binary<subtract>,
    .multiply = binary<multiply>,
    .prelu = binary<leak>,
    .clamp = unary<unchanged>,
    .leaky_relu = unary<leak>,
    .hard_swish = unary<hard_swish>};
#else
extern const Fp16Kernels WEFT_EXPORTED(fp16) = {};
#endif

}  // namespace weft
