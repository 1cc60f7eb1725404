#include "model/allowance.h"

namespace weft::model {
namespace {

constexpr uint64_t kBytesAlwaysAllowed = uint64_t{64} << 20, kBytesPerFileByte = 100;
// A GiB of floats, or a second or two. A weight of 2 bits that goes through a dozen nodes is well within the rest.
constexpr double kElementsAlwaysAllowed = 1 << 28, kElementsPerFileByte = 256;
// So many take about as long as writing one element to memory does.
constexpr double kMultiplyAddsPerElement = 16;

double elements_of(const weft_shape& shape) {
  return shape.rank == WEFT_UNKNOWN_RANK ? 0 : static_cast<double>(element_count(shape));
}

double elements_of(std::span<const weft_shape> shapes) {
  double total = 0;
  for (const weft_shape& shape : shapes) total += elements_of(shape);
  return total;
}

// At least the number of terms that go into each element of the result, where that can be far above its inputs' sizes.
double terms_per_element(const weft_node& node, std::span<const weft_shape> inputs, const weft_shape& result) {
  if (elements_of(result) == 0 || result.rank == 0) return 0;
  const auto channels = static_cast<double>(result.dims[result.rank - 1]);
  switch (node.op) {
    case WEFT_OP_CONVOLUTION_2D:
    case WEFT_OP_DEPTHWISE_CONVOLUTION_2D:
    case WEFT_OP_TRANSPOSED_CONVOLUTION_2D:
    case WEFT_OP_FULLY_CONNECTED:
    case WEFT_OP_RNN:
    case WEFT_OP_GRU:
    case WEFT_OP_LSTM: return elements_of(inputs[1]) / channels;
    case WEFT_OP_MATRIX_MULTIPLY:
      return static_cast<double>(inputs[0].dims[inputs[0].rank - (node.transpose_a ? 2 : 1)]);
    case WEFT_OP_ATTENTION: return (elements_of(inputs[1]) + elements_of(inputs[2])) / channels;
    case WEFT_OP_MAX_POOLING_2D:
    case WEFT_OP_AVERAGE_POOLING_2D:
    case WEFT_OP_ARGMAX_POOLING_2D: return static_cast<double>(node.window.size[0]) * node.window.size[1];
    case WEFT_OP_NON_MAX_SUPPRESSION: return elements_of(inputs[0]) * kMultiplyAddsPerElement;
    default: return 0;
  }
}

}  // namespace

Allowance Allowance::for_files(uint64_t file_bytes) {
  Allowance allowance;
  allowance.bytes_left_ = kBytesAlwaysAllowed + kBytesPerFileByte * file_bytes;
  allowance.elements_left_ = kElementsAlwaysAllowed + kElementsPerFileByte * static_cast<double>(file_bytes);
  return allowance;
}

void Allowance::take_bytes(uint64_t bytes) {
  if (bytes > bytes_left_) refuse("its constants would take far more memory than the model's size explains");
  bytes_left_ -= bytes;
}

void Allowance::take_folding(const weft_node& node, std::span<const weft_shape> inputs,
                             std::span<const weft_shape> outputs) {
  const double written = elements_of(outputs);
  const double read = moves_data(node.op) ? 0 : elements_of(inputs);
  const double terms = elements_of(outputs[0]) * terms_per_element(node, inputs, outputs[0]);
  const double cost = std::max(written, read) + terms / kMultiplyAddsPerElement;
  if (cost > elements_left_) {
    refuse("computing its constants would take far more memory or time than the model's size explains");
  }
  elements_left_ -= cost;
}

}  // namespace weft::model
