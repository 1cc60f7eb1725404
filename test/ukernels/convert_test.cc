#include "ukernels/convert.h"

#include <fp16.h>

#include <bit>

#include "ukernels/level_test.h"
#include "ukernels/unary.h"

namespace weft::test {
namespace {

class ConvertKernelTest : public LevelTest {
 protected:
  // All the values in one row, and then every short length.
  template <class In, class Function>
  void check(ElementwiseKernel kernel, const std::vector<In>& values, Function wanted,
             const ElementwiseParams& params = {.min = -INFINITY, .max = INFINITY}) {
    const auto check_row = [&](const std::vector<In>& row) {
      constexpr size_t kSize = sizeof wanted(In{});
      Output output(row.size() * kSize, any_side());
      kernel({1, row.size(), {{guarded(row).data()}}, output.data()}, params);
      for (size_t i = 0; i < row.size(); ++i) output.expect(i * kSize, wanted(row[i]));
      EXPECT_TRUE(output.matches()) << "in a row of " << row.size();
    };
    check_row(values);
    for (size_t count = 1; count <= 5 * size_t{kernels().lanes} && !HasFailure(); ++count) {
      std::vector<In> row(count);
      for (In& x : row) x = values[random_.between(0, values.size() - 1)];
      check_row(row);
    }
  }

  template <class Code>
  static std::vector<Code> every_code() {
    std::vector<Code> codes;
    for (size_t i = 0; i < size_t{1} << 8 * sizeof(Code); ++i) codes.push_back(static_cast<Code>(i));
    return codes;
  }

  template <class Code>
  void check_codes(ElementwiseKernel dequantize, ElementwiseKernel quantize) {
    constexpr int kZero = std::is_signed_v<Code> ? -3 : 125;
    const ElementwiseParams params{
        .min = -125, .max = 130, .factors = {0.25F}, .zero_points = {kZero}, .output_zero_point = kZero};
    check(
        dequantize, every_code<Code>(), [](Code x) { return static_cast<float>(x - kZero) / 4; }, params);
    std::vector<float> values = {NAN, INFINITY, -INFINITY, 1e20F, -1e20F};
    for (int i = -600; i <= 600; ++i) values.push_back(static_cast<float>(i) / 16);
    check(
        quantize, values,
        [&](float x) {
          return requantized(std::isnan(x) ? 0 : 4 * x, {params.min, params.max, kZero});
        },
        params);
  }
};

using LookUpKernelTest = ConvertKernelTest;
WEFT_TEST_FAMILY(ConvertKernelTest, convert);
WEFT_TEST_FAMILY(LookUpKernelTest, unary);

TEST_P(ConvertKernelTest, F16) {
  std::vector<uint16_t> halves = every_code<uint16_t>();
  std::erase_if(halves, [](uint16_t x) { return (x & 0x7FFF) > 0x7C00; });
  check(kernels().convert.from_f16, halves, fp16_ieee_to_fp32_value);
  // Halves, the ties between them, and the floats on either side of those.
  std::vector<float> floats = {65519, 65520, -65520, 1e10F, INFINITY, 0x1p-25F, 0x1.000002p-25F};
  for (uint16_t half = 0; half < 0x7BFF; half += 7) {
    const float x = fp16_ieee_to_fp32_value(half), tie = (x + fp16_ieee_to_fp32_value(half + 1)) / 2;
    floats.insert(floats.end(), {x, tie, -tie, std::nextafter(tie, 0.0F), std::nextafter(tie, INFINITY)});
  }
  check(kernels().convert.to_f16, floats, fp16_ieee_from_fp32_value);
}

TEST_P(ConvertKernelTest, Bf16) {
  const auto widen = [](uint16_t x) { return std::bit_cast<float>(uint32_t{x} << 16); };
  check(kernels().convert.from_bf16, every_code<uint16_t>(), widen);
  std::vector<float> floats;
  for (uint32_t half = 0x80; half < 0x7F7F; half += 7) {
    for (const uint32_t rest : {0U, 0x7FFFU, 0x8000U, 0x80008000U, 0x8001U}) {
      floats.push_back(std::bit_cast<float>(half << 16 | rest));
    }
  }
  check(kernels().convert.to_bf16, floats, [&](float x) {
    const uint16_t inner = std::bit_cast<uint32_t>(x) >> 16, outer = inner + 1;
    const double to_inner = std::abs(double{x} - widen(inner)), to_outer = std::abs(double{x} - widen(outer));
    return to_inner < to_outer || (to_inner == to_outer && inner % 2 == 0) ? inner : outer;
  });
}

TEST_P(ConvertKernelTest, IntegersAndBools) {
  const ConvertKernels& convert = kernels().convert;
  const std::vector<float> floats = {0,       -0.0F,    0.9F,  -1.5F,    2.5F, 0x1.FFFFFEp30F,
                                     0x1p31F, -0x1p31F, -3e9F, INFINITY, NAN};
  check(convert.truncate_to_i32, floats,
        [](float x) { return std::isnan(x) ? 0 : static_cast<int32_t>(std::clamp<double>(x, INT32_MIN, INT32_MAX)); });
  check(convert.to_bool, floats, [](float x) { return x != 0; });
  check<int32_t>(convert.from_i32, {0, -7, INT32_MIN, INT32_MAX, (1 << 24) + 1, (1 << 24) + 3},
                 [](int32_t x) { return static_cast<float>(x); });
  check(convert.from_bool, every_code<uint8_t>(), [](uint8_t x) { return x ? 1.0F : 0.0F; });
}

TEST_P(ConvertKernelTest, Codes) {
  const ConvertKernels& convert = kernels().convert;
  check_codes<int8_t>(convert.dequantize.int8, convert.quantize.int8);
  check_codes<uint8_t>(convert.dequantize.uint8, convert.quantize.uint8);
}

TEST_P(LookUpKernelTest, EveryEntry) {
  const auto entry = [](uint8_t x) { return static_cast<uint8_t>(x * 37 + 11); };
  std::vector<uint8_t> table = every_code<uint8_t>();
  std::ranges::transform(table, table.begin(), entry);
  check(kernels().unary.look_up, every_code<uint8_t>(), entry, {.data = guarded(table).data()});
}

}  // namespace
}  // namespace weft::test
