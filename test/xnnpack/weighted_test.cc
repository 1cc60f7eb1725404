// The nodes with weights, above all the ways of quantising them.
#include <utility>

#include "xnnpack/network.h"

namespace weft::test {
namespace {

using Bytes = std::vector<uint8_t>;

uint32_t fully_connected(Network& net, uint32_t x, uint32_t filter, uint32_t bias, uint32_t flags = 0) {
  const uint32_t y = net.output();
  EXPECT_XNN(xnn_define_fully_connected(net.subgraph, -INFINITY, INFINITY, x, filter, bias, y, flags));
  return y;
}

uint32_t matrix_product(Network& net, uint32_t a, uint32_t b, uint32_t flags = 0) {
  const uint32_t y = net.output();
  EXPECT_XNN(xnn_define_batch_matrix_multiply(net.subgraph, a, b, y, flags));
  return y;
}

// Rows [0.5, 1] and [6, -8].
uint32_t two_channel_filter(Network& net) {
  return net.channelwise({2, 2}, 0, xnn_datatype_qcint8, 0, {0.5F, 2}, net.kept(Codes{1, 2, 3, -4}));
}

// Rows are quantised on 127 steps, or on far more. The tests' rows are whole multiples of such a step.
constexpr float kFineSteps = 0.05F;

TEST(XnnWeighted, AConvertNodeQuantisesEachRowAndLeavesTheBias) {
  Network net;
  const uint32_t x = net.dynamically_quantized(net.input({3, 2}, {127, 10, 0, 0, -1.27F, -0.1F}));
  const uint32_t y = fully_connected(net, x, two_channel_filter(net), net.constant({2}, {1, 2}));
  net.expect(y, {3, 2}, {74.5F, 684, 1, 2, 0.265F, -4.82F}, kFineSteps);
}

TEST(XnnWeighted, WithoutAConvertNodeFloatsStayExactAndTheBiasIsScaled) {
  Network net;
  const uint32_t y =
      fully_connected(net, net.input({2}, {255, 10.4F}), two_channel_filter(net), net.constant({2}, {1, 2}));
  net.expect(y, {2}, {138.4F, 1450.8F}, 1e-3F);
}

TEST(XnnWeighted, AConvertNodeReadsItsInputWhenItRuns) {
  Network net;
  const uint32_t x = net.fed(net.value({2}, kInput | kOutput), Floats{127, 10});
  const uint32_t before = net.dynamically_quantized(x);
  ASSERT_XNN(xnn_define_negate(net.subgraph, x, x, 0));
  net.expect(fully_connected(net, before, two_channel_filter(net), kNone), {2}, {73.5F, 682}, kFineSteps);
}

TEST(XnnWeighted, APointwiseConvolutionQuantisesEachPixel) {
  Network net;
  const uint32_t x = net.dynamically_quantized(net.input({1, 1, 2, 2}, {1270, 0, 0.127F, 0.01F})), y = net.output();
  ASSERT_XNN(xnn_define_convolution_2d(net.subgraph, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 2, 2, -INFINITY, 1, x,
                                       two_channel_filter(net), kNone, y, 0));
  net.expect(y, {1, 1, 2, 2}, {1, 1, 0.0735F, 0.682F}, 1e-4F);
}

TEST(XnnWeighted, FourBitCodesAreSignedOrOffsetAndRowsArePadded) {
  // Both are the rows [1, -2, 3] and [-8, 7, 0].
  for (const auto& [zero_point, bytes] :
       {std::pair{0, Bytes{0xE1, 0x03, 0x78, 0x00}}, {8, Bytes{0x69, 0x0B, 0xF0, 0x08}}}) {
    Network net;
    const uint32_t filter = net.channelwise({2, 3}, 0, xnn_datatype_qcint4, 0, {1, 0.5F}, net.kept(bytes), zero_point);
    const uint32_t x = net.dynamically_quantized(net.input({1, 3}, {127, 10, 1}));
    net.expect(fully_connected(net, x, filter, kNone), {1, 2}, {110, -473}, kFineSteps);
  }
}

TEST(XnnWeighted, WithoutAConvertNodeFourBitCodesAreUnsigned) {
  for (const auto& [zero_point, expected] : {std::pair{0, Floats{142, 40}}, {8, Floats{54, -4}}}) {
    Network net;
    const uint32_t filter =
        net.channelwise({2, 2}, 0, xnn_datatype_qcint4, 0, {1, 0.5F}, net.kept(Bytes{0xE1, 0x78}), zero_point);
    net.expect(fully_connected(net, net.input({2}, {1, 10}), filter, net.constant({2}, {1, 2})), {2}, expected);
  }
}

TEST(XnnWeighted, AChannelwiseBiasMayBeDefinedWithOneScale) {
  Network net;
  const uint32_t x = net.fed(net.quantized({2}, kInput, xnn_datatype_qint8, {0, 1}), Codes{2, 1});
  const uint32_t bias = net.quantized({2}, 0, xnn_datatype_qcint32, {0, 1}, net.kept(Integers{2, 3}));
  const uint32_t y = net.quantized({}, kOutput, xnn_datatype_qint8, {0, 1});
  ASSERT_XNN(xnn_define_fully_connected(net.subgraph, -INFINITY, INFINITY, x, two_channel_filter(net), bias, y, 0));
  ASSERT_XNN(net.run());
  EXPECT_EQ(net.read<int8_t>(y), (Codes{3, 10}));
}

TEST(XnnWeighted, BlocksHaveScalesOfEitherHalfType) {
  using Halves = std::vector<uint16_t>;
  // 1 and 0.5.
  for (const auto& [type, scales] :
       {std::pair{xnn_datatype_bf16, Halves{0x3F80, 0x3F00}}, {xnn_datatype_fp16, Halves{0x3C00, 0x3800}}}) {
    Network net;
    uint32_t filter = kNone;
    ASSERT_XNN(xnn_define_blockwise_quantized_tensor_value_v2(net.subgraph, xnn_datatype_qbint4, 8, net.kept(scales), 2,
                                                              0, 32, Dims{1, 64}.data(), net.kept(Bytes(32, 0xAA)),
                                                              kNone, 0, type, &filter));
    const uint32_t x = net.dynamically_quantized(net.input({1, 64}, Floats(64, 1)));
    net.expect(fully_connected(net, x, filter, kNone), {1, 1}, {96}, 1e-3F);
  }
}

TEST(XnnWeighted, AQuantisedDepthwiseConvolutionScalesEachChannel) {
  Network net;
  const uint32_t x = net.fed(net.quantized({1, 1, 2, 1}, kInput, xnn_datatype_qint8, {-5, 1}), Codes{-4, -2});
  const uint32_t filter = net.channelwise({1, 1, 2, 2}, 0, xnn_datatype_qcint8, 3, {1, 2}, net.kept(Codes{1, 2, 3, 4}));
  const uint32_t bias = net.channelwise({2}, 0, xnn_datatype_qcint32, 0, {1, 2}, net.kept(Integers{2, 3}));
  const uint32_t y = net.quantized({}, kOutput, xnn_datatype_qint8, {1, 2});
  ASSERT_XNN(xnn_define_depthwise_convolution_2d(net.subgraph, 0, 0, 0, 0, 1, 2, 1, 1, 1, 1, 2, 1, -INFINITY, INFINITY,
                                                 x, filter, bias, y, 0));
  ASSERT_XNN(net.run());
  EXPECT_EQ(net.read<int8_t>(y), (Codes{7, 18}));
}

TEST(XnnWeighted, ADeconvolutionIsCroppedAndAdjusted) {
  Network net;
  const uint32_t x = net.input({1, 1, 2, 1}, {1, 10}), filter = net.constant({3}, {1, 2, 3}), y = net.output();
  ASSERT_XNN(xnn_define_deconvolution_2d(net.subgraph, 0, 0, 0, 1, 0, 1, 1, 3, 1, 2, 1, 1, 1, 1, 1, -INFINITY, INFINITY,
                                         x, filter, net.constant({1, 1}, {100}), y, 0));
  net.expect(y, {1, 1, 5, 1}, {102, 113, 120, 130, 100});
}

TEST(XnnWeighted, HalfFiltersServeFloatNodesDirectlyOrThroughAConvertNode) {
  for (const bool converted : {false, true}) {
    Network net;
    uint32_t filter = net.value({1, 1, 2, 1}, 0, xnn_datatype_fp16, net.kept(std::vector<uint16_t>{0x3C00, 0x4000}));
    if (converted) {
      const uint32_t halves = std::exchange(filter, net.internal());
      ASSERT_XNN(xnn_define_convert(net.subgraph, halves, filter, 0));
    }
    const uint32_t x = net.input({1, 1, 2, 1}, {3, 4}), y = net.output();
    ASSERT_XNN(xnn_define_convolution_2d(net.subgraph, 0, 0, 0, 0, 1, 2, 1, 1, 1, 1, 1, 1, 1, -INFINITY, INFINITY, x,
                                         filter, kNone, y, 0));
    net.expect(y, {1, 1, 1, 1}, {11});
  }
}

TEST(XnnWeighted, AFloatFilterMayBeAnInputAndTransposed) {
  Network net;
  const uint32_t x = net.input({1, 2}, {1, 10}), filter = net.input({2, 2}, {1, 2, 3, 4});
  net.expect(fully_connected(net, x, filter, net.input({2}, {100, 200}), XNN_FLAG_TRANSPOSE_WEIGHTS), {1, 2},
             {131, 242});
}

TEST(XnnWeighted, EachMatrixOfAChannelwiseBatchHasItsOwnScales) {
  for (const bool constant : {true, false}) {
    for (const bool quantizes : {true, false}) {
      SCOPED_TRACE(testing::Message() << "constant " << constant << ", quantises " << quantizes);
      Network net;
      const Codes codes{1, 2, 3, 4, 5, 6, 7, 8};
      const uint32_t b = net.channelwise({2, 2, 2}, constant ? 0 : kInput, xnn_datatype_qcint8, 2, {1, 2, 0.5F, 0.25F},
                                         constant ? net.kept(codes) : nullptr);
      if (!constant) net.fed(b, codes);
      const uint32_t a = net.input({1, 2}, {127, 1});
      net.expect(matrix_product(net, quantizes ? net.dynamically_quantized(a) : a, b), {2, 1, 2},
                 {130, 516, 321, 192.5F}, kFineSteps);
    }
  }
}

TEST(XnnWeighted, CodesConvertedToChannelwiseKeepTheirScale) {
  Network net;
  const uint32_t codes = net.fed(net.quantized({1, 2}, kInput, xnn_datatype_qint8, {0, 0.5F}), Codes{4, 6});
  const uint32_t b = net.channelwise({1, 2}, 0, xnn_datatype_qcint8, 1, {9, 9}, nullptr);
  ASSERT_XNN(xnn_define_convert(net.subgraph, codes, b, 0));
  net.expect(matrix_product(net, net.input({1, 2}, {1, 10}), b, XNN_FLAG_TRANSPOSE_B), {1, 1}, {32});
}

TEST(XnnWeighted, RopeTurnsEachHalfWithTheOther) {
  Network net;
  const uint32_t x = net.input({1, 1, 1, 4}, {1, 2, 3, 4}), table = net.constant({1, 4}, {0, 1, 1, 0}),
                 y = net.output();
  ASSERT_XNN(xnn_define_rope(net.subgraph, 1, x, table, y, 0));
  net.expect(y, {1, 1, 1, 4}, {-3, 2, 1, 4});
}

// The rows [0, 1, -2, -1] and [1, 1, 0, -2].
const Bytes kTwoBitRows{0b11'10'01'00, 0b10'00'01'01};

TEST(XnnWeighted, TwoBitCodesAreSigned) {
  Network net;
  const uint32_t filter = net.channelwise({2, 4}, 0, xnn_datatype_qcint2, 0, {1, 0.5F}, net.kept(kTwoBitRows));
  const uint32_t x = net.dynamically_quantized(net.input({4}, {127, 20, 3, 1}));
  const uint32_t codes = net.fed(net.quantized({4}, kInput, xnn_datatype_qint8, {1, 1}), Codes{5, 9, 2, 3});
  const uint32_t sums = net.quantized({}, kOutput, xnn_datatype_qint8, {0, 1});
  ASSERT_XNN(xnn_define_fully_connected(net.subgraph, -INFINITY, INFINITY, codes, filter, kNone, sums, 0));
  net.expect(fully_connected(net, x, filter, net.constant({2}, {1, 2})), {2}, {14, 74.5F}, kFineSteps);
  EXPECT_EQ(net.read<int8_t>(sums), (Codes{4, 4}));
}

TEST(XnnWeighted, TwoBitCodesMayHaveFractionalZeroPoints) {
  Network net;
  uint32_t filter = kNone;
  ASSERT_XNN(xnn_define_channelwise_quantized_tensor_value_v3(
      net.subgraph, xnn_datatype_qcint2, 0, net.kept(Floats{1, 0.5F}), 2, 0, Dims{2, 4}.data(), net.kept(kTwoBitRows),
      kNone, 0, &filter, net.kept(Floats{-0.5F, -1.25F})));
  const uint32_t x = net.dynamically_quantized(net.input({2, 4}, {127, 20, 3, 1, 0, 0, 0, 0})), y = net.output();
  EXPECT_EQ(xnn_define_batch_matrix_multiply(net.subgraph, x, filter, y, XNN_FLAG_TRANSPOSE_B),
            xnn_status_invalid_parameter);
  ASSERT_XNN(xnn_define_fully_connected(net.subgraph, 1.5F, INFINITY, x, filter, net.constant({2}, {1, 2}), y, 0));
  net.expect(y, {2, 2}, {89.5F, 168.875F, 1.5F, 2}, kFineSteps);
}

TEST(XnnWeighted, PrePackedActivationsAreRefusedAtCreate) {
  Network net;
  fully_connected(net, net.value({4}, kInput, xnn_datatype_pfp32), net.constant({1, 4}, {1, 2, 3, 4}), kNone);
  EXPECT_EQ(net.create(), xnn_status_unsupported_hardware);
  EXPECT_STREQ(weft_last_error(), "Weft has no pre-packed datatypes");
}

TEST(XnnWeighted, ASignedFilterWithAZeroPointIsRefused) {
  Network net;
  const uint32_t x = net.quantized({1}, kInput | kOutput, xnn_datatype_qint8, {0, 1});
  const uint32_t filter = net.quantized({1, 1}, 0, xnn_datatype_qint8, {1, 1}, net.kept(Codes{1}));
  EXPECT_EQ(xnn_define_fully_connected(net.subgraph, 0, 1, x, filter, kNone, x, 0), xnn_status_invalid_parameter);
}

TEST(XnnWeighted, AFilterOfTheWrongSizeIsRefused) {
  Network net;
  const uint32_t x = net.value({1, 3, 3, 1}, kInput), filter = net.constant({1, 2, 2, 1}, {1, 2, 3, 4});
  EXPECT_EQ(xnn_define_convolution_2d(net.subgraph, 0, 0, 0, 0, 3, 3, 1, 1, 1, 1, 1, 1, 1, 0, 1, x, filter, kNone,
                                      net.output(), 0),
            xnn_status_invalid_parameter);
}

}  // namespace
}  // namespace weft::test
