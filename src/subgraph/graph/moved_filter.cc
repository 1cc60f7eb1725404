#include "subgraph/graph/moved_filter.h"

#include <cstring>

#include "weights/codes.h"

namespace weft {
namespace {

// The input axis that an output axis of a transpose comes from.
size_t transposed_from(const NodeView& node, size_t axis) {
  return *resolve_axis(node.params.axes.values[axis], node.input(0).shape.rank);
}

// The same quantisation with `count` scales, of which each is the one at `source(its position)`.
template <class Source>
Quantization with_picked_scales(Quantization quantization, size_t count, Source source) {
  const auto pick = [&]<class Entry>(std::shared_ptr<const std::vector<Entry>>& entries) {
    if (!entries) return;
    auto picked = std::make_shared<std::vector<Entry>>(count);
    for (size_t i = 0; i < count; ++i) (*picked)[i] = (*entries)[source(i)];
    entries = std::move(picked);
  };
  pick(quantization.scales);
  pick(quantization.zero_points);
  return quantization;
}

Quantization transposed_quantization(const NodeView& node) {
  const Quantization& given = node.input(0).quantization;
  Quantization moved = given;
  moved.axis = 0;
  while (transposed_from(node, moved.axis) != given.axis) ++moved.axis;
  if (given.block_size == 0 || moved.axis == given.axis) return moved;
  const Shape& matrix = node.input(0).shape;
  const size_t rows = given.axis == 0 ? matrix[0] : divide_up(matrix[0], given.block_size);
  const size_t count = given.scales->size();
  return with_picked_scales(moved, count, [&](size_t i) { return i % rows * (count / rows) + i / rows; });
}

// The scales can follow to an axis that holds the whole of their old one, perhaps merged with its neighbours.
Result<Quantization> reshaped_quantization(const NodeView& node) {
  const Shape &from = node.input(0).shape, &to = node.output().shape;
  const Quantization& given = node.input(0).quantization;
  if (from == to) return given;
  const size_t count = given.scales->size(), sharing = from.product(given.axis + 1, from.rank);
  if (count == 1) return Quantization{.scale = given.scales->front(), .zero_point = given.zero_point};
  for (size_t axis = 0; axis < to.rank && given.block_size == 0 && to.elements() != 0; ++axis) {
    const size_t inner = to.product(axis + 1, to.rank);
    if (sharing % inner != 0 || inner * to[axis] % (sharing * count) != 0) continue;
    Quantization moved = with_picked_scales(given, to[axis], [&](size_t i) { return i * inner / sharing % count; });
    moved.axis = axis;
    return moved;
  }
  return unsupported("the scales along axis ", given.axis, " of ", from, " have no axis in ", to);
}

// It runs once, on constants, so it goes code by code. Its rows are the output's.
class CodeMove final : public Operator {
 public:
  // `strides` are the input elements that one step along each output axis passes.
  CodeMove(const TensorInfo& input, const TensorInfo& output, const Shape& strides)
      : from_(input), to_(output), output_(output), strides_(strides) {}

  Work work() const override {
    constexpr double kCyclesPerCode = 10;
    return {.rows = output_.shape.pixels(), .cycles = kCyclesPerCode * static_cast<double>(output_.shape.elements())};
  }
  std::string kernel_name() const override { return "move codes"; }

  Fault run(Region region, const Call& call) const noexcept override {
    const Shape& shape = output_.shape;
    const size_t width = shape.channels(), row_bytes = output_.bytes() / shape.pixels();
    std::memset(call.output() + region.rows.begin * row_bytes, 0, region.rows.size() * row_bytes);
    for (size_t row = region.rows.begin; row < region.rows.end; ++row) {
      size_t source = 0;
      for (size_t outer = 1, rest = row; outer < shape.rank; rest /= shape.from_end(outer++)) {
        source += rest % shape.from_end(outer) * strides_.from_end(outer);
      }
      for (size_t i = 0; i < width; ++i, source += strides_.channels()) {
        to_.write_unsigned_code(call.output(), row * width + i, from_.unsigned_code(call.input(0), source));
      }
    }
    return {};
  }

 private:
  CodePlaces from_, to_;
  TensorInfo output_;
  Shape strides_;
};

}  // namespace

bool moves_filter(const NodeView& node) {
  const bool moves = node.params.op == WEFT_OP_TRANSPOSE || only_reshapes(node.params.op);
  return moves && node.has_input(0) && has_filter_encoding(node.input(0));
}

Status check_moved_filter(const NodeView& node) {
  if (node.params.op != WEFT_OP_RESHAPE && node.has_input(1)) return invalid("it takes 1 input");
  if (node.output().type != node.input(0).type) {
    return invalid("the output (", node.output().type, ") differs from the input (", node.input(0).type, ") in type");
  }
  if (node.output().constant) return {};
  return unsupported("input 0 is encoded as only a constant may be, but the result is not one");
}

Result<Quantization> moved_quantization(const NodeView& node) {
  if (!node.input(0).quantization.scales) return node.input(0).quantization;
  if (node.params.op == WEFT_OP_TRANSPOSE) return transposed_quantization(node);
  return reshaped_quantization(node);
}

std::unique_ptr<Operator> make_code_move(const NodeView& node) {
  const bool transposes = node.params.op == WEFT_OP_TRANSPOSE;
  const Shape& walked = transposes ? node.input(0).shape : node.output().shape;
  Shape strides;
  for (size_t axis = 0; axis < walked.rank; ++axis) {
    strides.push_back(walked.product((transposes ? transposed_from(node, axis) : axis) + 1, walked.rank));
  }
  return std::make_unique<CodeMove>(node.input(0), node.output(), strides);
}

}  // namespace weft
