// Operators with weights or windows.
#include <algorithm>

#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

weft_window sliding_window(const Options& options) {
  if (options.padding != Padding::SAME && options.padding != Padding::VALID) refuse("its padding is unknown");
  weft_window window{.padding = options.padding == Padding::SAME ? WEFT_PADDING_SAME : WEFT_PADDING_EXPLICIT};
  for (size_t i = 0; i < 2; ++i) {
    window.stride[i] = positive(options.stride[i], "stride");
    window.dilation[i] = positive(options.dilation[i], "dilation");
  }
  return window;
}

weft_window pooling_window(const Options& options) {
  weft_window window = sliding_window(options);
  for (size_t i = 0; i < 2; ++i) window.size[i] = positive(options.window[i], "window's size");
  return window;
}

// Old converters stored signed weights under the type UINT8 for float inputs; nothing in a file tells them apart.
void check_filter_type(const Site& site, size_t x) {
  if (site.input_tensor(x).type == Type::FLOAT32 && site.input_tensor(1).type == Type::UINT8) {
    refuse("a float input cannot meet a filter of type UINT8");
  }
}

void map_convolution(Site& site) {
  check_filter_type(site, 0);
  const weft_id x = site.input(0), filter = site.wide_weights(1);
  const size_t channels = site.shape_of(x).dims[3], group_channels = site.shape_of(filter).dims[3];
  weft_node node{.op = site.op(), .window = sliding_window(site.options())};
  if (node.op == WEFT_OP_CONVOLUTION_2D && group_channels != 0) node.groups = channels / group_channels;
  site.finish(node, {x, filter, site.weights(2)});
}

// A file freezes the output's size for the input that it declares. Each cell that the real input has beyond that adds a
// stride, so that nothing is cropped. Returns no size where the window implies it.
weft_id size_following_input(Site& site, const weft_window& window, size_t x, weft_id filter, const Integers& frozen) {
  if (frozen.size() != 4) refuse("the output's shape must have 4 dimensions");
  const bool same = window.padding == WEFT_PADDING_SAME;
  Integers strides;
  Integers offsets;
  bool implied = true;
  for (size_t i = 0; i < 2; ++i) {
    const int64_t size = positive(frozen[1 + i], "output's size");
    const int64_t stride = window.stride[i];
    const int64_t overhang = same ? 0 : static_cast<int64_t>(site.shape_of(filter).dims[1 + i]) - stride;
    // What the forward convolution makes of that size, for a file that declares no input.
    const int64_t convolved = same ? (size + stride - 1) / stride : (size - overhang) / stride;
    const int64_t input = declared_size(site.input_tensor(x), 4, 1 + i).value_or(convolved);
    strides.push_back(stride);
    offsets.push_back(size - input * stride);
    implied = implied && offsets.back() == overhang;
  }
  if (implied) return WEFT_NO_ID;
  const weft_id dims = site.step({.op = WEFT_OP_SHAPE}, {site.input(x)}, WEFT_I64);
  const weft_id sides = site.step({.op = WEFT_OP_SLICE, .slice = {1, {1}, {3}}}, {dims});
  const weft_id spread = site.step({.op = WEFT_OP_MULTIPLY}, {sides, site.integer_vector(WEFT_I64, strides)});
  return site.step({.op = WEFT_OP_ADD}, {spread, site.integer_vector(WEFT_I64, offsets)});
}

void map_transposed_convolution(Site& site) {
  check_filter_type(site, 2);
  const weft_window window = sliding_window(site.options());
  const weft_id x = site.input(2), filter = site.wide_weights(1);
  const weft_id size = site.input_tensor(0).constant
                           ? size_following_input(site, window, 2, filter, site.integers(0, "output's shape"))
                           : site.step({.op = WEFT_OP_SLICE, .slice = {1, {1}, {3}}}, {site.input(0)});
  site.finish({.op = WEFT_OP_TRANSPOSED_CONVOLUTION_2D, .window = window}, {x, filter, site.weights(3), size});
}

void map_fully_connected(Site& site) {
  check_filter_type(site, 0);
  if (site.options().shuffled_weights) refuse("its weights are shuffled");
  if (site.options().has_quant_spec) refuse("its quant_spec asks for a rounding of the input that Weft does not have");
  weft_id x = site.input(0);
  const weft_id filter = site.weights(1);
  const size_t depth = site.shape_of(filter).dims[1];
  if (!site.options().keep_dims && (site.rank(0) != 2 || site.shape(0).dims[1] != depth)) {
    x = site.step({.op = WEFT_OP_RESHAPE, .dims = {2, {-1, static_cast<int64_t>(depth)}}}, {x});
  }
  weft_id bias = site.weights(2);
  if (bias != WEFT_NO_ID && site.shape_of(bias).rank != 1) {
    bias = site.step({.op = WEFT_OP_RESHAPE, .dims = {1, {-1}}}, {bias});
  }
  site.finish({.op = WEFT_OP_FULLY_CONNECTED}, {x, filter, bias});
}

void map_matrix_multiply(Site& site) {
  const Options& options = site.options();
  site.finish({.op = WEFT_OP_MATRIX_MULTIPLY, .transpose_a = options.transpose_a, .transpose_b = options.transpose_b},
              {site.input(0), site.wide_weights(1)});
}

void map_pooling(Site& site) {
  site.finish({.op = site.op(), .window = pooling_window(site.options())}, {site.input(0)});
}

void map_l2_pooling(Site& site) {
  const weft_id squares = site.step({.op = WEFT_OP_SQUARE}, {site.input(0)}, WEFT_F32);
  const weft_node average{.op = WEFT_OP_AVERAGE_POOLING_2D, .window = pooling_window(site.options())};
  site.finish({.op = WEFT_OP_SQRT}, {site.step(average, {squares})});
}

void map_resize(Site& site) {
  const Options& options = site.options();
  if (options.align_corners && options.half_pixel) refuse("it asks for both aligned corners and half-pixel centres");
  weft_node node{.op = site.op(), .resize = {.sampling = WEFT_SAMPLING_PLAIN}};
  if (options.align_corners) node.resize.sampling = WEFT_SAMPLING_ALIGN_CORNERS;
  if (options.half_pixel) node.resize.sampling = WEFT_SAMPLING_HALF_PIXEL;
  site.finish(node, {site.input(0), site.input(1)});
}

// MediaPipe stores LiteRT's parameter structs as they are: the padding (1 is SAME, 2 VALID), the horizontal and
// vertical stride, and for pooling the window's width and height.
Options mediapipe_options(const Site& site, size_t field_count) {
  const std::span<const uint8_t> bytes = site.source().custom_options;
  int32_t fields[5] = {};
  if (bytes.size() < field_count * sizeof(int32_t)) refuse("its options have only ", bytes.size(), " bytes");
  std::memcpy(fields, bytes.data(), field_count * sizeof(int32_t));
  if (fields[0] != 1 && fields[0] != 2) refuse("its options are not in MediaPipe's layout");
  return {.padding = fields[0] == 1 ? Padding::SAME : Padding::VALID,
          .window = {fields[4], fields[3]},
          .stride = {fields[2], fields[1]}};
}

void map_mediapipe_transposed_convolution(Site& site) {
  const weft_window window = sliding_window(mediapipe_options(site, 3));
  const weft_id x = site.input(0), filter = site.wide_weights(1);
  const Tensor& y = site.output_tensor();
  const bool frozen = declared_size(y, 4, 1) && declared_size(y, 4, 2);
  const weft_id size =
      frozen ? size_following_input(site, window, 0, filter, {y.dims.begin(), y.dims.end()}) : WEFT_NO_ID;
  site.finish({.op = WEFT_OP_TRANSPOSED_CONVOLUTION_2D, .window = window}, {x, filter, site.weights(2), size});
}

void map_argmax_pooling(Site& site) {
  const weft_id positions = site.intermediate({.type = WEFT_I32});
  site.add({.op = WEFT_OP_ARGMAX_POOLING_2D, .window = pooling_window(mediapipe_options(site, 5))}, {site.input(0)},
           {site.output(0), positions});
  site.write_positions(1, positions);
}

void map_unpooling(Site& site) {
  const Options options = mediapipe_options(site, 5);
  if (options.stride != options.window) refuse("its stride differs from its window");
  weft_window window = pooling_window(options);
  window.padding = WEFT_PADDING_EXPLICIT;  // With windows that tile, SAME pads nothing.
  site.finish({.op = WEFT_OP_UNPOOLING_2D, .window = window}, {site.input(0), site.read_positions(1)});
}

constexpr Rule kLayerRules[] = {
    {Builtin::CONV_2D, 8, map_convolution, WEFT_OP_CONVOLUTION_2D},
    {Builtin::DEPTHWISE_CONV_2D, 7, map_convolution, WEFT_OP_DEPTHWISE_CONVOLUTION_2D},
    {Builtin::TRANSPOSE_CONV, 5, map_transposed_convolution},
    {Builtin::FULLY_CONNECTED, 17, map_fully_connected},
    {Builtin::BATCH_MATMUL, 5, map_matrix_multiply},
    {Builtin::MAX_POOL_2D, 3, map_pooling, WEFT_OP_MAX_POOLING_2D},
    {Builtin::AVERAGE_POOL_2D, 3, map_pooling, WEFT_OP_AVERAGE_POOLING_2D},
    {Builtin::L2_POOL_2D, 1, map_l2_pooling},
    {Builtin::RESIZE_BILINEAR, 4, map_resize, WEFT_OP_RESIZE_BILINEAR_2D},
    {Builtin::RESIZE_NEAREST_NEIGHBOR, 4, map_resize, WEFT_OP_RESIZE_NEAREST_2D},
    {.code = Builtin::CUSTOM,
     .max_version = 1,
     .map = map_mediapipe_transposed_convolution,
     .custom_name = "Convolution2DTransposeBias"},
    {.code = Builtin::CUSTOM, .max_version = 1, .map = map_argmax_pooling, .custom_name = "MaxPoolingWithArgmax2D"},
    {.code = Builtin::CUSTOM, .max_version = 1, .map = map_unpooling, .custom_name = "MaxUnpooling2D"},
};

}  // namespace

std::span<const Rule> layer_rules() { return kLayerRules; }

}  // namespace weft::tflite
