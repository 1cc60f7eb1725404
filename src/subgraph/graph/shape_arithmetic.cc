#include "subgraph/graph/shape_arithmetic.h"

#include <algorithm>
#include <array>

#include "base/bounded_vector.h"
#include "subgraph/graph/moved_filter.h"

namespace weft {
namespace {

using Integers = BoundedVector<int64_t, kMaxRank>;

int64_t integer_at(const Value& list, size_t i) {
  return list.type == WEFT_I32 ? static_cast<const int32_t*>(list.data)[i] : static_cast<const int64_t*>(list.data)[i];
}

void append_all(Integers& integers, const Value& list) {
  for (size_t i = 0; i < list.shape.elements(); ++i) integers.push_back(integer_at(list, i));
}

// An index that is out of range is left to the operator, which has the message for it.
bool append_gathered(Integers& integers, const NodeView& gather) {
  const Value &list = gather.input(0), &indices = gather.input(1);
  if (list.shape.rank != 1) return false;
  for (size_t i = 0; i < indices.shape.elements(); ++i) {
    const int64_t index = integer_at(indices, i);
    if (index < 0 || static_cast<size_t>(index) >= list.shape[0]) return false;
    integers.push_back(integer_at(list, index));
  }
  return true;
}

// Nothing for another operation, or where the result would wrap.
std::optional<int64_t> combine(weft_op op, int64_t a, int64_t b) {
  int64_t result = 0;
  switch (op) {
    case WEFT_OP_ADD: return __builtin_add_overflow(a, b, &result) ? std::nullopt : std::optional(result);
    case WEFT_OP_SUBTRACT: return __builtin_sub_overflow(a, b, &result) ? std::nullopt : std::optional(result);
    case WEFT_OP_MULTIPLY: return __builtin_mul_overflow(a, b, &result) ? std::nullopt : std::optional(result);
    case WEFT_OP_MINIMUM: return std::min(a, b);
    case WEFT_OP_MAXIMUM: return std::max(a, b);
    case WEFT_OP_EQUAL: return a == b;
    case WEFT_OP_LESS: return a < b;
    case WEFT_OP_GREATER: return a > b;
    default: return std::nullopt;
  }
}

bool append_combined(Integers& integers, const NodeView& binary) {
  const size_t count = binary.output().shape.elements();
  const auto is_plain = [&](const Value& list) { return list.shape.elements() == 1 || list.shape.elements() == count; };
  const auto element = [&](size_t side, size_t i) {
    return integer_at(binary.input(side), binary.input(side).shape.elements() == 1 ? 0 : i);
  };
  if (!is_plain(binary.input(0)) || !is_plain(binary.input(1))) return false;
  for (size_t i = 0; i < count; ++i) {
    const std::optional<int64_t> result = combine(binary.params.op, element(0, i), element(1, i));
    if (!result) return false;
    integers.push_back(*result);
  }
  return true;
}

bool compute_integers(const NodeView& node, Integers& integers) {
  const weft_op op = node.params.op;
  if (op == WEFT_OP_SHAPE) {
    const Shape& shape = node.input(0).shape;
    for (size_t axis = 0; axis < shape.rank; ++axis) integers.push_back(static_cast<int64_t>(shape[axis]));
    return true;
  }
  const auto is_list = [&](size_t i) { return !node.has_input(i) || is_index(node.input(i).type); };
  if (node.params.bounds.enabled || !is_list(0) || !is_list(1)) return false;
  if (op == WEFT_OP_GATHER) return append_gathered(integers, node);
  const bool joins_lists = (op == WEFT_OP_CONCATENATE || op == WEFT_OP_STACK) && node.output().shape.rank == 1;
  const bool keeps_values = only_reshapes(op) || (op == WEFT_OP_CAST && is_index(node.output().type));
  if (!joins_lists && !keeps_values) return node.input_count() == 2 && append_combined(integers, node);
  for (size_t i = 0; i < (joins_lists ? node.input_count() : 1); ++i) append_all(integers, node.input(i));
  return true;
}

// A runtime that follows a growing length computes into the same value again, and then allocates nothing.
template <class T>
bool store_as(const Integers& integers, Value& output) {
  if (!std::ranges::all_of(integers, [](int64_t x) { return static_cast<T>(x) == x; })) return false;
  const size_t bytes = integers.size() * sizeof(T);
  if (!output.storage.data() || output.storage.size() != bytes || output.storage.is_shared()) {
    const auto block = std::make_shared<std::array<T, kMaxRank>>();
    output.storage = Buffer::borrowed(block, reinterpret_cast<const std::byte*>(block->data()), bytes);
  }
  output.data = output.storage.data();
  std::ranges::copy(integers, reinterpret_cast<T*>(output.storage.data()));
  return true;
}

}  // namespace

bool compute_shape_arithmetic(Graph& graph, const Node& node) {
  Value& output = graph.values[node.outputs[0]];
  Integers integers;
  if ((!is_index(output.type) && output.type != WEFT_BOOL) || output.shape.elements() > kMaxRank) return false;
  if (!compute_integers(NodeView(graph, node), integers)) return false;
  if (output.type == WEFT_BOOL) return store_as<uint8_t>(integers, output);
  return output.type == WEFT_I32 ? store_as<int32_t>(integers, output) : store_as<int64_t>(integers, output);
}

}  // namespace weft
