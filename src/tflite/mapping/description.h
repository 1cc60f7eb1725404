// A TFLite model as plain data. The file reader and the delegate each fill one in, and network.h gives it its meaning.
#pragma once

#include <array>
#include <optional>

#include "model/types.h"
#include "tflite/schema.h"

namespace weft::tflite {

using model::Bytes;
using model::damaged;
using model::Encoding;
using model::Integers;
using model::invalid;
using model::refuse;
using model::sentence;
using schema::Activation;
using schema::Builtin;
using schema::Padding;
using schema::Type;

// In place of a tensor's index.
constexpr int kAbsent = -1;

struct Scales {
  std::vector<float> values;  // One for the tensor, or one for each index of `axis`.
  std::vector<int64_t> zero_points;
  int32_t axis = 0;
  // In their place, tensors may hold a scale and a zero point for each block of elements.
  int scale_tensor = kAbsent, zero_point_tensor = kAbsent;
  std::vector<int32_t> block_shape;  // Aligned with the last axes. Before them a block's sides are 1.

  bool any() const { return !values.empty() || scale_tensor != kAbsent; }
  bool several() const { return values.size() > 1 || scale_tensor != kAbsent; }
};

// The stored values are the leaves of a tree, with a level for each axis and then for each axis of a block.
struct SparseLayout {
  struct Level {
    bool dense = true;
    int32_t dense_size = 0;
    std::vector<int32_t> segments, indices;  // Compressed sparse rows.
  };
  std::vector<int32_t> order;       // The axis of each level. Those from the rank on are axes of the block.
  std::vector<int32_t> block_axes;  // The tensor's axis that each axis of the block divides.
  std::vector<Level> levels;
};

// An obstacle that both sources know.
constexpr const char* kForeignQuantization = "has an unsupported kind of quantisation";

struct Tensor {
  std::string name;
  Type type = Type::FLOAT32;
  std::vector<int32_t> dims;  // As the file declares them.
  uint32_t open_axes = 0;     // As bits: the dimensions that are only placeholders.
  bool open_rank = false;
  bool constant = false;
  bool variable = false;  // The state of a recurrent operator.
  Bytes data;             // Not yet checked against the shape, and perhaps not aligned.
  uint64_t key = 0;       // Names `data` within the model, and is the same whenever it is opened. 0 means none.
  Scales scales;
  std::optional<SparseLayout> sparse;
  const char* obstacle = nullptr;  // Why it cannot be used.
};

// Bit i of a mask speaks of entry i of a strided slice.
struct SliceMasks {
  int32_t begin = 0, end = 0, ellipsis = 0, new_axis = 0, shrink = 0;
  bool end_is_offset = false;
};

struct Recurrence {
  float cell_clip = 0, projection_clip = 0;
  int32_t rank = 0;  // Of an SVDF.
  bool time_major = false, merge_outputs = false;
  bool basic_kernel = false;  // An LSTM with one filter for all gates, and its state as inputs and outputs.
  bool diagonal = false;      // The recurrent filters are vectors.
};

// What the weighted sum of a sparse lookup is divided by.
enum class Combiner { kNothing, kSumOfWeights, kLengthOfWeights };

// The parameters of all operators. Pairs are {vertical, horizontal}.
struct Options {
  Activation activation = Activation::NONE;
  Padding padding = Padding::SAME;
  std::array<int32_t, 2> window{}, stride{}, dilation{1, 1};
  int32_t depth_stride = 0, depth_dilation = 1;
  int32_t axis = 0, batch_dims = 0, batch_axis = 0, block_size = 0, radius = 0, bits = 0;
  std::vector<int32_t> dims;
  float alpha = 0, beta = 0, bias = 0, min = 0, max = 0;
  bool keep_dims = false, shuffled_weights = false, has_quant_spec = false, transpose_a = false, transpose_b = false;
  bool align_corners = false, half_pixel = false, symmetric = false, approximate = false;
  bool exclusive = false, reverse = false, narrow_range = false;
  SliceMasks masks;
  Recurrence recurrence;
  Combiner combiner = Combiner::kNothing;
  std::array<int32_t, 2> seeds{};  // LiteRT drops the high half of each.
  std::vector<float> boundaries;
  std::vector<Integers> lists;  // Of a StableHLO operator, in the order of its table.
  // IF: then and else. WHILE: condition and body. STABLEHLO_CASE: its branches. Other calls: one. Not yet checked.
  std::vector<int32_t> graphs;
  std::string container, variable_name;  // Together they name a resource variable.
};

struct Operator {
  Builtin code = Builtin::CUSTOM;
  std::string custom_name;  // Of a custom operator or a composite.
  int version = 1;
  std::vector<int> inputs, outputs;  // Valid tensor indices or kAbsent.
  std::vector<int> intermediates;    // Tensors that only carry the scales of an integer LSTM's inner steps.
  Options options;
  Bytes custom_options;  // For a composite, its attributes.
};

// Each tensor has at most one writer, which comes before its readers.
struct Graph {
  std::vector<Tensor> tensors;
  std::vector<Operator> operators;
  std::vector<int> inputs, outputs;
};

// The names stand for the graph's inputs and outputs, in their order. Where one is empty or missing, the tensor's
// serves.
struct Signature {
  std::string name;
  size_t graph = 0;
  std::vector<std::string> inputs, outputs;
};

// What the constants' bytes and the translated nodes can count on.
enum class Use {
  kModel,     // The bytes outlast every runtime, and operators are translated again whenever a pin fails.
  kSubgraph,  // One subgraph must serve every shape, and its runtimes outlast the bytes.
};

struct Description {
  std::vector<Graph> graphs;
  std::vector<Signature> signatures;
  Use use = Use::kModel;
};

// Whether a failure only says that Weft does not take something, so that another way may be tried.
inline bool is_refusal(const model::Error& error) {
  return error.status == WEFT_UNSUPPORTED || error.status == WEFT_INVALID_ARGUMENT;
}

const char* type_name(Type type);
std::string operator_name(const Operator& op);

// Such as `tensor 3 ("name")`.
std::string tensor_label(const Graph& graph, int index);

// Refuses a rank that is too high or a negative dimension.
weft_shape declared_shape(const Tensor& tensor);

// The dimensions that a shape's signature marks with -1, as bits.
uint32_t open_axes_of(std::span<const int32_t> signature);

// The file's size for an axis, unless the tensor is declared with another rank or the size is a placeholder.
std::optional<int64_t> declared_size(const Tensor& tensor, size_t rank, size_t axis);

// How Weft holds a tensor that is not constant; none if it cannot hold it as the file does. The two halves of a complex
// number travel as one WEFT_I64, so that every node can move them.
std::optional<Encoding> encoding_of(const Tensor& tensor);

// Says why it has no encoding, as a sentence.
std::string explain_unusable(const Graph& graph, int index);

}  // namespace weft::tflite
