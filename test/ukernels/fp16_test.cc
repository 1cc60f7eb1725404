// The fp16 elementwise kernels. The GEMM and depthwise ones are tested with their families.
#include "ukernels/level_test.h"

namespace weft::test {
namespace {

class Fp16ElementwiseKernel : public LevelTest {
 protected:
  // At every tail, over two rows, with the second operand whole or repeated. For a unary kernel it is `alpha`.
  void sweep(ElementwiseKernel kernel, bool binary, float (*exact)(float a, float b)) {
    for (size_t columns = 1; columns <= 11 * size_t{kernels().lanes}; ++columns) {
      const size_t stride = columns + random_.between(0, 1), count = stride + columns;
      const bool repeated = random_.one_in(3);
      const ElementwiseParams params{random_.pick({-INFINITY, -5.0F}), random_.pick({INFINITY, 6.0F}), 0.375F};
      std::vector<Fp16> a(count), b(count);
      for (std::vector<Fp16>* operand : {&a, &b}) {
        for (Fp16& x : *operand) x = Fp16(static_cast<float>(random_.real(-8, 8)));
      }
      const GuardedBuffer first = guarded(a), second = guarded(b);
      Output output(2 * count, any_side());
      kernel(
          {2, columns, {{first.data(), 2 * stride}, {second.data(), 2 * stride, repeated}}, output.data(), 2 * stride},
          params);
      for (size_t i = 0; i < count; ++i) {
        if (i % stride >= columns) continue;
        const float other = binary ? static_cast<float>(b[repeated ? i / stride * stride : i]) : params.alpha;
        output.expect_whole(2 * i, std::clamp(exact(static_cast<float>(a[i]), other), params.min, params.max), 2);
      }
      ASSERT_TRUE(output.matches()) << columns << " columns";
    }
  }
};

WEFT_TEST_FP16(Fp16ElementwiseKernel);

TEST_P(Fp16ElementwiseKernel, OneOperationIsCorrectlyRounded) {
  const Fp16Kernels& all = kernels().fp16;
  const auto leak = [](float x, float slope) { return x < 0 ? x * slope : x; };
  sweep(all.add, true, [](float a, float b) { return a + b; });
  sweep(all.subtract, true, [](float a, float b) { return a - b; });
  sweep(all.multiply, true, [](float a, float b) { return a * b; });
  sweep(all.prelu, true, leak);
  sweep(all.leaky_relu, false, leak);
  sweep(all.clamp, false, [](float x, float /*alpha*/) { return x; });
}

TEST_P(Fp16ElementwiseKernel, HardSwishOfEveryFiniteNumber) {
  std::vector<Fp16> x(1 << 16), y(x.size());
  for (size_t i = 0; i < x.size(); ++i) x[i].bits = i;
  kernels().fp16.hard_swish({1, x.size(), {{x.data()}}, y.data()}, {-INFINITY, INFINITY});
  for (size_t i = 0; i < x.size(); ++i) {
    const double given = static_cast<float>(x[i]), wanted = given * std::clamp(given + 3, 0.0, 6.0) / 6;
    if (!std::isfinite(given)) continue;
    ASSERT_NEAR(static_cast<float>(y[i]), wanted, std::abs(given) >= 3 ? 0 : 2e-3 * std::abs(wanted) + 0x1p-24)
        << given;
  }
}

}  // namespace
}  // namespace weft::test
