#include "cli/inputs.h"

#include <algorithm>

#include "cli/files.h"
#include "cli/harness.h"

namespace weft::cli {
namespace {

using Values = std::vector<double>;

Port port_of(weft_type type, const weft_shape& shape) { return {0, "x", type, shape}; }

TEST(FitArray, ConvertsWhereTheMeaningIsPlain) {
  const Array floats = fit_array(array_of(kFloat64, {1, {2}}, {0.1, -2}), port_of(WEFT_F32, {2, {1, 2}}));
  EXPECT_EQ(floats.description(), "float32 [1, 2]");
  EXPECT_EQ(values_of(floats), (Values{0.1f, -2}));
  const Array ids = fit_array(array_of(kInt64, {2, {1, 3}}, {5, -1, 70000}), port_of(WEFT_I32, {2, {1, 2}}));
  EXPECT_EQ(ids.description(), "int32 [1, 3]");
  EXPECT_EQ(values_of(ids), (Values{5, -1, 70000}));
}

TEST(FitArray, RefusesToGuess) {
  const auto fitting = [](const Array& array, const Port& port) { return [=] { fit_array(array, port); }; };
  const Port image = port_of(WEFT_F32, {4, {1, 2, 2, 1}}), codes{0, "x", WEFT_QI8, {1, {2}}, 0.5, -3};
  EXPECT_TRUE(refuses(fitting(Array::zeros(kUint8, image.shape), image),
                      "holds uint8 [1, 2, 2, 1], but the input 'x' is float32 [1, 2, 2, 1]"));
  EXPECT_TRUE(refuses(fitting(Array::zeros(kFloat32, {3, {1, 2, 2}}), image), "holds float32 [1, 2, 2], but"));
  EXPECT_TRUE(refuses(fitting(Array::zeros(kFloat32, {1, {4}}), image), "holds float32 [4], but"));
  EXPECT_TRUE(refuses(fitting(Array::zeros(kFloat32, codes.shape), codes), "int8 [2] (scale 0.5, zero point -3)"));
  EXPECT_TRUE(refuses(fitting(Array::zeros(kUint8, codes.shape), codes), "holds uint8"));
  EXPECT_TRUE(refuses(fitting(array_of(kInt64, {}, {3e9}), port_of(WEFT_I32, {})), "3e+09, which int32 cannot hold"));
  EXPECT_TRUE(refuses(fitting(array_of(kFloat64, {}, {1e5}), port_of(WEFT_F16, {})), "float16 cannot hold"));
}

TEST(FitImage, ScalesForTheInputsType) {
  const std::string file = read_file(image_path("rgb.png"));
  const auto red = [&](const Port& port, std::optional<PixelRange> range) {
    const Array array = fit_image(file, port, range);
    EXPECT_EQ(array.size(), 4 * 8 * 3);
    return Values{array.get(0), array.get(1), array.get(2)};
  };
  const weft_shape shape{4, {1, 4, 8, 3}};
  EXPECT_EQ(red(port_of(WEFT_F16, shape), {}), (Values{1, -1, -1}));
  EXPECT_EQ(red(port_of(WEFT_F16, shape), PixelRange{0, 255}), (Values{255, 0, 0}));
  EXPECT_EQ(red({0, "x", WEFT_QU8, shape, 0.1, 7}, {}), (Values{255, 0, 0}));
  EXPECT_EQ(red({0, "x", WEFT_QI8, shape, 0.1, 7}, {}), (Values{127, -128, -128}));
  EXPECT_EQ(red({0, "x", WEFT_QI8, shape, 0.1, 7}, PixelRange{-1, 100}), (Values{127, -3, -3}));
  EXPECT_EQ(red(port_of(WEFT_I32, shape), {}), (Values{255, 0, 0}));
}

TEST(FitImage, NeedsAnImageInputAndKeepsItsSizeForAnOpenOne) {
  const std::string file = read_file(image_path("rgb.png"));
  EXPECT_EQ(fit_image(file, port_of(WEFT_F32, {4, {1, 1, 1, 1}}), {}).description(), "float32 [1, 16, 32, 1]");
  EXPECT_TRUE(refuses(
      [&] {
        fit_image(file, port_of(WEFT_F32, {4, {1, 3, 8, 8}}), {});
      },
      "'x' is float32 [1, 3, 8, 8]"));
}

TEST(SampleInputs, AreNotZeros) {
  for (const Array& array : sample_inputs({port_of(WEFT_F32, {1, {100}}), port_of(WEFT_QI8, {1, {100}}),
                                           port_of(WEFT_I32, {1, {100}}), port_of(WEFT_BOOL, {1, {100}})})) {
    EXPECT_LT(std::ranges::count(values_of(array), 0), 5) << array.description();
  }
}

}  // namespace
}  // namespace weft::cli
