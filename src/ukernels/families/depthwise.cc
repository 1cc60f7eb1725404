#include "ukernels/depthwise.h"

#include "ukernels/families/depthwise_skeleton.h"
#include "ukernels/families/requantize.h"

namespace weft {
namespace {

struct QuantizedPixels {
  using Vector = Floats;
  static constexpr size_t kElementBytes = 1;

  // A byte placed in the low bits of 2^23 is that float plus the byte, which spares a conversion.
  WEFT_INLINE explicit QuantizedPixels(const DepthwiseRun& run)
      : pattern(splat(0x4B000000 | (run.input_flip ^ 0x80))),
        offset(splat(0x1p23F + static_cast<float>(run.input_zero_point + 128))) {}
  WEFT_INLINE static Floats start(const float* /*group*/) { return Floats{}; }
  WEFT_INLINE Floats load(const char* from, size_t count) const {
    return bits_as<Floats>(load_widened(advance<uint8_t>(from, 0), count) ^ pattern) - offset;
  }

  template <size_t kPixels, size_t kVectors>
  WEFT_INLINE static void finish(const DepthwiseRun& run, char* to, const float* const* groups,
                                 Floats (&sums)[kPixels][kVectors], size_t count) {
    for_tile<kPixels, kVectors>([&](size_t x, size_t v) WEFT_INLINE_LAMBDA {
      sums[x][v] = (sums[x][v] + weft::load(groups[v])) * weft::load(groups[v] + kLanes);
    });
    Requantizer(run.requantization).store(to, run.output_stride, sums, count);
  }

  Ints pattern;
  Floats offset;
};

}  // namespace

extern const DepthwiseKernels WEFT_EXPORTED(depthwise) = {
    .f32 = {Depthwise<FloatPixels<float>, 1, 1, 4, 2>::kKernel, Depthwise<FloatPixels<float>, 3, 1, 4, 2>::kKernel,
            Depthwise<FloatPixels<float>, 3, 2, 4, 2>::kKernel, Depthwise<FloatPixels<float>, 5, 1, 8, 1>::kKernel,
            Depthwise<FloatPixels<float>, 5, 2, 8, 1>::kKernel},
    .quantized = {Depthwise<QuantizedPixels, 1, 1, 4, 2>::kKernel, Depthwise<QuantizedPixels, 3, 1, 8, 1>::kKernel,
                  Depthwise<QuantizedPixels, 3, 2, 8, 1>::kKernel, Depthwise<QuantizedPixels, 5, 1, 8, 1>::kKernel,
                  Depthwise<QuantizedPixels, 5, 2, 8, 1>::kKernel}};

}  // namespace weft
