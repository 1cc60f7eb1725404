#include "cli/inputs.h"

#include <algorithm>

#include "cli/harness.h"
#include "client/sizes.h"

namespace weft::cli {
namespace {

Port port_of(weft_type type, const weft_shape& shape) { return {"x", client::element_of(type).value(), shape}; }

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
  const Port image = port_of(WEFT_F32, {4, {1, 2, 2, 1}}), codes{"x", kInt8, {1, {2}}, {{0.5, -3}}};
  EXPECT_TRUE(refuses(fitting(Array::zeros(kUint8, image.shape), image),
                      "holds uint8 [1, 2, 2, 1], but the input 'x' is float32 [1, 2, 2, 1]"));
  EXPECT_TRUE(refuses(fitting(Array::zeros(kFloat32, {3, {1, 2, 2}}), image), "holds float32 [1, 2, 2], but"));
  EXPECT_TRUE(refuses(fitting(Array::zeros(kFloat32, {1, {4}}), image), "holds float32 [4], but"));
  EXPECT_TRUE(refuses(fitting(Array::zeros(kFloat32, codes.shape), codes), "int8 [2] (scale 0.5, zero point -3)"));
  EXPECT_TRUE(refuses(fitting(Array::zeros(kUint8, codes.shape), codes), "holds uint8"));
  EXPECT_TRUE(refuses(fitting(array_of(kInt64, {}, {3e9}), port_of(WEFT_I32, {})), "3e+09, which int32 cannot hold"));
  EXPECT_TRUE(refuses(fitting(array_of(kFloat64, {}, {1e5}), port_of(WEFT_F16, {})), "float16 cannot hold"));
}

TEST(FitArray, AddsABatchAndHoldsToAGivenShape) {
  std::vector<Port> ports{{"x", kFloat32, {3, {1, 49, 1}}, {}, /*open_axes=*/0b100}};
  const auto fitting = [&](const weft_shape& shape) { return fit_array(Array::zeros(kFloat32, shape), ports[0]); };
  EXPECT_EQ(fitting({2, {49, 10}}).description(), "float32 [1, 49, 10]");
  apply_shapes({"x=1,90,10"}, ports);
  EXPECT_EQ(fitting({3, {1, 90, 10}}).description(), "float32 [1, 90, 10]");
  EXPECT_TRUE(refuses([&] { fitting({3, {1, 49, 10}}); }, "--shape says [1, 90, 10]"));
}

TEST(MarkedSizes, AreFixedButForOpenOnesAndTheBatch) {
  const Port port{"x", kFloat32, {3, {1, 49, 1}}, {}, /*open_axes=*/0b100, Port::Sizes::kMarked};
  const auto checking = [&](const weft_shape& shape) { client::check_fixed_sizes(shape, port, "insist"); };
  EXPECT_NO_THROW(checking({3, {2, 49, 10}}));
  EXPECT_TRUE(refuses([&] { checking({3, {1, 90, 10}}); }, "'x' is [1, 49, ?], not [1, 90, 10]"));
  EXPECT_TRUE(refuses([&] { checking({3, {1, 48, 10}}); }, "insist"));
}

TEST(UnmarkedSizes, MayGrowOnlyIfAnOutputDoes) {
  const Port port = port_of(WEFT_F32, {2, {1, 49}});
  EXPECT_FALSE(client::is_longer_than_declared({2, {3, 49}}, port));
  EXPECT_TRUE(client::is_longer_than_declared({2, {1, 50}}, port));
  const auto checking = [&](const weft_shape& input, const weft_shape& output) {
    client::check_outputs_follow(input, port, std::vector{output}, std::vector{port_of(WEFT_F32, {2, {1, 7}})}, "");
  };
  EXPECT_NO_THROW(checking({2, {1, 98}}, {2, {1, 14}}));
  EXPECT_TRUE(refuses([&] { checking({2, {1, 55}}, {2, {1, 7}}); }, "is [1, 49], not [1, 55], and no output grows"));
  EXPECT_TRUE(refuses([&] { checking({2, {3, 55}}, {2, {3, 7}}); }, "no output grows"));
}

TEST(ShapeOption, GoesByNameOrInOrder) {
  const auto applied = [](const std::vector<std::string>& words) {
    std::vector<Port> ports{{"a=b", kInt8, {2, {1, 1}}}, {"c", kInt8, {WEFT_UNKNOWN_RANK}}};
    apply_shapes(words, ports);
    return port_list(ports);
  };
  for (const auto& words : {std::vector<std::string>{"2,3", "4"}, {"c=4", "2x3"}, {"[4]", "a=b=[2, 3]"}}) {
    EXPECT_EQ(applied(words), "'a=b' int8 [2, 3], 'c' int8 [4]");
  }
  EXPECT_TRUE(refuses([&] { applied({"d=4"}); }, "the model takes 'a=b' int8 [1, 1], 'c'"));
  EXPECT_TRUE(refuses([&] { applied({"c=4", "c=4"}); }, "'c' is named twice"));
  EXPECT_TRUE(refuses([&] { applied({"4"}); }, "got [4], but the input 'a=b' is"));
  EXPECT_TRUE(refuses([&] { applied({"1,1", "1", "1"}); }, "got 3 --shape"));
  for (const char* text : {"c=-1", "c=1.5", "c=1,1,1,1,1,1,1,1,1", "c=99999999999999999999"}) {
    EXPECT_TRUE(refuses([&] { applied({text}); }, "up to 8 sizes"));
  }
}

TEST(SampleInputs, AreNotZeros) {
  for (const Array& array : sample_inputs({port_of(WEFT_F32, {1, {100}}), port_of(WEFT_QI8, {1, {100}}),
                                           port_of(WEFT_I32, {1, {100}}), port_of(WEFT_BOOL, {1, {100}})})) {
    EXPECT_LT(std::ranges::count(values_of(array), 0), 5) << array.description();
  }
}

}  // namespace
}  // namespace weft::cli
