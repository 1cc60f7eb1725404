#include <algorithm>

#include "subgraph/graph/lowering.h"

namespace weft {
namespace {

// Writes a shape that was known when it was built. Inference runs it, so it is rarely part of a plan.
class ShapeOperator final : public Operator {
 public:
  ShapeOperator(const Shape& shape, weft_type type) : shape_(shape), type_(type) {}

  Work work() const override { return {}; }
  std::string kernel_name() const override { return "shape"; }

  Fault run(Region /*region*/, const Call& call) const noexcept override {
    if (type_ == WEFT_I32) std::copy_n(shape_.dims, shape_.rank, call.output<int32_t>());
    if (type_ == WEFT_I64) std::copy_n(shape_.dims, shape_.rank, call.output<int64_t>());
    return {};
  }

 private:
  Shape shape_;
  weft_type type_;
};

Status check_shape(const NodeView& node) {
  if (is_index(node.output().type)) return {};
  return invalid("the output is ", node.output().type, ", but must be i32 or i64");
}

Status infer_shape(const NodeView& node, std::span<Shape> outputs) {
  outputs[0] = {node.input(0).shape.rank};
  return {};
}

void lower_shape(const NodeView& node, Lowering& lowering) {
  lowering.add(std::make_unique<ShapeOperator>(node.input(0).shape, node.output().type), {}, {node.output_id()});
}

}  // namespace

extern const NodeKind kShapeKind = {
    .takes_halves = true, .check = check_shape, .infer = infer_shape, .lower = lower_shape};

}  // namespace weft
