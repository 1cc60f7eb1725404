// Operators with weights or windows.
#include <cstring>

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

// Weights that are stored in 16 bits go to their layer without being widened first.
Value stored_half(Value given) {
  const Value stored = stored_form(given);
  return stored && model::is_half(stored.type()) ? stored : given;
}

// An integer bias counts in steps of the input's scale times the filter's.
Value real_bias(Site& site, Value x, size_t i) {
  const Value bias = site.optional_input(i);
  std::vector<float> steps = site.input_tensor(1).scales.values;
  if (!bias || !model::is_index(bias.type()) || steps.empty() || !has_scale(x.encoding())) return site.real_input(i);
  for (float& step : steps) step *= x.encoding().quantization.scale;
  return to_reals(bias) * site.builder().constant(WEFT_F32, {1, {steps.size()}}, steps);
}

// Where Weft has no kernel for the codes, as for 16-bit activations, the layer computes with their real values.
void finish_layer(Site& site, weft_node node, Value x, size_t bias_index, Value size = {}) {
  const auto as_vector = [](Value bias) { return bias && bias.rank() != 1 ? reshape(bias, Integers{-1}) : bias; };
  const Value filter = model::is_float(x.type()) ? stored_half(site.weights_for_floats(1)) : site.input(1);
  const Value bias = as_vector(stored_half(site.optional_input(bias_index)));
  if (site.try_finish(node, {x, filter, bias, size})) return;
  site.finish(node, {to_reals(x), to_reals(filter), as_vector(real_bias(site, x, bias_index)), size});
}

void map_convolution(Site& site) {
  const Value x = site.input(0);
  weft_node node{.op = site.op(), .window = sliding_window(site.options())};
  const size_t group_channels = site.input(1).peek_shape().dims[3];
  if (node.op == WEFT_OP_CONVOLUTION_2D && group_channels != 0) node.groups = x.peek_shape().dims[3] / group_channels;
  finish_layer(site, node, x, 2);
}

// A file freezes the output's size for the input that it declares. Each cell that the real input has beyond that adds a
// stride, so that nothing is cropped. Returns no size where the window implies it.
Value size_following_input(Site& site, const weft_window& window, size_t x, const Integers& frozen) {
  if (frozen.size() != 4) invalid("the output's shape must have 4 dimensions");
  const bool same = window.padding == WEFT_PADDING_SAME;
  Integers strides;
  Integers offsets;
  bool implied = true;
  for (int64_t i = 0; i < 2; ++i) {
    const int64_t size = positive(frozen[1 + i], "output's size");
    const int64_t stride = window.stride[i];
    const int64_t overhang = same ? 0 : site.input(1).size(1 + i) - stride;
    // What the forward convolution makes of that size, for a file that declares no input.
    const int64_t convolved = same ? (size + stride - 1) / stride : (size - overhang) / stride;
    const int64_t input = declared_size(site.input_tensor(x), 4, 1 + i).value_or(convolved);
    strides.push_back(stride);
    offsets.push_back(size - input * stride);
    implied = implied && offsets.back() == overhang;
  }
  if (implied) return {};
  return sizes_of(site.input(x), 1, 3) * site.builder().integers(strides) + site.builder().integers(offsets);
}

void map_transposed_convolution(Site& site) {
  const weft_window window = sliding_window(site.options());
  const Value size = site.input(0).is_constant()
                         ? size_following_input(site, window, 2, site.integers(0, "output's shape"))
                         : slice(site.known(0), 0, 1, 3);
  finish_layer(site, {.op = WEFT_OP_TRANSPOSED_CONVOLUTION_2D, .window = window}, site.input(2), 3, size);
}

void map_fully_connected(Site& site) {
  if (site.options().shuffled_weights) refuse("its weights are shuffled");
  if (site.options().has_quant_spec) refuse("its quant_spec asks for a rounding of the input that Weft does not have");
  Value x = site.input(0);
  const auto depth = static_cast<size_t>(site.input(1).size(1));
  if (!site.options().keep_dims && (x.rank() != 2 || x.peek_shape().dims[1] != depth)) {
    x = reshape(x, Integers{-1, static_cast<int64_t>(depth)});
  }
  if (site.output_tensor().type == Type::INT32) refuse("it cannot give INT32");
  finish_layer(site, {.op = WEFT_OP_FULLY_CONNECTED}, x, 2);
}

void map_matrix_multiply(Site& site) {
  const Options& options = site.options();
  const weft_node node{
      .op = WEFT_OP_MATRIX_MULTIPLY, .transpose_a = options.transpose_a, .transpose_b = options.transpose_b};
  const auto bare_codes = [&](size_t i) { return site.builder().reinterpret(site.input(i), {WEFT_QI8, {.scale = 1}}); };
  // For a result of INT32, LiteRT multiplies the codes, whatever their scales and zero points.
  if (site.output_tensor().type == Type::INT32 && site.input_tensor(0).type == Type::INT8) {
    site.finish(node, {bare_codes(0), bare_codes(1)});
  } else {
    site.finish(node, {site.input(0), site.input(1)});
  }
}

// Integers without a scale are computed as floats, and a half is rounded away from zero.
void finish_on_pixels(Site& site, const weft_node& node, Value size = {}) {
  const Value x = site.input(0);
  if (model::is_float(x.type()) || has_scale(x.encoding())) {
    site.finish(node, {x, size});
    return;
  }
  const Value real = site.activate(site.builder().node(node, {to_reals(x), size}));
  site.set_output(0, unary(WEFT_OP_TRUNCATE, real + model::binary(WEFT_OP_COPY_SIGN, 0.5, real)));
}

void map_pooling(Site& site) { finish_on_pixels(site, {.op = site.op(), .window = pooling_window(site.options())}); }

void map_l2_pooling(Site& site) {
  const weft_node average{.op = WEFT_OP_AVERAGE_POOLING_2D, .window = pooling_window(site.options())};
  site.finish({.op = WEFT_OP_SQRT}, {site.builder().node(average, {unary(WEFT_OP_SQUARE, to_reals(site.input(0)))})});
}

void map_resize(Site& site) {
  const Options& options = site.options();
  if (options.align_corners && options.half_pixel) refuse("it asks for both aligned corners and half-pixel centres");
  weft_node node{.op = site.op(), .resize = {.sampling = WEFT_SAMPLING_PLAIN}};
  if (options.align_corners) node.resize.sampling = WEFT_SAMPLING_ALIGN_CORNERS;
  if (options.half_pixel) node.resize.sampling = WEFT_SAMPLING_HALF_PIXEL;
  if (node.op == WEFT_OP_RESIZE_NEAREST_2D) {
    site.finish(node, {site.input(0), site.known(1)});
  } else {
    finish_on_pixels(site, node, site.known(1));
  }
}

// MediaPipe stores LiteRT's parameter structs as they are: the padding (1 is SAME, 2 VALID), the horizontal and
// vertical stride, and for pooling the window's width and height.
Options mediapipe_options(const Site& site, size_t field_count) {
  const Bytes bytes = site.source().custom_options;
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
  const Tensor& y = site.output_tensor();
  const bool frozen = declared_size(y, 4, 1) && declared_size(y, 4, 2);
  const Value size = frozen ? size_following_input(site, window, 0, {y.dims.begin(), y.dims.end()}) : Value();
  finish_layer(site, {.op = WEFT_OP_TRANSPOSED_CONVOLUTION_2D, .window = window}, site.input(0), 2, size);
}

// MediaPipe declares the positions as floats.
void map_argmax_pooling(Site& site) {
  const weft_node node{.op = WEFT_OP_ARGMAX_POOLING_2D, .window = pooling_window(mediapipe_options(site, 5))};
  const Values results = site.builder().nodes(node, {site.input(0)}, {site.output_encoding(), WEFT_I32});
  site.set_output(0, results[0]);
  site.set_output(1, cast(results[1], site.output_encoding(1)));
}

// Goes back to the integers behind such floats, where they are at hand.
Value integer_positions(Value x) {
  const Builder::Step* step = x.builder().producer(x);
  if (step && step->node.op == WEFT_OP_CAST && step->inputs[0].type() == WEFT_I32) return step->inputs[0];
  return cast(x, WEFT_I32);
}

void map_unpooling(Site& site) {
  const Options options = mediapipe_options(site, 5);
  if (options.stride != options.window) refuse("its stride differs from its window");
  weft_window window = pooling_window(options);
  window.padding = WEFT_PADDING_EXPLICIT;  // With windows that tile, SAME pads nothing.
  site.finish({.op = WEFT_OP_UNPOOLING_2D, .window = window}, {site.input(0), integer_positions(site.input(1))});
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
