// Some formats have no quantised operators. They write a float one between conversions from and to codes, and mean the
// integer operator, which gives the same codes but for the last rounding.
#include <algorithm>
#include <cmath>

#include "subgraph/kinds/elementwise.h"
#include "subgraph/kinds/weighted.h"
#include "subgraph/simplify/movement.h"
#include "subgraph/simplify/rules.h"

namespace weft {
namespace {

// The codes that `id` is the real value of, if it is.
ValueId codes_of(const Rewriter& rewriter, ValueId id) {
  const Node* node = rewriter.value(id).constant ? rewriter.constant_producer(id) : rewriter.producer(id);
  const bool converts = node && node->params.op == WEFT_OP_CONVERT && !node->params.bounds.enabled;
  if (!converts || rewriter.value(id).type != WEFT_F32) return kNoValue;
  return is_quantized(rewriter.value(node->inputs[0]).type) ? node->inputs[0] : kNoValue;
}

// Whether each output element is one of the first input's, so that it may as well be a code.
bool selects_elements(const Node& node) {
  switch (node.params.op) {
    case WEFT_OP_TRANSPOSE:
    case WEFT_OP_SLICE:
    case WEFT_OP_SPLIT:
    case WEFT_OP_DEPTH_TO_SPACE:
    case WEFT_OP_SPACE_TO_DEPTH:
    case WEFT_OP_CHANNEL_SHUFFLE: return true;
    default: return is_reshape(node);
  }
}

// The bias in units of the input's scale times the filter's. One that lies between those steps has no such form.
ValueId integer_bias(Rewriter& rewriter, ValueId bias, const Value& input, const Value& filter) {
  const size_t count = rewriter.shape(bias).elements();
  const auto* reals =
      rewriter.value(bias).type == WEFT_F32 ? static_cast<const float*>(rewriter.contents(bias)) : nullptr;
  const auto& scales = filter.quantization.scales;
  if (!reals || count == 0 || (scales && scales->size() != count)) return kNoValue;
  // The file's own product of the scales, and the bias made with it, have each been rounded.
  constexpr double kRoundings = 0x1p-22;
  std::vector<int32_t> steps(count);
  for (size_t i = 0; i < count; ++i) {
    const double step = double{input.quantization.scale} * (scales ? (*scales)[i] : filter.quantization.scale);
    const double exact = reals[i] / step;
    const double nearest = std::nearbyint(exact);
    if (!(std::abs(nearest) <= INT32_MAX && std::abs(exact - nearest) <= std::abs(exact) * kRoundings)) return kNoValue;
    steps[i] = static_cast<int32_t>(nearest);
  }
  return rewriter.add_constant({WEFT_I32, {count}}, steps.data());
}

// How many of a node's first inputs are real values that it can take as codes, and 0 if it has no integer form.
size_t real_inputs(const Node& node) {
  if (is_weighted(node)) return 2;
  if (node.kind == &kUnaryKind || node.kind == &kBinaryKind) return node.inputs.size();
  switch (node.params.op) {
    case WEFT_OP_CONCATENATE: return node.inputs.size();
    case WEFT_OP_MAX_POOLING_2D:
    case WEFT_OP_AVERAGE_POOLING_2D:
    case WEFT_OP_RESIZE_BILINEAR_2D:
    case WEFT_OP_RESIZE_NEAREST_2D:
    case WEFT_OP_PAD:
    case WEFT_OP_GATHER:
    case WEFT_OP_REDUCE_MEAN:
    case WEFT_OP_REDUCE_SUM:
    case WEFT_OP_SOFTMAX: return 1;
    default: return 0;
  }
}

void run_on_codes(Rewriter& rewriter, const Node& quantize, const Node& operation) {
  Node integer = operation;
  const size_t count = real_inputs(operation);
  for (size_t i = 0; i < count; ++i) {
    integer.inputs[i] = codes_of(rewriter, operation.inputs[i]);
    if (integer.inputs[i] == kNoValue) return;
  }
  if (count == 0 || !is_quantized8(rewriter.value(integer.inputs[0]).type)) return;
  if (is_weighted(operation) && rewriter.view(operation).has_input(kBiasInput)) {
    ValueId& bias = integer.inputs[kBiasInput];
    bias = integer_bias(rewriter, bias, rewriter.value(integer.inputs[0]), rewriter.value(integer.inputs[1]));
    if (bias == kNoValue) return;
  }
  integer.outputs = quantize.outputs;
  rewriter.replace(rewriter.add(std::move(integer)).outputs[0]);
}

}  // namespace

void sink_dequantize(Rewriter& rewriter, const Node& movement) {
  const ValueId codes = selects_elements(movement) ? codes_of(rewriter, movement.inputs[0]) : kNoValue;
  if (codes == kNoValue) return;
  Node moved = movement;
  moved.inputs[0] = codes;
  std::vector<ValueId> results = rewriter.add(std::move(moved), rewriter.value(codes)).outputs;
  for (ValueId& id : results) id = rewriter.add({.op = WEFT_OP_CONVERT}, {id}, TensorInfo{});
  rewriter.replace(results);
}

void compute_on_codes(Rewriter& rewriter, const Node& quantize) {
  if (quantize.params.op != WEFT_OP_CONVERT || quantize.params.bounds.enabled) return;
  const NodeView node = rewriter.view(quantize);
  if (node.input(0).type != WEFT_F32 || !is_quantized8(node.output().type) || node.output().constant) return;
  if (const ValueId codes = codes_of(rewriter, quantize.inputs[0]); codes != kNoValue) {
    const bool alike = same_encoding(rewriter.value(codes), node.output());
    rewriter.replace(alike ? codes : rewriter.add(quantize.params, {codes}, node.output()));
    return;
  }
  const Node* operation = rewriter.sole_producer(quantize.inputs[0]);
  if (!operation || operation->outputs.size() != 1) return;
  if (!selects_elements(*operation)) return run_on_codes(rewriter, quantize, *operation);
  // Quantising first brings the conversion next to the operation before, but a slice would leave it more to do.
  if (operation->params.op == WEFT_OP_SLICE) return;
  Node moved = *operation;
  moved.inputs[0] = rewriter.add(quantize.params, {operation->inputs[0]}, node.output());
  rewriter.replace(rewriter.add(std::move(moved), node.output()).outputs[0]);
}

}  // namespace weft
