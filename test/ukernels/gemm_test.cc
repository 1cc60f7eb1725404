#include "ukernels/gemm_product.h"

namespace weft::test {
namespace {

using FloatGemmKernel = GemmKernelTest;
using IntegerGemmKernel = GemmKernelTest;
using Fp16GemmKernel = GemmKernelTest;
WEFT_TEST_FAMILY(FloatGemmKernel, gemm);
WEFT_TEST_FP16(Fp16GemmKernel);
WEFT_TEST_FAMILY(IntegerGemmKernel, integer_gemm);

TEST_P(FloatGemmKernel, F32) {
  for (const GemmKernel& kernel : kernels().gemm.f32) sweep(kernel);
}

TEST_P(FloatGemmKernel, ByDepth) { sweep(kernels().gemm.f32_by_depth); }

TEST_P(FloatGemmKernel, Halves) {
  if (kernels().gemm.f16.run) sweep(kernels().gemm.f16);
  sweep(kernels().gemm.bf16);
}

TEST_P(Fp16GemmKernel, AllTiles) { sweep(kernels().fp16.gemm); }

TEST_P(IntegerGemmKernel, I16) {
  for (const GemmKernel& kernel : kernels().integer_gemm.i16) sweep(kernel);
}

TEST_P(IntegerGemmKernel, I8) { sweep(kernels().integer_gemm.i8); }
TEST_P(IntegerGemmKernel, NarrowI8) { sweep(kernels().integer_gemm.narrow_i8); }

TEST_P(IntegerGemmKernel, SlimI8) {
  const GemmKernel& kernel = kernels().integer_gemm.slim_i8;
  if (!kernel.run) GTEST_SKIP() << "this level has no such kernel";
  sweep(kernel, kernel.columns / 2);
}

TEST_P(IntegerGemmKernel, TameI8) {
  if (!kernels().integer_gemm.tame_i8.run) GTEST_SKIP() << "this level has no such kernel";
  sweep(kernels().integer_gemm.tame_i8);
}

TEST_P(IntegerGemmKernel, I4) { sweep(kernels().integer_gemm.i4); }
TEST_P(IntegerGemmKernel, I2) { sweep(kernels().integer_gemm.i2); }

TEST_P(IntegerGemmKernel, Deep) {
  sweep(kernels().integer_gemm.deep_i8);
  sweep(kernels().integer_gemm.deep_i16);
}

TEST_P(IntegerGemmKernel, Inputs) {
  const IntegerGemmKernels& all = kernels().integer_gemm;
  for (const InputKernels* prepare : {&all.to_bytes, &all.to_shorts, &all.to_unsigned_bytes}) {
    for (size_t count = 1; count <= 9 * size_t{kernels().lanes} && prepare->from_codes; ++count) {
      const size_t size = prepare == &all.to_shorts ? 2 : 1;
      const int zero_point = code(-128, 127);
      const auto flip = random_.pick<uint8_t>({0, 0x80});
      Output of_codes(count * size, any_side()), of_floats(count * size, any_side());
      const auto expect = [&](Output& output, size_t i, int signed_code) {
        if (size == 2) return output.expect(2 * i, static_cast<int16_t>(signed_code - zero_point));
        output.expect(i, static_cast<uint8_t>(signed_code + (prepare == &all.to_bytes ? 0 : 128)));
      };
      std::vector<uint8_t> codes;
      std::vector<float> floats;
      for (size_t i = 0; i < count; ++i) {
        const int given = code(-128, 127);
        codes.push_back(given ^ flip);
        expect(of_codes, i, given);
        floats.push_back(random_.one_in(9) ? NAN : static_cast<float>(whole(-600, 600)));
        const int steps = std::isnan(floats[i]) ? 0 : static_cast<int>(std::nearbyint(floats[i] / 2));
        expect(of_floats, i, std::clamp(steps + zero_point, -128, 127));
      }
      prepare->from_codes(guarded(codes).data(), count, flip, zero_point, of_codes.data());
      prepare->from_floats(guarded(floats).data<float>(), count, {2, zero_point}, of_floats.data());
      ASSERT_TRUE(of_codes.matches()) << count << " codes";
      ASSERT_TRUE(of_floats.matches()) << count << " floats";
    }
  }
}

TEST_P(IntegerGemmKernel, Range) {
  for (size_t count = 2; count <= 5 * size_t{kernels().lanes}; ++count) {
    for (size_t place = 0; place < count; ++place) {
      std::vector<float> x(count, 1);
      x[(place + 2) % count] = NAN;
      x[(place + 1) % count] = 5;
      x[place] = -3;
      float min = 0, max = 0;
      kernels().integer_gemm.find_range(guarded(x).data<float>(), count, &min, &max);
      ASSERT_EQ(std::pair(min, max), std::pair(-3.0F, 5.0F)) << "at " << place << " of " << count;
    }
  }
}

}  // namespace
}  // namespace weft::test
