#include "subgraph/plan/memory_plan.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <set>

#include "base/memory.h"

namespace weft {
namespace {

// The bytes in use at each step: a segment tree over steps whose nodes hold merged byte ranges, so that placing an
// allocation does not visit every other one.
class Occupancy {
 public:
  explicit Occupancy(size_t steps) : leaves_(std::bit_ceil(steps)), nodes_(2 * leaves_) {}

  // Takes the lowest free run of bytes.
  size_t take(size_t bytes, Range steps) {
    taken_.clear();
    visit(1, {0, leaves_}, steps, [&](TreeNode& node, bool covered) {
      const std::vector<Range>& ranges = covered ? node.at_some_step : node.at_every_step;
      taken_.insert(taken_.end(), ranges.begin(), ranges.end());
    });
    ranges_seen_ += taken_.size();
    std::ranges::sort(taken_, {}, &Range::begin);
    size_t offset = 0;
    for (const Range range : taken_) {
      if (range.begin >= offset + bytes) break;
      offset = std::max(offset, range.end);
    }
    visit(1, {0, leaves_}, steps, [&](TreeNode& node, bool covered) {
      unite(node.at_some_step, {offset, offset + bytes});
      if (covered) unite(node.at_every_step, {offset, offset + bytes});
    });
    return offset;
  }

  // A measure of the time spent so far.
  size_t ranges_seen() const { return ranges_seen_; }

 private:
  struct TreeNode {
    std::vector<Range> at_every_step, at_some_step;  // Sorted, and apart from each other.
  };

  static void unite(std::vector<Range>& ranges, Range added) {
    const auto first = std::ranges::lower_bound(ranges, added.begin, {}, &Range::end);
    auto last = first;
    for (; last != ranges.end() && last->begin <= added.end; ++last) {
      added = {std::min(added.begin, last->begin), std::max(added.end, last->end)};
    }
    ranges.insert(ranges.erase(first, last), added);
  }

  template <class Visitor>
  void visit(size_t index, Range span, Range steps, const Visitor& visitor) {
    if (steps.end <= span.begin || span.end <= steps.begin) return;
    const bool covered = steps.begin <= span.begin && span.end <= steps.end;
    visitor(nodes_[index], covered);
    if (covered) return;
    const size_t middle = span.begin + span.size() / 2;
    visit(2 * index, {span.begin, middle}, steps, visitor);
    visit(2 * index + 1, {middle, span.end}, steps, visitor);
  }

  size_t leaves_;
  std::vector<TreeNode> nodes_;
  std::vector<Range> taken_;
  size_t ranges_seen_ = 0;
};

// A best-fit allocator, for going through the steps in order.
class FreeList {
 public:
  FreeList() { insert({0, SIZE_MAX}); }

  size_t take(size_t bytes) {
    const auto [size, offset] = *by_size_.lower_bound({bytes, 0});
    erase(by_offset_.find(offset));
    insert({offset + bytes, offset + size});
    return offset;
  }

  void give_back(Range range) {
    auto next = by_offset_.lower_bound(range.begin);
    if (next != by_offset_.begin() && std::prev(next)->second == range.begin) {
      range.begin = erase(std::prev(next)).begin;
    }
    if (next != by_offset_.end() && next->first == range.end) range.end = erase(next).end;
    insert(range);
  }

 private:
  void insert(Range range) {
    if (range.empty()) return;
    by_offset_.emplace(range.begin, range.end);
    by_size_.emplace(range.size(), range.begin);
  }

  Range erase(std::map<size_t, size_t>::iterator position) {
    const Range range{position->first, position->second};
    by_size_.erase({range.size(), range.begin});
    by_offset_.erase(position);
    return range;
  }

  std::map<size_t, size_t> by_offset_;  // From begin to end.
  std::set<std::pair<size_t, size_t>> by_size_;
};

// Packs less tightly than by priority, but takes O(n log n) however the lifetimes are tangled.
size_t pack_in_step_order(std::vector<Allocation>& allocations, size_t steps) {
  std::vector<std::vector<Allocation*>> beginning(steps);
  for (Allocation& allocation : allocations) beginning[allocation.steps.begin].push_back(&allocation);
  std::vector<std::vector<Range>> ended(steps + 1);
  FreeList free_list;
  size_t total = 0;
  for (size_t step = 0; step < steps; ++step) {
    for (const Range range : ended[step]) free_list.give_back(range);
    for (Allocation* allocation : beginning[step]) {
      const size_t bytes = round_up(allocation->bytes, kAlignment);
      allocation->offset = bytes == 0 ? 0 : free_list.take(bytes);
      if (bytes != 0) ended[allocation->steps.end].push_back({allocation->offset, allocation->offset + bytes});
      total = std::max(total, allocation->offset + bytes);
    }
  }
  return total;
}

}  // namespace

size_t pack_allocations(std::vector<Allocation>& allocations) {
  size_t steps = 1;
  for (const Allocation& allocation : allocations) steps = std::max(steps, allocation.steps.end);
  std::vector<size_t> alive(steps + 1);
  for (const Allocation& allocation : allocations) {
    alive[allocation.steps.begin] += round_up(allocation.bytes, kAlignment);
    alive[allocation.steps.end] -= round_up(allocation.bytes, kAlignment);
  }
  std::partial_sum(alive.begin(), alive.end(), alive.begin());
  const size_t least_possible = *std::ranges::max_element(alive);

  // Largest first is usually perfect. When it is not, what ended up above the ideal goes earlier in the next try.
  constexpr int kTries = 12;
  constexpr size_t kCloseEnoughParts = 50;  // A plan within one such part of the least possible is kept.
  constexpr double kPromotion = 2.5;  // A block that stuck out is placed as if it were this much larger next time.
  std::vector<double> priority;
  priority.reserve(allocations.size());
  for (const Allocation& allocation : allocations) priority.push_back(static_cast<double>(allocation.bytes));
  std::vector<size_t> order(allocations.size()), offsets(allocations.size());
  std::iota(order.begin(), order.end(), 0);
  size_t best = pack_in_step_order(allocations, steps);
  // Many long lifetimes make a try take quadratic time. Real models stay far below this budget.
  size_t budget = (size_t{1} << 20) + 16 * allocations.size();
  for (int attempt = 0; attempt < kTries && best - least_possible > least_possible / kCloseEnoughParts; ++attempt) {
    std::ranges::stable_sort(order, [&](size_t a, size_t b) { return priority[a] > priority[b]; });
    Occupancy occupancy(steps);
    size_t total = 0;
    for (const size_t i : order) {
      const size_t bytes = round_up(allocations[i].bytes, kAlignment);
      offsets[i] = occupancy.take(bytes, allocations[i].steps);
      if (occupancy.ranges_seen() > budget) return best;
      total = std::max(total, offsets[i] + bytes);
      if (offsets[i] + bytes > least_possible) priority[i] *= kPromotion;
    }
    budget -= occupancy.ranges_seen();
    if (total >= best) continue;
    best = total;
    for (size_t i = 0; i < offsets.size(); ++i) allocations[i].offset = offsets[i];
  }
  return best;
}

}  // namespace weft
