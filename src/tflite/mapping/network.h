// A TFLite graph in neutral form. The file reader and the delegate each fill one in, and one mapping reads it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schema_generated.h"

namespace weft::tflite {

using schema::Activation;
using schema::Builtin;
using schema::Padding;
using schema::Type;

// In place of a tensor's or an operator's index.
constexpr int kAbsent = -1;

struct Scales {
  std::vector<float> values;  // One for the tensor, or one for each index of `axis`.
  std::vector<int64_t> zero_points;
  int32_t axis = 0;
  // In their place, tensors may hold a scale and a zero point for each block of elements.
  int scale_tensor = kAbsent, zero_point_tensor = kAbsent;
  std::vector<int32_t> block_shape;  // Aligned with the last axes. Before them a block's sides are 1.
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

// Obstacles that both sources know.
constexpr const char* kVariable = "is a variable";
constexpr const char* kForeignQuantization = "has an unsupported kind of quantisation";

struct Tensor {
  std::string name;
  Type type = Type::FLOAT32;
  std::vector<int32_t> dims;  // As the file declares them.
  uint32_t open_axes = 0;     // As bits: the dimensions that are only placeholders.
  bool constant = false;
  std::span<const uint8_t> data;  // Not yet checked against the shape, and perhaps not aligned.
  Scales scales;
  std::optional<SparseLayout> sparse;
  const char* obstacle = nullptr;  // Why it cannot be used.
  int folded_from = kAbsent;       // See mark_folded_constants().
};

// Bit i of a mask speaks of entry i of a strided slice.
struct SliceMasks {
  int32_t begin = 0, end = 0, ellipsis = 0, new_axis = 0, shrink = 0;
  bool end_is_offset = false;
};

// The parameters of all operators. Pairs are {vertical, horizontal}.
struct Options {
  Activation activation = Activation::NONE;
  Padding padding = Padding::SAME;
  std::array<int32_t, 2> window{}, stride{}, dilation{1, 1};
  int32_t axis = 0, batch_dims = 0, block_size = 0;
  std::vector<int32_t> dims;
  float alpha = 0, beta = 0;
  bool keep_dims = false, shuffled_weights = false, has_quant_spec = false, transpose_a = false, transpose_b = false;
  bool align_corners = false, half_pixel = false, symmetric = false, approximate = false;
  SliceMasks masks;
};

struct Operator {
  Builtin code = Builtin::CUSTOM;
  std::string custom_name;
  int version = 1;
  std::vector<int> inputs, outputs;  // Valid tensor indices or kAbsent.
  Options options;
  std::span<const uint8_t> custom_options;
};

// Each tensor has at most one writer, which comes before its readers.
struct Network {
  std::vector<Tensor> tensors;
  std::vector<Operator> operators;
  size_t stored_bytes = 0;  // Of the model, which bounds how far its constants may expand.
};

const char* type_name(Type type);
std::string operator_name(const Operator& op);

// The dimensions that a shape's signature marks with -1, as bits.
uint32_t open_axes_of(std::span<const int32_t> signature);

// The file's size for an axis, unless the tensor is declared with another rank or the size is a placeholder.
std::optional<int64_t> declared_size(const Tensor& tensor, size_t rank, size_t axis);

// Such as `tensor 3 ("name")`.
std::string tensor_label(const Network& network, int index);

// The name, cut so that it cannot crowd the cause out of a message.
std::string short_name(const Tensor& tensor);

// Marks the results of DENSIFY and DEQUANTIZE on constants. Their readers then go back to the stored constant, so they
// need not be in one subgraph with those operators.
void mark_folded_constants(Network& network);

bool is_folded(const Network& network, const Operator& op);

}  // namespace weft::tflite
