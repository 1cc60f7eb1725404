#include "reference/reference.h"

#include <algorithm>
#include <map>

namespace weft::test {
namespace {

std::map<weft_op, void (*)(const Evaluation&)>& references() {
  static std::map<weft_op, void (*)(const Evaluation&)> all;
  return all;
}

}  // namespace

double Evaluation::bound(double real) const {
  if (!node.bounds.enabled) return real;
  return real < node.bounds.min ? node.bounds.min : real > node.bounds.max ? node.bounds.max : real;
}

ReferenceFor::ReferenceFor(std::initializer_list<weft_op> ops, void (*function)(const Evaluation&)) {
  for (const weft_op op : ops) references()[op] = function;
}

void evaluate(const Evaluation& evaluation) { references().at(evaluation.node.op)(evaluation); }

size_t positive_axis(int64_t axis, size_t rank) { return axis < 0 ? axis + rank : axis; }

Dims broadcast_dims(Dims a, Dims b) {
  if (a.size() < b.size()) a.swap(b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  for (size_t axis = 0; axis < a.size(); ++axis) a[axis] = a[axis] == 1 ? b[axis] : a[axis];
  return a;
}

Slide::Slide(const weft_window& window, size_t axis, size_t size, size_t input_size)
    : input(static_cast<int64_t>(input_size)),
      stride(std::max(window.stride[axis], 1U)),
      dilation(std::max(window.dilation[axis], 1U)),
      pad_before(window.pad_before[axis]) {
  const int64_t span = (static_cast<int64_t>(size) - 1) * dilation + 1;
  int64_t cells = 0;
  if (window.padding == WEFT_PADDING_SAME) {
    while (cells * stride < input) ++cells;
    pad_before = std::max<int64_t>((cells - 1) * stride + span - input, 0) / 2;
  } else if (input > 0) {
    const int64_t padded = pad_before + input + window.pad_after[axis];
    while (cells * stride + span < padded + (window.ceil_mode ? stride : 1)) ++cells;
    if (window.ceil_mode && (cells - 1) * stride >= pad_before + input) --cells;
  }
  output = cells;
}

int64_t Slide::source(size_t cell, size_t tap) const {
  const int64_t at = static_cast<int64_t>(cell) * stride + static_cast<int64_t>(tap) * dilation - pad_before;
  return at >= 0 && at < input ? at : -1;
}

}  // namespace weft::test
