// The nodes without weights. Weft's own tests cover the arithmetic; these cover what each call's arguments mean.
#include <functional>

#include "xnnpack/network.h"
#include "xnnpack/nnapi_operations.h"

namespace weft::test {
namespace {

using DefineNode = std::function<xnn_status(xnn_subgraph_t, uint32_t input, uint32_t output)>;

// The input counts up from 0.
void expect_node(const Dims& input_dims, const DefineNode& define, const Dims& dims, const Floats& values) {
  Floats counting(1);
  for (const size_t size : input_dims) counting.resize(counting.size() * size);
  for (size_t i = 0; i < counting.size(); ++i) counting[i] = static_cast<float>(i);
  Network net;
  const uint32_t x = net.input(input_dims, counting), y = net.output();
  ASSERT_XNN(define(net.subgraph, x, y));
  net.expect(y, dims, values);
}

#define NODE(call, ...) [](xnn_subgraph_t g, uint32_t x, uint32_t y) { return call(g, __VA_ARGS__); }

TEST(XnnNodes, EveryOperationOfTheNnapiDriverRunsFromC) {
  size_t operations = 0;
  for (const nnapi_operation* operation = kNnapiOperations; operation->name; ++operation, ++operations) {
    SCOPED_TRACE(operation->name);
    float output[kNnapiMaxOutputs];
    size_t count = 0;
    ASSERT_XNN(run_nnapi_operation(operation, output, &count));
    ASSERT_EQ(count, operation->count);
    for (size_t i = 0; i < count; ++i) EXPECT_NEAR(output[i], operation->expected[i], 1e-5) << "element " << i;
  }
  EXPECT_EQ(operations, 26U);
}

TEST(XnnNodes, EachUnaryOperatorIsItsFunction) {
  const std::pair<xnn_unary_operator, double> at_minus_half[] = {{xnn_unary_approxgelu, -0.154286},
                                                                 {xnn_unary_gelu, -0.154269},
                                                                 {xnn_unary_bankers_rounding, 0},
                                                                 {xnn_unary_ceiling, 0},
                                                                 {xnn_unary_cosine, std::cos(0.5)},
                                                                 {xnn_unary_sine, -std::sin(0.5)},
                                                                 {xnn_unary_exp, std::exp(-0.5)},
                                                                 {xnn_unary_tanh, -std::tanh(0.5)},
                                                                 {xnn_unary_elu, 3 * std::expm1(-0.5)},
                                                                 {xnn_unary_leaky_relu, -1.5},
                                                                 {xnn_unary_square, 0.25},
                                                                 {xnn_unary_sign, -1},
                                                                 {xnn_unary_cube_root, -std::cbrt(0.5)}};
  const std::pair<xnn_unary_operator, double> at_four[] = {{xnn_unary_log, std::log(4)},
                                                           {xnn_unary_reciprocal_square_root, 0.5}};
  const auto expect_at = [](float point, const std::pair<xnn_unary_operator, double>& entry) {
    SCOPED_TRACE(entry.first);
    Network net;
    const xnn_unary_params three{.clamp = {3, 3}};
    const uint32_t x = net.input({}, {point}), y = net.output();
    ASSERT_XNN(xnn_define_unary(net.subgraph, entry.first, &three, x, y, 0));
    net.expect(y, {}, {static_cast<float>(entry.second)}, 3e-6F);
  };
  for (const auto& entry : at_minus_half) expect_at(-0.5F, entry);
  for (const auto& entry : at_four) expect_at(4, entry);
}

TEST(XnnNodes, IntegerOperatorsFollowXnnpack) {
  const std::pair<xnn_binary_operator, Integers> cases[] = {{xnn_binary_divide, {-4, 4, 0, INT32_MIN}},
                                                            {xnn_binary_modulus, {1, 1, 0, 0}},
                                                            {xnn_binary_pow, {49, 0, 1, 0}},
                                                            {xnn_binary_copysign, {7, -7, 5, INT32_MIN}},
                                                            {xnn_binary_bitwise_and, {0, -8, 0, INT32_MIN}},
                                                            {xnn_binary_bitwise_or, {-5, -1, 5, -1}},
                                                            {xnn_binary_bitwise_xor, {-5, 7, 5, INT32_MAX}},
                                                            {xnn_binary_shift_left, {-28, 1 << 30, 5, 0}},
                                                            {xnn_binary_shift_right_logical, {0x3FFFFFFE, 3, 5, 1}},
                                                            {xnn_binary_shift_right_arithmetic, {-2, -1, 5, -1}}};
  for (const auto& [type, expected] : cases) {
    Network net;
    const uint32_t a = net.fed(net.value({4}, kInput, xnn_datatype_int32), Integers{-7, -7, 5, INT32_MIN});
    const uint32_t b = net.fed(net.value({4}, kInput, xnn_datatype_int32), Integers{2, -2, 0, -1});
    const uint32_t y = net.output(xnn_datatype_int32);
    ASSERT_XNN(xnn_define_binary(net.subgraph, type, nullptr, a, b, y, 0));
    ASSERT_XNN(net.run());
    EXPECT_EQ(net.read<int32_t>(y), expected) << "operator " << type;
  }
}

TEST(XnnNodes, BitCountsReadAllThirtyTwoBits) {
  const std::pair<xnn_unary_operator, Integers> cases[] = {{xnn_unary_bitwise_not, {-1, -7, 0}},
                                                           {xnn_unary_count_leading_zeros, {32, 29, 0}},
                                                           {xnn_unary_popcount, {0, 2, 32}}};
  for (const auto& [type, expected] : cases) {
    Network net;
    const uint32_t x = net.fed(net.value({3}, kInput, xnn_datatype_int32), Integers{0, 6, -1});
    const uint32_t y = net.output(xnn_datatype_int32);
    ASSERT_XNN(xnn_define_unary(net.subgraph, type, nullptr, x, y, 0));
    ASSERT_XNN(net.run());
    EXPECT_EQ(net.read<int32_t>(y), expected) << "operator " << type;
  }
}

TEST(XnnNodes, FloatsSaturateAtTheLargestIntegerThatIsAFloat) {
  Network net;
  const uint32_t x = net.input({4}, {1e20F, -1e20F, 2.5F, NAN}), y = net.output(xnn_datatype_int32);
  ASSERT_XNN(xnn_define_convert(net.subgraph, x, y, 0));
  ASSERT_XNN(net.run());
  EXPECT_EQ(net.read<int32_t>(y), (Integers{2147483520, INT32_MIN, 2, 0}));
}

TEST(XnnNodes, AScalarOperatorBroadcastsDequantisesAndClamps) {
  Network net;
  const uint32_t a = net.fed(net.quantized({2, 1}, kInput, xnn_datatype_qint8, {1, 0.5F}), Codes{16, -13});
  const uint32_t b = net.constant({3}, {2, 4, 8}), y = net.output();
  const xnn_binary_params bounds{-5, 7};
  ASSERT_XNN(xnn_define_binary(net.subgraph, xnn_binary_modulus, &bounds, a, b, y, 0));
  net.expect(y, {2, 3}, {1.5F, 3.5F, 7, -1, -3, -5});
}

TEST(XnnNodes, ZeroLeavesADimensionOpen) {
  const Floats same{0, 1, 2, 3, 4, 5};
  expect_node({6}, NODE(xnn_define_static_reshape, 2, Dims{0, 2}.data(), x, y, 0), {3, 2}, same);
  expect_node({1, 6}, NODE(xnn_define_split_dim, 1, 2, Dims{2, 0}.data(), x, y, 0), {1, 2, 3}, same);
  expect_node({1, 2, 3}, NODE(xnn_define_fuse_dims, 1, 2, x, y, 0), {1, 6}, same);
  expect_node({6}, NODE(xnn_define_static_expand_dims, 2, Dims{0, 2}.data(), x, y, 0), {1, 6, 1}, same);
  expect_node({3}, NODE(xnn_define_static_broadcast, 2, Dims{2, 0}.data(), x, y, 0), {2, 3}, {0, 1, 2, 0, 1, 2});
}

TEST(XnnNodes, EverySliceVersionCountsItsOwnWay) {
  using Positions = std::vector<int64_t>;
  expect_node({5}, NODE(xnn_define_static_slice, 1, Dims{1}.data(), Dims{2}.data(), x, y, 0), {2}, {1, 2});
  expect_node({3}, NODE(xnn_define_static_slice, 1, Dims{1}.data(), Dims{SIZE_MAX}.data(), x, y, 0), {2}, {1, 2});
  expect_node({5}, NODE(xnn_define_static_slice_v2, 1, Positions{-2}.data(), Dims{2}.data(), x, y, 0), {2}, {3, 4});
  expect_node({2, 3},
              NODE(xnn_define_static_slice_v3, 2, Positions{1, 0}.data(), Positions{0, -1}.data(), nullptr, x, y, 0),
              {1, 2}, {3, 4});
}

TEST(XnnNodes, DataMovesAsAsked) {
  expect_node({2, 3}, NODE(xnn_define_static_transpose, 2, Dims{1, 0}.data(), x, y, 0), {3, 2}, {0, 3, 1, 4, 2, 5});
  expect_node({2, 1}, NODE(xnn_define_concatenate3, -1, x, x, x, y, 0), {2, 3}, {0, 0, 0, 1, 1, 1});
  expect_node({6}, NODE(xnn_define_even_split3, 0, x, kNone, y, kNone, 0), {2}, {2, 3});
  expect_node({1, 1, 2, 4}, NODE(xnn_define_depth_to_space, x, y, 2, 0), {1, 2, 4, 1}, {0, 1, 4, 5, 2, 3, 6, 7});
  expect_node({1, 2, 4, 1}, NODE(xnn_define_space_to_depth_2d, 2, x, y, 0), {1, 1, 2, 4}, {0, 1, 4, 5, 2, 3, 6, 7});
}

TEST(XnnNodes, ThePadValueIsQuantised) {
  Network net;
  const uint32_t x = net.fed(net.quantized({1}, kInput, xnn_datatype_qint8, {-5, 0.5F}), Codes{7});
  const uint32_t y = net.quantized({}, kOutput, xnn_datatype_qint8, {-5, 0.5F});
  ASSERT_XNN(xnn_define_static_constant_pad_v2(net.subgraph, 1, Dims{1}.data(), Dims{2}.data(), 3, x, y, 0));
  ASSERT_XNN(net.run());
  EXPECT_EQ(net.read<int8_t>(y), (Codes{1, 7, 1, 1}));
}

TEST(XnnNodes, ResizeFlagsPickTheSampling) {
  const Dims wide{1, 1, 4, 1};
  expect_node({1, 1, 2, 1}, NODE(xnn_define_static_resize_bilinear_2d, 1, 4, x, y, 0), wide, {0, 0.25F, 0.75F, 1});
  expect_node({1, 1, 2, 1}, NODE(xnn_define_static_resize_bilinear_2d, 1, 4, x, y, XNN_FLAG_TENSORFLOW_LEGACY_MODE),
              wide, {0, 0.5F, 1, 1});
}

TEST(XnnNodes, ReductionsTakeTheirAxes) {
  const auto same_axis_twice =
      NODE(xnn_define_static_reduce_v2, xnn_reduce_max, 2, std::vector<int64_t>{1, -1}.data(), x, y, 0);
  expect_node({2, 2}, same_axis_twice, {2}, {1, 3});
  expect_node({2, 2}, NODE(xnn_define_static_reduce, xnn_reduce_sum_squared, 2, Dims{1, 1}.data(), x, y, 0), {2},
              {1, 13});
  expect_node({2, 2}, NODE(xnn_define_static_mean, 1, Dims{0}.data(), x, y, XNN_FLAG_KEEP_DIMS), {1, 2}, {1, 2});
  expect_node({2, 2, 2}, NODE(xnn_define_global_sum_pooling_1d, 3, 11, x, y, 0), {2, 2}, {3, 4, 10, 11});
  expect_node({1, 2, 2, 2}, NODE(xnn_define_global_sum_pooling_2d, -INFINITY, INFINITY, x, y, 0), {1, 2}, {12, 16});
}

TEST(XnnNodes, WindowIndicesCountColumnByColumn) {
  Network net;
  const uint32_t x = net.input({1, 2, 6, 1}, {0, 0, 9, 0, 1, 0, 0, 0, 0, 5, 0, 0});
  const uint32_t maxima = net.internal(), indices = net.output(xnn_datatype_int32), y = net.output();
  ASSERT_XNN(xnn_define_argmax_pooling_2d(net.subgraph, 0, 0, 0, 0, 2, 3, x, maxima, indices, 0));
  ASSERT_XNN(xnn_define_unpooling_2d(net.subgraph, 0, 0, 0, 0, 2, 3, maxima, indices, y, 0));
  net.expect(y, {1, 2, 6, 1}, {0, 0, 9, 0, 0, 0, 0, 0, 0, 5, 0, 0});
  EXPECT_EQ(net.read<int32_t>(indices), (Integers{4, 1}));
}

TEST(XnnNodes, PositionsMayBeDeclaredAsFloats) {
  Network net;
  const uint32_t x = net.input({1, 2, 6, 1}, {0, 0, 9, 0, 1, 0, 0, 0, 0, 5, 0, 0});
  const uint32_t given = net.fed(net.value({1, 1, 2, 1}, kInput), Integers{0, 5});
  const uint32_t maxima = net.internal(), positions = net.internal(), copied = net.output();
  const uint32_t y = net.output(), moved = net.output();
  ASSERT_XNN(xnn_define_argmax_pooling_2d(net.subgraph, 0, 0, 0, 0, 2, 3, x, maxima, positions, 0));
  ASSERT_XNN(xnn_define_copy(net.subgraph, positions, copied, 0));
  ASSERT_XNN(xnn_define_unpooling_2d(net.subgraph, 0, 0, 0, 0, 2, 3, maxima, positions, y, 0));
  ASSERT_XNN(xnn_define_copy(net.subgraph, given, positions, 0));
  ASSERT_XNN(xnn_define_unpooling_2d(net.subgraph, 0, 0, 0, 0, 2, 3, maxima, positions, moved, 0));
  net.expect(y, {1, 2, 6, 1}, {0, 0, 9, 0, 0, 0, 0, 0, 0, 5, 0, 0});
  net.expect(moved, {1, 2, 6, 1}, {9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 5});
  EXPECT_EQ(net.read<int32_t>(copied), (Integers{4, 1}));
}

TEST(XnnNodes, BadArgumentsAreRefusedAndChangeNothing) {
  Network net;
  const uint32_t x = net.input({1, 2, 2, 1}, {1, 2, 3, 4}), y = net.output(), one = net.constant({}, {1});
  const uint32_t bias = net.quantized({1}, 0, xnn_datatype_qint32, {0, 1}, net.kept(Integers{1}));
  xnn_subgraph_t g = net.subgraph;
  const xnn_status refusals[] = {
      xnn_define_abs(nullptr, x, y, 0),
      xnn_define_abs(g, 1, y, 0),
      xnn_define_abs(g, x, 1000, 0),
      xnn_define_abs(g, x, one, 0),
      xnn_define_convert(g, bias, y, 0),
      xnn_define_unary(g, xnn_unary_invalid, nullptr, x, y, 0),
      xnn_define_unary(g, xnn_unary_clamp, nullptr, x, y, 0),
      xnn_define_unary(g, xnn_unary_popcount, nullptr, x, y, 0),
      xnn_define_softmax(g, x, net.value({}, 0, xnn_datatype_fp16), 0),
      xnn_define_elu(g, 0, x, y, 0),
      xnn_define_add2(g, 1, 0, x, x, y, 0),
      xnn_define_add2(g, NAN, INFINITY, x, x, y, 0),
      xnn_define_max_pooling_2d(g, 0, 0, 0, 0, 2, 2, 0, 1, 1, 1, 0, 1, x, y, 0),
      xnn_define_max_pooling_2d(g, 1, 0, 0, 0, 2, 2, 1, 1, 1, 1, 0, 1, x, y, XNN_FLAG_TENSORFLOW_SAME_PADDING),
      xnn_define_argmax_pooling_2d(g, 0, 0, 0, 0, 2, 2, x, y, 1000, 0),
      xnn_define_static_resize_bilinear_2d(g, 1, 1, x, y, XNN_FLAG_ALIGN_CORNERS | XNN_FLAG_TENSORFLOW_LEGACY_MODE),
      xnn_define_static_mean(g, 0, nullptr, x, y, 0),
      xnn_define_fuse_dims(g, SIZE_MAX, 2, x, y, 0),
      xnn_define_static_reshape(g, 1, nullptr, x, y, 0),
  };
  for (size_t i = 0; i < std::size(refusals); ++i) EXPECT_EQ(refusals[i], xnn_status_invalid_parameter) << "call " << i;
  EXPECT_EQ(xnn_define_static_reshape(g, 7, Dims(7).data(), x, y, 0), xnn_status_unsupported_parameter);
  EXPECT_STREQ(weft_last_error(), "there are more than 6 dimensions");
  ASSERT_XNN(xnn_define_add2(g, 2, 2, x, one, net.output(), 0xFFFF0000));
  // No node is left that writes it.
  ASSERT_XNN(net.run());
  EXPECT_TRUE(std::isnan(net.read(y)[0]));
}

TEST(XnnNodes, BadValuesAreRefused) {
  Network net;
  const size_t dims[] = {2, SIZE_MAX};
  const float scales[] = {1, 0};
  uint32_t id = 7;
  EXPECT_EQ(xnn_define_tensor_value(net.subgraph, xnn_datatype_fp32, 1, dims, nullptr, 100, 0, &id),
            xnn_status_invalid_parameter);
  EXPECT_EQ(xnn_define_tensor_value(net.subgraph, xnn_datatype_fp32, 2, dims, nullptr, 0, 0, &id),
            xnn_status_unsupported_parameter);
  EXPECT_EQ(xnn_define_tensor_value(net.subgraph, xnn_datatype_qint8, 1, dims, nullptr, 0, 0, &id),
            xnn_status_unsupported_parameter);
  EXPECT_EQ(id, 7U);
  EXPECT_XNN(xnn_validate_quantized_tensor(xnn_datatype_quint8, 255, 1, 1, dims));
  EXPECT_EQ(xnn_validate_quantized_tensor(xnn_datatype_qint8, 128, 1, 1, dims), xnn_status_invalid_parameter);
  EXPECT_EQ(xnn_validate_quantized_tensor(xnn_datatype_qint8, 0, INFINITY, 1, dims), xnn_status_invalid_parameter);
  EXPECT_EQ(xnn_validate_channelwise_quantized_tensor(xnn_datatype_qcint8, 0, scales, 1, 0, dims),
            xnn_status_invalid_parameter);
  EXPECT_EQ(xnn_validate_channelwise_quantized_tensor(xnn_datatype_qcint8, 0, scales, 1, 1, dims),
            xnn_status_invalid_parameter);
}

}  // namespace
}  // namespace weft::test
