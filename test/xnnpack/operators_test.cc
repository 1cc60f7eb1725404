#include <algorithm>

#include "xnnpack/network.h"

namespace weft::test {
namespace {

TEST(XnnOperators, ArgmaxPoolingTakesStridesAndCountsColumnByColumn) {
  xnn_operator_t op = nullptr;
  ASSERT_XNN(xnn_create_argmax_pooling2d_nhwc_f32(0, 0, 0, 0, 2, 2, XNN_FLAG_TENSORFLOW_SAME_PADDING, &op));
  // A 2x3 image, with a gap after each pixel but the last.
  const Floats input{1, 99, 7, 99, 2, 99, 3, 99, 4, 99, 5};
  Floats output(4, -1);
  std::vector<uint32_t> indices(2);
  EXPECT_EQ(xnn_setup_argmax_pooling2d_nhwc_f32(op, input.data(), output.data(), indices.data()),
            xnn_status_invalid_state);
  size_t height = 0, width = 0;
  EXPECT_EQ(xnn_reshape_argmax_pooling2d_nhwc_f32(op, 1, 2, 3, 2, 1, 2, &height, &width, nullptr),
            xnn_status_invalid_parameter);
  EXPECT_XNN(xnn_reshape_argmax_pooling2d_nhwc_f32(op, 1, 2, 3, 1, 2, 3, &height, &width, nullptr));
  EXPECT_EQ((Dims{height, width}), (Dims{1, 2}));
  EXPECT_EQ(xnn_run_operator(op, nullptr), xnn_status_invalid_state);
  EXPECT_XNN(xnn_setup_argmax_pooling2d_nhwc_f32(op, input.data(), output.data(), indices.data()));
  for (int run = 0; run < 2; ++run) {
    EXPECT_XNN(xnn_run_operator(op, nullptr));
    EXPECT_EQ(output, (Floats{7, -1, -1, 5}));
    EXPECT_EQ(indices, (std::vector<uint32_t>{2, 1}));
  }
  EXPECT_XNN(xnn_reshape_argmax_pooling2d_nhwc_f32(op, 0, 2, 3, 1, 1, 1, nullptr, nullptr, nullptr));
  EXPECT_XNN(xnn_setup_argmax_pooling2d_nhwc_f32(op, nullptr, nullptr, nullptr));
  EXPECT_XNN(xnn_run_operator(op, nullptr));
  EXPECT_XNN(xnn_delete_operator(op));
}

TEST(XnnOperators, ArgmaxPoolingSettlesTiesColumnByColumnAsTheNodeDoes) {
  // Two 3x5 images of two channels, with few values and so many ties. Windows are 2x3, after padding of 1 at top and
  // left.
  Floats input(60);
  for (size_t i = 0; i < input.size(); ++i) input[i] = static_cast<float>(i * i / 7 % 3);
  Integers expected;
  for (int i = 0; i < 16; ++i) {
    float best = -1;
    expected.push_back(-1);
    for (int cell = 0; cell < 6; ++cell) {
      const int y = i / 4 % 2 * 2 + cell % 2 - 1, x = i / 2 % 2 * 3 + cell / 2 - 1;
      const float value = y < 0 || x < 0 ? -1 : input[((i / 8 * 3 + y) * 5 + x) * 2 + i % 2];
      if (value > best) expected.back() = cell;
      best = std::max(best, value);
    }
  }

  Network net;
  const uint32_t x = net.input({2, 3, 5, 2}, input), node_indices = net.output(xnn_datatype_int32);
  ASSERT_XNN(xnn_define_argmax_pooling_2d(net.subgraph, 1, 0, 0, 1, 2, 3, x, net.internal(), node_indices, 0));
  ASSERT_XNN(net.run());
  EXPECT_EQ(net.read<int32_t>(node_indices), expected);

  xnn_operator_t op = nullptr;
  Floats maxima(16);
  std::vector<uint32_t> indices(16);
  ASSERT_XNN(xnn_create_argmax_pooling2d_nhwc_f32(1, 0, 0, 1, 2, 3, 0, &op));
  EXPECT_XNN(xnn_reshape_argmax_pooling2d_nhwc_f32(op, 2, 3, 5, 2, 2, 2, nullptr, nullptr, nullptr));
  EXPECT_XNN(xnn_setup_argmax_pooling2d_nhwc_f32(op, input.data(), maxima.data(), indices.data()));
  EXPECT_XNN(xnn_run_operator(op, nullptr));
  EXPECT_EQ(Integers(indices.begin(), indices.end()), expected);
  EXPECT_XNN(xnn_delete_operator(op));
}

TEST(XnnOperators, DynamicFullyConnectedReadsItsKernelAtEachRun) {
  pthreadpool_t pool = pthreadpool_create(2);
  xnn_operator_t op = nullptr;
  ASSERT_XNN(xnn_create_dynamic_fully_connected_nc_f32(-INFINITY, 100, 0, &op));
  EXPECT_EQ(xnn_setup_argmax_pooling2d_nhwc_f32(op, nullptr, nullptr, nullptr), xnn_status_invalid_parameter);
  size_t bytes = 0;
  EXPECT_XNN(xnn_reshape_dynamic_fully_connected_nc_f32(op, 2, 2, 1, 3, 2, &bytes, nullptr));
  // One byte more, to put it out of alignment.
  const GuardedBuffer workspace(bytes + 1, Guard::kBefore);
  const Floats input{1, 2, NAN, 3, 4}, bias{50};
  Floats kernel{1, 10}, output(3, -1);
  const auto run = [&](const float* chosen_bias, pthreadpool_t threads) {
    EXPECT_XNN(xnn_setup_dynamic_fully_connected_nc_f32(op, workspace.data() + 1, input.data(), kernel.data(),
                                                        chosen_bias, output.data()));
    EXPECT_XNN(xnn_run_operator(op, threads));
    return output;
  };
  EXPECT_EQ(run(nullptr, nullptr), (Floats{21, -1, 43}));
  kernel[1] = 20;
  EXPECT_EQ(run(bias.data(), pool), (Floats{91, -1, 100}));
  EXPECT_XNN(xnn_delete_operator(op));
  pthreadpool_destroy(pool);
}

}  // namespace
}  // namespace weft::test
