// The step-by-step part of RNN, GRU and LSTM layers.
#include "operators/sequence/recurrent.h"

#include "subgraph/graph/lowering.h"
#include "subgraph/kinds/elementwise.h"

namespace weft {
namespace {

Status check_recurrent_counts(const NodeView& node) {
  const weft_op op = node.params.op;
  const size_t outputs = op == WEFT_OP_LSTM ? 3 : 2;
  if (node.output_count() != outputs) return invalid("it has ", node.output_count(), " outputs, but takes ", outputs);
  if (op == WEFT_OP_LSTM && !node.has_input(kExtraInput)) return invalid("the cell cannot be left out");
  const bool takes_extra = op == WEFT_OP_LSTM || (op == WEFT_OP_GRU && !node.params.reset_first);
  if (node.has_input(kExtraInput) && !takes_extra) return invalid("it takes no extra input");
  return op == WEFT_OP_GRU && node.params.bounds.enabled ? invalid("it takes no bounds") : Status{};
}

Status check_recurrent(const NodeView& node) {
  WEFT_TRY(check_recurrent_counts(node));
  const auto holds_reals = [](const Value& value) { return is_float(value.type) || is_quantized(value.type); };
  for (size_t i = 0; i < kLengthsInput; ++i) {
    if (node.has_input(i) && !holds_reals(node.input(i))) {
      return unsupported("input ", i, " cannot be ", node.input(i).type);
    }
  }
  for (size_t i = 0; i < node.output_count(); ++i) {
    if (!holds_reals(node.output(i))) return unsupported("output ", i, " cannot be ", node.output(i).type);
  }
  if (!node.has_input(kLengthsInput) || node.input(kLengthsInput).type == WEFT_I32) return {};
  return invalid("the lengths are ", node.input(kLengthsInput).type, ", but must be i32");
}

Status infer_recurrent(const NodeView& node, std::span<Shape> outputs) {
  const Shape &gates = node.input(kGatesInput).shape, &state = node.input(kHiddenInput).shape;
  if (state.rank != 2) return invalid("the hidden state has shape ", state, ", but must be [batch, units]");
  const size_t batch = state[0], units = state[1];
  if (units > kMaxDimension / gates_of(node.params.op)) {
    return unsupported("it has ", units, " units, which is too many");
  }
  const size_t width = gates_of(node.params.op) * units;
  const auto expect = [&](size_t input, const char* what, const Shape& wanted) {
    if (!node.has_input(input) || node.input(input).shape == wanted) return Status{};
    return invalid("the shape of the ", what, " is ", node.input(input).shape, ", but must be ", wanted);
  };
  const size_t steps = gates.from_end(2);
  WEFT_TRY(expect(kGatesInput, "gates", {steps, batch, width}));
  WEFT_TRY(expect(kRecurrentFilterInput, "filter", {width, units}));
  WEFT_TRY(node.params.op == WEFT_OP_LSTM ? expect(kExtraInput, "cell", state)
                                          : expect(kExtraInput, "bias", Shape{units}));
  WEFT_TRY(expect(kLengthsInput, "lengths", Shape{batch}));
  outputs[kSequenceOutput] = {steps, batch, units};
  for (size_t i = kHiddenOutput; i < outputs.size(); ++i) outputs[i] = state;
  return {};
}

void lower_recurrent(const NodeView& node, Lowering& lowering) {
  const Shape& sequence = node.output(kSequenceOutput).shape;
  const RecurrentProblem problem{.op = node.params.op,
                                 .steps = sequence[0],
                                 .batch = sequence[1],
                                 .units = sequence[2],
                                 .reverse = node.params.reverse,
                                 .reset_first = node.params.reset_first,
                                 .bounds = node.params.bounds,
                                 .hidden = node.output(kHiddenOutput),
                                 .cell = node.output(node.output_count() - 1)};
  add_on_floats(make_recurrence(problem, lowering.kernels()), node, lowering);
}

}  // namespace

extern const NodeKind kRecurrentKind = {.inputs = {3, 5},
                                        .outputs = {2, 3},
                                        .takes_bounds = true,
                                        .check = check_recurrent,
                                        .infer = infer_recurrent,
                                        .lower = lower_recurrent};

}  // namespace weft
