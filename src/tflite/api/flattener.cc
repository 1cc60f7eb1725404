#include "tflite/api/flattener.h"

#include "tflite/mapping/description.h"

namespace weft::tflite {
namespace {

using model::Control;
using model::kNoTensor;
using model::TensorIndex;
using model::Value;

// Calls within calls multiply, so a small file could ask for any number of operators.
constexpr size_t kMaxInlinedOperators = 200'000;

[[noreturn]] void refuse_outside_model(const char* what) { model::refuse(what, ", which needs weft_model.h"); }

}  // namespace

class Flattener::OperatorSite final : public model::Site {
 public:
  OperatorSite(Flattener& flattener, const model::Operator& op) : flattener_(flattener), op_(op) {}

  model::Builder& builder() override { return flattener_.builder_; }
  Value input(size_t index) override {
    return index < op_.inputs.size() ? flattener_.read(op_.inputs[index]) : Value();
  }
  void set_output(size_t index, Value value) override { flattener_.values_[op_.outputs[index]] = value; }
  Value read_variable(size_t /*variable*/) override { refuse_outside_model("it reads a variable"); }
  void assign_variable(size_t /*variable*/, Value /*value*/) override { refuse_outside_model("it assigns a variable"); }

 private:
  Flattener& flattener_;
  const model::Operator& op_;
};

Flattener::Flattener(const model::Network& network, const model::Allowance& allowance)
    : network_(network), builder_(allowance), inlined_operators_left_(kMaxInlinedOperators) {}

Value Flattener::add_input(TensorIndex tensor, const model::TensorType& type) {
  const std::string& name = network_.tensors[tensor].name;
  return values_[tensor] = builder_.input(type.encoding, type.shape, nullptr, type.open_axes, name);
}

Value Flattener::read(TensorIndex tensor) {
  if (tensor == kNoTensor) return {};
  if (const auto found = values_.find(tensor); found != values_.end()) return found->second;
  const model::Tensor& described = network_.tensors[tensor];
  if (described.constant) return values_[tensor] = network_.constant(tensor, builder_);
  if (!described.declared) {
    model::refuse("the input ", model::quoted_name(described.name), " has an unsupported type or shape");
  }
  return add_input(tensor, *described.declared);
}

std::optional<std::string> Flattener::add_operator(size_t graph, size_t index) {
  const model::Builder::Mark mark = builder_.mark();
  builder_.set_label(model::sentence("#", index));
  try {
    translate(graph, index);
    return std::nullopt;
  } catch (const model::Error& error) {
    if (!is_refusal(error)) throw;
    builder_.rewind(mark);
    for (const TensorIndex tensor : network_.graphs[graph].operators[index].outputs) values_.erase(tensor);
    return error.what();
  }
}

void Flattener::translate(size_t graph, size_t index) {
  const model::Operator& op = network_.graphs[graph].operators[index];
  if (!op.refusal.empty()) model::refuse(op.refusal);
  if (op.control == Control::kCall) {
    inline_call(op);
    return;
  }
  if (op.control != Control::kNone && op.control != Control::kComposite) refuse_outside_model("it is control flow");
  const model::Builder::Mark mark = builder_.mark();
  try {
    OperatorSite site(*this, op);
    network_.translate(graph, index, site);
    // Nothing would keep such a function alive for a runtime that outlasts the model.
    if (builder_.mark().hosts != 0) refuse_outside_model("it is computed outside Weft's kernels");
  } catch (const model::Error& error) {
    if (op.control != Control::kComposite || !is_refusal(error)) throw;
    builder_.rewind(mark);
    inline_call(op);
  }
}

void Flattener::inline_call(const model::Operator& op) {
  const model::Graph& called = network_.graphs[op.graphs[0]];
  if (called.inputs.size() != op.inputs.size() || called.outputs.size() != op.outputs.size()) {
    model::refuse("its operands do not match those of the subgraph that it calls");
  }
  if (called.operators.size() >= inlined_operators_left_) {
    model::refuse("the calls add up to over ", kMaxInlinedOperators, " operators");
  }
  inlined_operators_left_ -= called.operators.size() + 1;
  for (size_t i = 0; i < op.inputs.size(); ++i) values_[called.inputs[i]] = read(op.inputs[i]);
  for (size_t index = 0; index < called.operators.size(); ++index) translate(op.graphs[0], index);
  for (size_t i = 0; i < op.outputs.size(); ++i) values_[op.outputs[i]] = read(called.outputs[i]);
}

model::Builder::Finished Flattener::finish(const model::Values& outputs) const { return builder_.finish(outputs); }

}  // namespace weft::tflite
