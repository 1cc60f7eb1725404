// A node that the host infers and computes.
#include "subgraph/graph/last_error.h"
#include "subgraph/graph/lowering.h"

namespace weft {
namespace {

std::vector<weft_shape> custom_input_shapes(const NodeView& node) {
  std::vector<weft_shape> shapes(node.input_count());
  for (size_t i = 0; i < shapes.size(); ++i) shapes[i] = node.input(i).shape;
  return shapes;
}

class CustomOperator final : public Operator {
 public:
  explicit CustomOperator(const NodeView& node) : custom_(node.params.custom), inputs_(custom_input_shapes(node)) {
    for (size_t i = 0; i < node.output_count(); ++i) outputs_.push_back(node.output(i).shape);
  }

  Work work() const override { return {}; }
  std::string kernel_name() const override { return "host"; }

  Fault run(Region /*region*/, const Call& call) const noexcept override {
    const weft_custom_call operands{inputs_.size(),  inputs_.data(),  call.inputs,
                                    outputs_.size(), outputs_.data(), call.outputs};
    return call_host(custom_.run, custom_.context, &operands);
  }

 private:
  weft_custom custom_;
  std::vector<weft_shape> inputs_, outputs_;
};

Status check_custom(const NodeView& node) {
  if (node.params.custom.infer && node.params.custom.run) return {};
  return invalid("it needs both an infer and a run callback");
}

Status infer_custom(const NodeView& node, std::span<Shape> outputs) {
  const weft_custom& custom = node.params.custom;
  const std::vector<weft_shape> inputs = custom_input_shapes(node);
  std::vector<weft_shape> given(outputs.size(), Shape::unknown());
  const Fault fault = call_host(custom.infer, custom.context, inputs.size(), inputs.data(), given.size(), given.data());
  if (fault) return {fault.code, {fault.cause}};
  for (size_t i = 0; i < given.size(); ++i) {
    outputs[i] = given[i];
    if (!outputs[i].known()) return invalid("the infer callback gave output ", i, " no shape");
  }
  return {};
}

void lower_custom(const NodeView& node, Lowering& lowering) {
  lowering.add(std::make_unique<CustomOperator>(node), node);
}

}  // namespace

extern const NodeKind kCustomKind = {.inputs = {0, kAnyCount},
                                     .outputs = {1, kAnyCount},
                                     .takes_halves = true,
                                     .check = check_custom,
                                     .infer = infer_custom,
                                     .lower = lower_custom};

}  // namespace weft
