#include <algorithm>

#include "reference/reference.h"

namespace weft::test {
namespace {

std::vector<size_t> sorted_axes(const weft_list& axes, size_t rank) {
  std::vector<size_t> sorted;
  for (size_t i = 0; i < axes.count; ++i) sorted.push_back(positive_axis(axes.values[i], rank));
  std::sort(sorted.begin(), sorted.end());
  return sorted;
}

Dims reshaped_dims(const Evaluation& e) {
  const Dims& before = e.input(0).dims;
  std::vector<double> given(e.node.dims.values, e.node.dims.values + e.node.dims.count);
  if (e.has_input(1)) given = e.input(1).values();
  const std::vector<size_t> axes = sorted_axes(e.node.axes, before.size());
  const auto first = before.begin() + static_cast<ptrdiff_t>(axes.empty() ? 0 : axes.front());
  const auto last = axes.empty() ? before.end() : first + std::ssize(axes);
  for (size_t i = 0; e.node.zero_keeps_size && i < std::min<size_t>(given.size(), last - first); ++i) {
    if (given[i] == 0) given[i] = static_cast<double>(first[static_cast<ptrdiff_t>(i)]);
  }
  double open = static_cast<double>(count_of({first, last}));
  for (const double size : given) open /= size < 0 ? 1 : size;
  Dims dims(before.begin(), first);
  for (const double size : given) dims.push_back(static_cast<size_t>(size < 0 ? open : size));
  dims.insert(dims.end(), last, before.end());
  return dims;
}

void reshape_reference(const Evaluation& e) {
  Dims dims = e.node.op == WEFT_OP_RESHAPE ? reshaped_dims(e) : e.input(0).dims;
  if (e.node.op == WEFT_OP_SQUEEZE) {
    for (const size_t axis : sorted_axes(e.node.axes, dims.size())) dims[axis] = SIZE_MAX;
    std::erase(dims, e.node.axes.count ? SIZE_MAX : 1);
  } else if (e.node.op == WEFT_OP_EXPAND_DIMS) {
    for (const size_t axis : sorted_axes(e.node.axes, dims.size() + e.node.axes.count)) {
      dims.insert(dims.begin() + static_cast<ptrdiff_t>(axis), 1);
    }
  }
  e.output().resize(dims).bytes = e.input(0).bytes;
}

void shape_reference(const Evaluation& e) {
  const Dims& dims = e.input(0).dims;
  e.output() = make_tensor({dims.size()}, {dims.begin(), dims.end()}, e.output());
}

const ReferenceFor kReshapeReference({WEFT_OP_COPY, WEFT_OP_RESHAPE, WEFT_OP_SQUEEZE, WEFT_OP_EXPAND_DIMS},
                                     reshape_reference);
const ReferenceFor kShapeReference({WEFT_OP_SHAPE}, shape_reference);

}  // namespace
}  // namespace weft::test
