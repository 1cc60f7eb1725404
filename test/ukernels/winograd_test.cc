#include "ukernels/winograd.h"

#include "base/arithmetic.h"
#include "ukernels/level_test.h"

namespace weft::test {
namespace {

// The two transforms, with a product between them, must give a plain 3 x 3 convolution of each channel.
class WinogradKernelTest : public LevelTest {
 protected:
  template <class Element, class Point, class Product>
  void check(const WinogradKernel& kernel, size_t channels) {
    constexpr bool kCodes = sizeof(Element) == 1;
    const WinogradFilterTransform& transform = kernel.tile == 2 ? kWinogradFilter2 : kWinogradFilter4;
    const size_t n = kernel.tile + 2, lanes = kernels().lanes;
    const size_t points_stride = round_up(channels, 4 * lanes / sizeof(Point)), padded = round_up(channels, lanes);
    // Float filters are multiples of the divisor, so that their transforms are whole.
    int filter[3][3];
    for (auto& row : filter) {
      for (int& tap : row) tap = kCodes ? code(-128, 127) : whole(-1, 1) * transform.divisor * transform.divisor;
    }

    std::vector<GuardedBuffer> pixels;
    std::vector<const void*> pointers;
    for (size_t cell = 0; cell < n * n; ++cell) {
      std::vector<Element> elements(channels);
      for (Element& x : elements) x = static_cast<Element>(kCodes ? code(0, 255) : whole(-3, 3));
      pointers.push_back(pixels.emplace_back(guarded(elements)).data());
    }
    const GuardedBuffer points(n * n * points_stride * sizeof(Point), any_side());
    const GuardedBuffer gains = guarded(std::vector<uint16_t>(padded));
    WinogradEnergies energies{};
    const WinogradInput input{pointers.data(),
                              channels,
                              points.data(),
                              points_stride * sizeof(Point),
                              random_.pick<uint8_t>({0, 0x80}),
                              code(-128, 127),
                              0,
                              gains.data<uint16_t>(),
                              &energies};
    kernel.transform_input(input);

    std::vector<Product> products(n * n * padded);
    for (size_t cell = 0; cell < n * n; ++cell) {
      const size_t y = cell / n, x = cell % n;
      int weight = 0;
      for (size_t tap = 0; tap < 9; ++tap) {
        weight += transform.taps[y][tap / 3] * filter[tap / 3][tap % 3] * transform.taps[x][tap % 3];
      }
      if (!kCodes) {
        weight = weight / (transform.divisor * transform.divisor) * transform.factors[y] * transform.factors[x];
      }
      for (size_t c = 0; c < channels; ++c) {
        products[cell * padded + c] = points.data<Point>()[cell * points_stride + c] * static_cast<Product>(weight);
      }
    }

    const size_t rows = random_.between(1, kernel.tile), columns = random_.between(1, kernel.tile),
                 stride = channels + 1;
    std::vector<float> bias(padded), scales(padded), addends(rows * columns * stride - 1);
    for (float& x : bias) x = static_cast<float>(whole(-99, 99));
    for (float& x : scales) x = static_cast<float>(random_.real(1e-4, 2e-3));
    for (float& x : addends) x = static_cast<float>(whole(-99, 99));
    const GuardedBuffer planes = guarded(products), residual = guarded(addends);
    Output output(addends.size() * sizeof(Element), any_side());
    const WinogradOutput tile{.planes = planes.data(),
                              .plane_stride = 4 * padded,
                              .channels = channels,
                              .bias = bias.data(),
                              .scales = scales.data(),
                              .output = output.data(),
                              .rows = rows,
                              .columns = columns,
                              .row_stride = columns * stride * sizeof(Element),
                              .pixel_stride = stride * sizeof(Element),
                              .min = -4000,
                              .max = 5000,
                              .residual = !kCodes && random_.one_in(2) ? residual.data() : nullptr,
                              .residual_row_stride = 4 * columns * stride,
                              .residual_pixel_stride = 4 * stride,
                              .requantization = any_requantization()};
    kernel.transform_output(tile);

    for (size_t pixel = 0; pixel < rows * columns; ++pixel) {
      for (size_t c = 0, i = pixel * stride; c < channels; ++c, ++i) {
        float sum = (kCodes ? bias[c] : 0) + (tile.residual ? addends[i] : 0);
        for (size_t tap = 0; tap < 9; ++tap) {
          const auto given =
              static_cast<int>(pixels[(pixel / columns + tap / 3) * n + pixel % columns + tap % 3].data<Element>()[c]);
          const int value = kCodes ? static_cast<int8_t>(given ^ input.flip) - input.zero_point : given;
          const int product = value * filter[tap / 3][tap % 3];
          sum += static_cast<float>(product);
        }
        if (kCodes) {
          output.expect(i, requantized(sum * scales[c], tile.requantization));
        } else {
          output.expect_whole(4 * i, std::clamp(sum, tile.min, tile.max));
        }
      }
    }
    EXPECT_TRUE(output.matches()) << channels << " channels in tiles of " << kernel.tile;
  }
};

WEFT_TEST_FAMILY(WinogradKernelTest, winograd);

TEST_P(WinogradKernelTest, F32) {
  for (const WinogradKernel& kernel : kernels().winograd.f32) {
    for (size_t channels = 1; channels <= 4 * size_t{kernels().lanes}; ++channels) {
      check<float, float, float>(kernel, channels);
    }
  }
}

TEST_P(WinogradKernelTest, Quantized) {
  for (const WinogradKernel& kernel : kernels().winograd.quantized) {
    for (size_t channels = 1; channels <= 4 * size_t{kernels().lanes}; ++channels) {
      check<uint8_t, int16_t, int32_t>(kernel, channels);
    }
  }
}

}  // namespace
}  // namespace weft::test
