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

#ifdef WEFT_SIMD_PERMUTE
// Fills the lanes where channels alone would not: a vector of inputs is loaded once for each tap, and each lane then
// picks its own from it.
template <class Pixels>
struct Spreading {
  static constexpr size_t kTilePixels = 6;

  struct Group {
    const float* weights;
    size_t first_input, first_output;  // In bytes.
    size_t inputs, outputs;
  };

  template <size_t kPixels>
  WEFT_INLINE static void tile(const DepthwiseRun& run, const Pixels& pixels, const Group& group, size_t x) {
    Floats sums[kPixels][1];
    for_tile<kPixels, 1>([&](size_t p, size_t /*v*/) WEFT_INLINE_LAMBDA { sums[p][0] = Pixels::start(group.weights); });
    for (const DepthwiseTaps *tap = run.rows, *last = tap + run.row_count; tap != last; ++tap) {
      const char* first = advance<char>(tap->input, group.first_input + x * run.input_stride);
      Floats inputs[kPixels];
      WEFT_UNROLL
      for (size_t p = 0; p < kPixels; ++p) inputs[p] = pixels.load(first + p * run.input_stride, group.inputs);
      const float* weights = group.weights + tap->weight_offset;
      Ints sources = load(run.sources);
#pragma GCC unroll 1
      for (size_t k = 0; k < run.depth; ++k, sources += 1) {
        const Floats weight = load(weights + k * kLanes);
        WEFT_UNROLL
        for (size_t p = 0; p < kPixels; ++p) sums[p][0] = accumulate(sums[p][0], permute(inputs[p], sources), weight);
      }
    }
    char* output = advance<char>(run.output, group.first_output + x * run.output_stride);
    Pixels::finish(run, output, &group.weights, sums, group.outputs);
  }

  // The last tile may overlap the one before it.
  template <size_t kPixels>
  [[gnu::noinline]] static void tiles(const DepthwiseRun& given) {
    const DepthwiseRun run = given;  // A copy, which stores cannot alias.
    const Pixels pixels(run);
    for (size_t x = 0; x < run.pixels; x += kPixels) {
      const float* weights = run.weights;
      for (size_t input = 0, output = 0; output < run.channels;
           input += run.group_inputs, output += run.group_outputs) {
        const Group group{weights, input * Pixels::kElementBytes, output * Pixels::kElementBytes,
                          smaller(run.group_inputs, run.input_channels - input),
                          smaller(run.group_outputs, run.channels - output)};
        tile<kPixels>(run, pixels, group, smaller(x, run.pixels - kPixels));
        weights += run.group_vectors * kLanes;
      }
    }
  }

  static void run(const DepthwiseRun& run) {
    if (run.pixels >= kTilePixels) {
      tiles<kTilePixels>(run);
    } else {
      tiles<1>(run);
    }
  }

  static constexpr DepthwiseKernel kKernel = {run, 1, 1};
};
#else
template <class Pixels>
struct Spreading {
  static constexpr DepthwiseKernel kKernel{};
};
#endif

}  // namespace

extern const DepthwiseKernels WEFT_EXPORTED(depthwise) = {
    .f32 = {Depthwise<FloatPixels<float>, 1, 1, 4, 2>::kKernel, Depthwise<FloatPixels<float>, 3, 1, 4, 2>::kKernel,
            Depthwise<FloatPixels<float>, 3, 2, 4, 2>::kKernel, Depthwise<FloatPixels<float>, 5, 1, 8, 1>::kKernel,
            Depthwise<FloatPixels<float>, 5, 2, 8, 1>::kKernel, Depthwise<FloatPixels<float>, 7, 1, 7, 1>::kKernel},
    .quantized = {Depthwise<QuantizedPixels, 1, 1, 4, 2>::kKernel, Depthwise<QuantizedPixels, 3, 1, 8, 1>::kKernel,
                  Depthwise<QuantizedPixels, 3, 2, 8, 1>::kKernel, Depthwise<QuantizedPixels, 5, 1, 8, 1>::kKernel,
                  Depthwise<QuantizedPixels, 5, 2, 8, 1>::kKernel},
    .spreading_f32 = Spreading<FloatPixels<float>>::kKernel,
    .spreading_quantized = Spreading<QuantizedPixels>::kKernel};

}  // namespace weft
