// Integers that follow from shapes: the dimensions of a tensor, and ranges.
#include <algorithm>

#include "operators/movement/indices.h"
#include "subgraph/kinds/layout.h"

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

struct Progression {
  int64_t start, step;
  size_t count;
};

class RangeOperator final : public Operator {
 public:
  RangeOperator(Progression progression, weft_type type) : progression_(progression), type_(type) {}

  Work work() const override {
    return {.rows = progression_.count, .row_granule = 64, .cycles = static_cast<double>(progression_.count)};
  }
  std::string kernel_name() const override { return "range"; }

  Fault run(Region region, const Call& call) const noexcept override {
    const auto start = static_cast<uint64_t>(progression_.start), step = static_cast<uint64_t>(progression_.step);
    for (size_t i = region.rows.begin; i < region.rows.end; ++i) set_index(call.outputs[0], type_, i, start + i * step);
    return {};
  }

 private:
  Progression progression_;
  weft_type type_;
};

Result<Progression> progression_of(const NodeView& node) {
  constexpr const char* kNames[] = {"start", "limit", "step"};
  int64_t numbers[3];
  for (size_t i = 0; i < 3; ++i) {
    WEFT_TRY_LET(given, node.known_integers(i, kNames[i]));
    if (given.size() != 1) return invalid("the ", kNames[i], " has ", given.size(), " entries, but must be one number");
    numbers[i] = given[0];
  }
  const auto [start, limit, step] = numbers;
  if (step == 0) return invalid("the step is 0");
  if (step > 0 ? limit <= start : limit >= start) return Progression{start, step, 0};
  // Unsigned, since the span need not fit in a signed number.
  const auto low = static_cast<uint64_t>(std::min(start, limit)), high = static_cast<uint64_t>(std::max(start, limit));
  const uint64_t stride = step > 0 ? static_cast<uint64_t>(step) : -static_cast<uint64_t>(step);
  return Progression{start, step, saturated_size((high - low - 1) / stride + 1)};
}

Status check_range(const NodeView& node) {
  for (size_t i = 0; i < node.input_count(); ++i) WEFT_TRY(check_index_input(node, i, "start, limit and step"));
  return check_shape(node);
}

Status infer_range(const NodeView& node, std::span<Shape> outputs) {
  WEFT_TRY_LET(progression, progression_of(node));
  outputs[0] = {progression.count};
  return {};
}

void lower_range(const NodeView& node, Lowering& lowering) {
  lowering.add(std::make_unique<RangeOperator>(*progression_of(node), node.output().type), {}, {node.output_id()});
}

}  // namespace

extern const NodeKind kRangeKind = {.inputs = {3, 3}, .check = check_range, .infer = infer_range, .lower = lower_range};

extern const NodeKind kShapeKind = {
    .takes_halves = true, .check = check_shape, .infer = infer_shape, .lower = lower_shape};

}  // namespace weft
