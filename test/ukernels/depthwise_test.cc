#include "ukernels/depthwise.h"

#include "base/arithmetic.h"
#include "ukernels/level_test.h"

namespace weft::test {
namespace {

class DepthwiseKernelTest : public LevelTest {
 protected:
  template <class Element>
  using Weight = std::conditional_t<sizeof(Element) == 2, Fp16, float>;

  // Every width of tile, and every tail of channels.
  template <class Element>
  void sweep(const DepthwiseKernel& kernel) {
    const size_t lanes = kernels().lanes * sizeof(float) / sizeof(Weight<Element>);
    for (size_t pixels = 1; pixels <= 17; ++pixels) check<Element>(kernel, lanes, pixels, 3 * lanes + pixels % 2);
    for (size_t channels = 1; channels <= 2 * lanes + 1; ++channels) {
      check<Element>(kernel, lanes, random_.between(1, 9), channels);
    }
  }

  template <class Element>
  void check(const DepthwiseKernel& kernel, size_t lanes, size_t pixels, size_t channels) {
    constexpr bool kCodes = sizeof(Element) == 1;
    constexpr int kMost = sizeof(Element) == 2 ? 11 : 255;  // Whole numbers are exact in fp16 up to 2048.
    const size_t width = kernel.width, header = kCodes ? 2 : 1;
    const size_t rows = random_.between(0, 3), stride = channels + random_.between(0, 1),
                 span = (pixels - 1) * kernel.stride + width;
    const size_t left = random_.between(0, width - 1), right = random_.between(0, std::min(width, span - left) - 1);
    DepthwiseRun run{.pixels = pixels,
                     .channels = channels,
                     .row_count = rows,
                     .first_column = -static_cast<ptrdiff_t>(left),
                     .columns = span - left - right,
                     .input_stride = stride * sizeof(Element),
                     .group_vectors = header + rows * width,
                     .output_stride = stride * sizeof(Element),
                     .min = -64 * kMost,
                     .max = 32 * kMost,
                     .clamps = random_.one_in(2),
                     .input_flip = random_.pick<uint8_t>({0, 0x80}),
                     .input_zero_point = kCodes ? code(-128, 127) : 0,
                     .requantization = any_requantization()};

    std::vector<float> weights(round_up(channels, lanes) * run.group_vectors);
    const auto weight = [&](size_t c, size_t vector) -> float& {
      if (channels % lanes != 0 && channels > lanes && c + lanes >= channels) {
        return weights[(channels / lanes * run.group_vectors + vector) * lanes + c + lanes - channels];
      }
      return weights[(c / lanes * run.group_vectors + vector) * lanes + c % lanes];
    };
    for (float& x : weights) x = static_cast<float>(code(-kMost, kMost));
    for (size_t c = 0; kCodes && c < channels; ++c) weight(c, 1) = static_cast<float>(random_.real(1e-4, 2e-3));
    std::vector<GuardedBuffer> inputs;
    std::vector<DepthwiseTaps> taps;
    for (size_t row = 0; row < rows; ++row) {
      std::vector<Element> elements((run.columns - 1) * stride + channels);
      for (Element& x : elements) x = static_cast<Element>(static_cast<float>(code(0, kMost)));
      taps.push_back({inputs.emplace_back(guarded(elements)).data(), (header + row * width) * kernels().lanes});
    }
    const GuardedBuffer packed = guarded(std::vector<Weight<Element>>(weights.begin(), weights.end()));
    Output output(((pixels - 1) * stride + channels) * sizeof(Element), any_side());
    run.rows = taps.data();
    run.weights = packed.data<float>();
    run.output = output.data();
    kernel.run(run);

    for (size_t i = 0; i < pixels * channels; ++i) {
      const size_t x = i / channels, c = i % channels;
      float sum = weight(c, 0);
      for (size_t tap = 0; tap < rows * width; ++tap) {
        const size_t column = x * kernel.stride + tap % width;
        if (column < left || column - left >= run.columns) continue;
        const Element element = inputs[tap / width].data<Element>()[(column - left) * stride + c];
        const int given = static_cast<int>(static_cast<float>(element));
        const int value = kCodes ? static_cast<int8_t>(given ^ run.input_flip) - run.input_zero_point : given;
        sum += static_cast<float>(value) * weight(c, header + tap);
      }
      if (kCodes) {
        output.expect(x * stride + c, requantized(sum * weight(c, 1), run.requantization));
      } else {
        output.expect_whole(sizeof(Element) * (x * stride + c), run.clamps ? std::clamp(sum, run.min, run.max) : sum,
                            sizeof(Element));
      }
    }
    EXPECT_TRUE(output.matches()) << pixels << " pixels of " << channels << ", width " << width << ", stride "
                                  << kernel.stride;
  }
};

WEFT_TEST_FAMILY(DepthwiseKernelTest, depthwise);
using Fp16DepthwiseKernel = DepthwiseKernelTest;
WEFT_TEST_FP16(Fp16DepthwiseKernel);

TEST_P(Fp16DepthwiseKernel, AllTiles) {
  for (const DepthwiseKernel& kernel : kernels().fp16.depthwise) sweep<Fp16>(kernel);
}

TEST_P(DepthwiseKernelTest, F32) {
  for (const DepthwiseKernel& kernel : kernels().depthwise.f32) sweep<float>(kernel);
}

TEST_P(DepthwiseKernelTest, Quantized) {
  for (const DepthwiseKernel& kernel : kernels().depthwise.quantized) sweep<uint8_t>(kernel);
}

}  // namespace
}  // namespace weft::test
