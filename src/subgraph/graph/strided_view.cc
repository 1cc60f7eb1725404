#include "subgraph/graph/strided_view.h"

#include <algorithm>

namespace weft {

StridedView StridedView::dense(size_t elements) {
  StridedView view;
  view.append({elements, 1});
  return view;
}

StridedView StridedView::invalid() {
  StridedView view;
  view.valid_ = false;
  return view;
}

size_t StridedView::elements() const {
  size_t count = 1;
  for (const Run& run : runs()) count *= run.size;
  return count;
}

void StridedView::append(Run run) {
  if (run.size == 1) return;
  if (count_ != 0 && runs_[count_ - 1].stride == run.size * run.stride) {
    runs_[count_ - 1] = {runs_[count_ - 1].size * run.size, run.stride};
  } else if (run.size == 0 || count_ == kMostRuns) {
    valid_ = false;
  } else {
    runs_[count_++] = run;
  }
}

void StridedView::append(const StridedView& inner) {
  valid_ &= inner.valid_;
  offset += inner.offset;
  for (const Run& run : inner.runs()) append(run);
}

StridedView StridedView::part(size_t inner, size_t size) const {
  if (!valid_) return invalid();
  StridedView view;
  if (size == 1) return view;
  size_t run_end = elements();
  for (const Run& run : runs()) {
    const size_t run_begin = run_end / run.size;
    const size_t begin = std::max(run_begin, inner);
    const size_t end = std::min(run_end, inner * size);
    if (begin < end) {
      if (begin % run_begin != 0 || end % begin != 0 || run_end % end != 0) return invalid();
      view.append({end / begin, run.stride * (begin / run_begin)});
    }
    run_end = run_begin;
  }
  return view;
}

StridedView StridedView::axis(const Shape& shape, size_t axis) const {
  return part(shape.product(axis + 1, shape.rank), shape[axis]);
}

StridedView StridedView::transposed(const Shape& shape, const Permutation& order) const {
  StridedView view;
  view.offset = offset;
  view.valid_ = valid_;
  for (size_t i = 0; i < order.rank(); ++i) view.append(axis(shape, order[i]));
  return view;
}

StridedView StridedView::broadcast(const Shape& shape, const Shape& larger) const {
  StridedView view;
  view.offset = offset;
  view.valid_ = valid_;
  for (size_t i = larger.rank; i-- > 0;) {
    if (shape.from_end(i) == 1) {
      view.append({larger.from_end(i), 0});
    } else {
      view.append(axis(shape, shape.rank - 1 - i));
    }
  }
  return view;
}

StridedView StridedView::sliced(const Shape& shape, size_t axis, size_t first, size_t step, size_t count) const {
  if (count == shape[axis]) return *this;
  const size_t inner = shape.product(axis + 1, shape.rank);
  const StridedView along = part(inner, shape[axis]);
  if (!along.is_even()) return invalid();
  StridedView view = part(inner * shape[axis], shape.product(0, axis));
  view.offset = offset + first * along.stride();
  view.append({count, step * along.stride()});
  view.append(part(1, inner));
  return view;
}

StridedView StridedView::inverse() const {
  if (!valid_ || offset != 0) return invalid();
  StridedView view;
  // The source's digits, outermost first, are the runs by falling stride. Each must end where the last one began.
  for (size_t extent = elements(); extent > 1;) {
    const auto fills_extent = [&](const Run& run) { return run.size * run.stride == extent; };
    const auto run = std::ranges::find_if(runs(), fills_extent);
    if (run == runs().end()) return invalid();
    size_t stride = 1;
    for (auto later = run + 1; later != runs().end(); ++later) stride *= later->size;
    view.append({run->size, stride});
    extent = run->stride;
  }
  return view;
}

bool operator==(const StridedView& a, const StridedView& b) {
  return a.valid_ && b.valid_ && a.offset == b.offset && std::ranges::equal(a.runs(), b.runs());
}

}  // namespace weft
