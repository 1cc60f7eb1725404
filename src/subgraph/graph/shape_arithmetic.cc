#include "subgraph/graph/shape_arithmetic.h"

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

bool compute_integers(const NodeView& node, Integers& integers) {
  const weft_op op = node.params.op;
  if (op == WEFT_OP_SHAPE) {
    const Shape& shape = node.input(0).shape;
    for (size_t axis = 0; axis < shape.rank; ++axis) integers.push_back(static_cast<int64_t>(shape[axis]));
    return true;
  }
  if (op == WEFT_OP_GATHER) return append_gathered(integers, node);
  const bool joins_lists = (op == WEFT_OP_CONCATENATE || op == WEFT_OP_STACK) && node.output().shape.rank == 1;
  if (!joins_lists && !only_reshapes(op)) return false;
  for (size_t i = 0; i < (joins_lists ? node.input_count() : 1); ++i) append_all(integers, node.input(i));
  return true;
}

template <class T>
Buffer stored_as(const Integers& integers) {
  const auto block = std::make_shared<std::array<T, kMaxRank>>();
  std::copy(integers.begin(), integers.end(), block->begin());
  return Buffer::borrowed(block, reinterpret_cast<const std::byte*>(block->data()), integers.size() * sizeof(T));
}

}  // namespace

bool compute_shape_arithmetic(Graph& graph, const Node& node) {
  Value& output = graph.values[node.outputs[0]];
  Integers integers;
  if (!is_index(output.type) || output.shape.elements() > kMaxRank) return false;
  if (!compute_integers(NodeView(graph, node), integers)) return false;
  output.storage = output.type == WEFT_I32 ? stored_as<int32_t>(integers) : stored_as<int64_t>(integers);
  output.data = output.storage.data();
  return true;
}

}  // namespace weft
