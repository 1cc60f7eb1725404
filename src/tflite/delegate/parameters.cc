// From the host's parameter structs to the neutral options. Each struct is declared up to the last field that is read.
#include <algorithm>
#include <cstring>

#include "tflite/delegate/describe.h"

namespace weft::tflite {
namespace {

struct WindowParameters {
  int padding;  // 1 is SAME, 2 VALID.
  int stride_width, stride_height;
};
struct ConvolutionParameters {
  WindowParameters window;
  int activation, dilation_width, dilation_height;
};
struct DepthwiseParameters {
  WindowParameters window;
  int multiplier, activation, dilation_width, dilation_height;
};
struct TransposedConvolutionParameters {
  WindowParameters window;
  int activation;
};
struct PoolingParameters {
  WindowParameters window;
  int width, height, activation;
};
struct FullyConnectedParameters {
  int activation, weights_format;
  bool keep_dims;
};
struct ListParameters {
  int32_t values[8];
  int count;
};

// The neutral struct has the host's layout.
static_assert(sizeof(SliceMasks) == 24 && offsetof(SliceMasks, end_is_offset) == 20);

template <class T>
T parameters_as(const void* data) {
  T parameters;
  std::memcpy(&parameters, data, sizeof parameters);
  return parameters;
}

template <class Parameters>
Options describe_window(const void* data) {
  const auto p = parameters_as<Parameters>(data);
  Options options{.activation = static_cast<Activation>(p.activation),
                  .padding = static_cast<Padding>(p.window.padding - 1),
                  .stride = {p.window.stride_height, p.window.stride_width}};
  if constexpr (requires { p.dilation_height; }) options.dilation = {p.dilation_height, p.dilation_width};
  if constexpr (requires { p.height; }) options.window = {p.height, p.width};
  return options;
}

}  // namespace

bool has_known_parameters(Builtin code) {
  constexpr Builtin kUnknown[] = {Builtin::BUCKETIZE,
                                  Builtin::CUMSUM,
                                  Builtin::FAKE_QUANT,
                                  Builtin::UNIQUE,
                                  Builtin::LOCAL_RESPONSE_NORMALIZATION,
                                  Builtin::REVERSE_SEQUENCE,
                                  Builtin::VAR_HANDLE};
  return std::ranges::count(kUnknown, code) == 0;
}

Options describe_options(Builtin code, const void* data) {
  if (!data) return {};
  const auto integer = [&](size_t i) { return parameters_as<int>(static_cast<const int*>(data) + i); };
  const auto flag = [&](size_t i) { return static_cast<const bool*>(data)[i]; };
  const auto activation = [&](size_t i) { return static_cast<Activation>(integer(i)); };
  switch (code) {
    case Builtin::CONV_2D: return describe_window<ConvolutionParameters>(data);
    case Builtin::DEPTHWISE_CONV_2D: return describe_window<DepthwiseParameters>(data);
    case Builtin::TRANSPOSE_CONV: return describe_window<TransposedConvolutionParameters>(data);
    case Builtin::AVERAGE_POOL_2D:
    case Builtin::MAX_POOL_2D:
    case Builtin::L2_POOL_2D: return describe_window<PoolingParameters>(data);
    case Builtin::ADD:
    case Builtin::SUB:
    case Builtin::MUL:
    case Builtin::DIV:
    case Builtin::L2_NORMALIZATION: return {.activation = activation(0)};
    case Builtin::CONCATENATION: return {.activation = activation(1), .axis = integer(0)};
    case Builtin::PACK:
    case Builtin::UNPACK: return {.axis = integer(1)};
    case Builtin::ONE_HOT: return {.axis = integer(0)};
    case Builtin::GATHER: return {.axis = integer(0), .batch_dims = integer(1)};
    case Builtin::DEPTH_TO_SPACE:
    case Builtin::SPACE_TO_DEPTH: return {.block_size = integer(0)};
    case Builtin::LEAKY_RELU: return {.alpha = parameters_as<float>(data)};
    case Builtin::SOFTMAX: return {.beta = parameters_as<float>(data)};
    case Builtin::SUM:
    case Builtin::MEAN:
    case Builtin::REDUCE_PROD:
    case Builtin::REDUCE_MIN:
    case Builtin::REDUCE_MAX:
    case Builtin::REDUCE_ANY:
    case Builtin::REDUCE_ALL: return {.keep_dims = flag(0)};
    case Builtin::BATCH_MATMUL: return {.transpose_a = flag(0), .transpose_b = flag(1)};
    case Builtin::RESIZE_BILINEAR:
    case Builtin::RESIZE_NEAREST_NEIGHBOR: return {.align_corners = flag(0), .half_pixel = flag(1)};
    case Builtin::MIRROR_PAD: return {.symmetric = integer(0) == 2};
    case Builtin::GELU: return {.approximate = flag(0)};
    case Builtin::RESHAPE:
    case Builtin::SQUEEZE: {
      const auto list = parameters_as<ListParameters>(data);
      return {.dims = {list.values, list.values + std::clamp(list.count, 0, 8)}};
    }
    case Builtin::FULLY_CONNECTED: {
      const auto p = parameters_as<FullyConnectedParameters>(data);
      return {.activation = static_cast<Activation>(p.activation),
              .keep_dims = p.keep_dims,
              .shuffled_weights = p.weights_format != 0};
    }
    case Builtin::STRIDED_SLICE: return {.masks = parameters_as<SliceMasks>(data)};
    default: return {};
  }
}

}  // namespace weft::tflite
