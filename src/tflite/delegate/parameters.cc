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

struct VolumeParameters {
  int padding, stride_width, stride_height, stride_depth, dilation_width, dilation_height, dilation_depth, activation;
};
struct SvdfParameters {
  int rank, activation;
};
struct SequenceRnnParameters {
  bool time_major;
  int activation;
};
struct BidirectionalRnnParameters {
  bool time_major;
  int activation;
  bool merge_outputs;
};
struct CellParameters {
  int activation;
  float cell_clip, projection_clip;
};
struct LstmParameters {
  CellParameters cell;
  int kernel;
};
struct SequenceLstmParameters {
  CellParameters cell;
  bool time_major, asymmetric_inputs, diagonal;
};
struct BidirectionalLstmParameters {
  CellParameters cell;
  bool merge_outputs, time_major;
};
struct ResponseNormParameters {
  int radius;
  float bias, alpha, beta;
};
struct FakeQuantParameters {
  float min, max;
  int bits;
  bool narrow_range;
};
struct BucketizeParameters {
  int count;
  const float* boundaries;
};
struct VariableParameters {
  const char *container, *name;
};
struct CompositeParameters {
  const char* name;
  int32_t graph, version;
  const uint8_t* attributes;
  size_t attribute_bytes;
};
struct CaseParameters {
  int32_t graphs[20];
  uint32_t count;
};

// The operators of StableHLO.
constexpr int kLongestList = 8;
struct CountedList {
  int64_t values[kLongestList];
  int count;
};
struct IndexingParameters {
  CountedList window_axes, collapsed_axes, indexed_axes;
  int64_t index_axis;
};
struct GatherParameters {
  IndexingParameters indexing;
  CountedList sizes;
};
struct ScatterParameters {
  bool sorted;
  IndexingParameters indexing;
  bool unique;
  int graph;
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

template <class Parameters>
Options describe_recurrence(const void* data) {
  const auto p = parameters_as<Parameters>(data);
  Options options;
  Recurrence& recurrence = options.recurrence;
  if constexpr (requires { p.cell; }) {
    options.activation = static_cast<Activation>(p.cell.activation);
    recurrence.cell_clip = p.cell.cell_clip;
    recurrence.projection_clip = p.cell.projection_clip;
  } else {
    options.activation = static_cast<Activation>(p.activation);
  }
  if constexpr (requires { p.rank; }) recurrence.rank = p.rank;
  if constexpr (requires { p.time_major; }) recurrence.time_major = p.time_major;
  if constexpr (requires { p.merge_outputs; }) recurrence.merge_outputs = p.merge_outputs;
  if constexpr (requires { p.kernel; }) recurrence.basic_kernel = p.kernel != 0;
  if constexpr (requires { p.diagonal; }) recurrence.diagonal = p.diagonal;
  return options;
}

Options describe_volume(const void* data) {
  const auto p = parameters_as<VolumeParameters>(data);
  return Options{.activation = static_cast<Activation>(p.activation),
                 .padding = static_cast<Padding>(p.padding - 1),
                 .stride = {p.stride_height, p.stride_width},
                 .dilation = {p.dilation_height, p.dilation_width},
                 .depth_stride = p.stride_depth,
                 .depth_dilation = p.dilation_depth};
}

Integers integers_of(const CountedList& list) {
  return {list.values, list.values + std::clamp(list.count, 0, kLongestList)};
}

std::vector<Integers> lists_of(const IndexingParameters& p) {
  return {integers_of(p.window_axes), integers_of(p.collapsed_axes), integers_of(p.indexed_axes), {p.index_axis}};
}

std::string string_of(const char* text) { return text ? text : ""; }

// None for a struct that is not known here.
std::optional<Options> describe_options(Builtin code, const void* data) {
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
    case Builtin::RNN:
    case Builtin::L2_NORMALIZATION: return Options{.activation = activation(0)};
    case Builtin::CONCATENATION: return Options{.activation = activation(1), .axis = integer(0)};
    case Builtin::PACK:
    case Builtin::UNPACK: return Options{.axis = integer(1)};
    case Builtin::ONE_HOT: return Options{.axis = integer(0)};
    case Builtin::GATHER: return Options{.axis = integer(0), .batch_dims = integer(1)};
    case Builtin::DEPTH_TO_SPACE:
    case Builtin::SPACE_TO_DEPTH: return Options{.block_size = integer(0)};
    case Builtin::LEAKY_RELU: return Options{.alpha = parameters_as<float>(data)};
    case Builtin::SOFTMAX: return Options{.beta = parameters_as<float>(data)};
    case Builtin::SUM:
    case Builtin::MEAN:
    case Builtin::REDUCE_PROD:
    case Builtin::REDUCE_MIN:
    case Builtin::REDUCE_MAX:
    case Builtin::REDUCE_ANY:
    case Builtin::REDUCE_ALL: return Options{.keep_dims = flag(0)};
    case Builtin::BATCH_MATMUL: return Options{.transpose_a = flag(0), .transpose_b = flag(1)};
    case Builtin::RESIZE_BILINEAR:
    case Builtin::RESIZE_NEAREST_NEIGHBOR: return Options{.align_corners = flag(0), .half_pixel = flag(1)};
    case Builtin::MIRROR_PAD: return Options{.symmetric = integer(0) == 2};
    case Builtin::GELU: return Options{.approximate = flag(0)};
    case Builtin::RESHAPE:
    case Builtin::SQUEEZE: {
      const auto list = parameters_as<ListParameters>(data);
      return Options{.dims = {list.values, list.values + std::clamp(list.count, 0, 8)}};
    }
    case Builtin::FULLY_CONNECTED: {
      const auto p = parameters_as<FullyConnectedParameters>(data);
      return Options{.activation = static_cast<Activation>(p.activation),
                     .keep_dims = p.keep_dims,
                     .shuffled_weights = p.weights_format != 0};
    }
    case Builtin::STRIDED_SLICE: return Options{.masks = parameters_as<SliceMasks>(data)};
    case Builtin::CONV_3D:
    case Builtin::CONV_3D_TRANSPOSE: return describe_volume(data);
    case Builtin::SVDF: return describe_recurrence<SvdfParameters>(data);
    case Builtin::UNIDIRECTIONAL_SEQUENCE_RNN: return describe_recurrence<SequenceRnnParameters>(data);
    case Builtin::BIDIRECTIONAL_SEQUENCE_RNN: return describe_recurrence<BidirectionalRnnParameters>(data);
    case Builtin::LSTM: return describe_recurrence<LstmParameters>(data);
    case Builtin::UNIDIRECTIONAL_SEQUENCE_LSTM: return describe_recurrence<SequenceLstmParameters>(data);
    case Builtin::BIDIRECTIONAL_SEQUENCE_LSTM: return describe_recurrence<BidirectionalLstmParameters>(data);
    case Builtin::CUMSUM: return Options{.exclusive = flag(0), .reverse = flag(1)};
    case Builtin::REVERSE_SEQUENCE: return Options{.axis = integer(0), .batch_axis = integer(1)};
    case Builtin::IF:
    case Builtin::WHILE: return Options{.graphs = {integer(0), integer(1)}};
    case Builtin::CALL_ONCE: return Options{.graphs = {integer(0)}};
    case Builtin::STABLEHLO_COMPOSITE: return Options{.graphs = {parameters_as<CompositeParameters>(data).graph}};
    case Builtin::LOCAL_RESPONSE_NORMALIZATION: {
      const auto p = parameters_as<ResponseNormParameters>(data);
      return Options{.radius = p.radius, .alpha = p.alpha, .beta = p.beta, .bias = p.bias};
    }
    case Builtin::FAKE_QUANT: {
      const auto p = parameters_as<FakeQuantParameters>(data);
      return Options{.bits = p.bits, .min = p.min, .max = p.max, .narrow_range = p.narrow_range};
    }
    case Builtin::BUCKETIZE: {
      const auto p = parameters_as<BucketizeParameters>(data);
      return Options{.boundaries = {p.boundaries, p.boundaries + std::max(p.count, 0)}};
    }
    case Builtin::VAR_HANDLE: {
      const auto p = parameters_as<VariableParameters>(data);
      return Options{.container = string_of(p.container), .variable_name = string_of(p.name)};
    }
    case Builtin::STABLEHLO_CASE: {
      const auto p = parameters_as<CaseParameters>(data);
      return Options{.graphs = {p.graphs, p.graphs + std::min<size_t>(p.count, std::size(p.graphs))}};
    }
    case Builtin::STABLEHLO_GATHER: {
      const auto p = parameters_as<GatherParameters>(data);
      Options options{.lists = lists_of(p.indexing)};
      options.lists.push_back(integers_of(p.sizes));
      return options;
    }
    case Builtin::STABLEHLO_SCATTER: {
      const auto p = parameters_as<ScatterParameters>(data);
      return Options{.lists = lists_of(p.indexing), .graphs = {p.graph}};
    }
    case Builtin::RANDOM_UNIFORM:
    case Builtin::RANDOM_STANDARD_NORMAL: return Options{.seeds = {integer(0), integer(1)}};
    case Builtin::EMBEDDING_LOOKUP_SPARSE: return Options{.combiner = static_cast<Combiner>(integer(0))};
    // The parameters of these only repeat what their operands tell, or change no result.
    case Builtin::ARG_MAX:
    case Builtin::ARG_MIN:
    case Builtin::CAST:
    case Builtin::SHAPE:
    case Builtin::SPARSE_TO_DENSE:
    case Builtin::SPLIT:
    case Builtin::SPLIT_V:
    case Builtin::UNIQUE: return Options{};
    default: return std::nullopt;
  }
}

// The host does not count these lists. Each has one entry for each axis of the first input, and the margins have two.
struct PadParameters {
  int64_t before[kLongestList], after[kLongestList], between[kLongestList];
};
struct ReduceWindowParameters {
  int64_t sizes[kLongestList], strides[kLongestList], input_dilations[kLongestList], window_dilations[kLongestList];
  int64_t margins[2 * kLongestList];
  int graph;
};

Options describe_by_rank(Builtin code, const void* data, size_t rank) {
  const auto first = [](const int64_t* values, size_t count) { return Integers(values, values + count); };
  if (code == Builtin::STABLEHLO_PAD) {
    const auto p = parameters_as<PadParameters>(data);
    return {.lists = {first(p.before, rank), first(p.after, rank), first(p.between, rank)}};
  }
  const auto p = parameters_as<ReduceWindowParameters>(data);
  return {.lists = {first(p.sizes, rank), first(p.strides, rank), first(p.input_dilations, rank),
                    first(p.window_dilations, rank), first(p.margins, 2 * rank)},
          .graphs = {p.graph}};
}

}  // namespace

bool describe_parameters(const void* data, size_t rank, Operator& op) {
  if (!data) return true;
  if (op.code == Builtin::STABLEHLO_COMPOSITE) {
    const auto p = parameters_as<CompositeParameters>(data);
    op.custom_name = string_of(p.name);
    op.custom_options = {p.attributes, p.attribute_bytes};
  }
  const bool by_rank = op.code == Builtin::STABLEHLO_PAD || op.code == Builtin::STABLEHLO_REDUCE_WINDOW;
  const std::optional<Options> options =
      by_rank ? describe_by_rank(op.code, data, std::min<size_t>(rank, kLongestList)) : describe_options(op.code, data);
  op.options = options.value_or(Options{});
  return options.has_value();
}

}  // namespace weft::tflite
