#include "subgraph/plan/placement.h"

#include <algorithm>

#include "base/sanitizer.h"
#include "subgraph/plan/memory_plan.h"

namespace weft {
namespace {

constexpr size_t kNoAllocation = SIZE_MAX;
constexpr size_t kFenceBytes = kAddressSanitizer ? kAlignment : 0;  // See Fences.

class Placer {
 public:
  Placer(const Graph& graph, const std::vector<LoweredStep>& steps)
      : graph_(graph), steps_(steps), ends_(graph.values.size()), allocation_of_(graph.values.size(), kNoAllocation) {}

  Result<Placement> place() {
    for (size_t s = 0; s < steps_.size(); ++s) {
      for (const auto* operands : {&steps_[s].inputs, &steps_[s].outputs}) {
        for (const ValueId id : *operands) {
          if (id != kNoValue) ends_[graph_.home(id)] = s + 1;
        }
      }
    }
    size_t total = 0;
    for (size_t s = 0; s < steps_.size(); ++s) {
      for (const ValueId id : steps_[s].outputs) {
        allocate(s, graph_.home(id));
        if (__builtin_add_overflow(total, graph_.values[id].bytes() + kAlignment + kFenceBytes, &total)) {
          return unsupported("the tensors together are larger than the address space");
        }
      }
    }
    for (Allocation& allocation : allocations_) allocation.bytes += kFenceBytes;
    Placement placement{{}, pack_allocations(allocations_)};
    placement.addresses.reserve(graph_.values.size());
    for (ValueId id = 0; id < graph_.values.size(); ++id) placement.addresses.push_back(address(id));
    return placement;
  }

 private:
  void allocate(size_t s, ValueId id) {
    if (graph_.values[id].is_external() || allocation_of_[id] != kNoAllocation) return;
    allocation_of_[id] = id == steps_[s].outputs[0] ? dying_input(s, graph_.values[id].bytes()) : kNoAllocation;
    if (allocation_of_[id] == kNoAllocation) {
      allocation_of_[id] = allocations_.size();
      allocations_.push_back({graph_.values[id].bytes(), {s, 0}});
    }
    allocations_[allocation_of_[id]].steps.end = ends_[id];
  }

  // An allocation of this size that step `s` is the last to read, and only in ways that let it run in place.
  size_t dying_input(size_t s, size_t bytes) const {
    const LoweredStep& step = steps_[s];
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      if (step.inputs[i] == kNoValue || !step.op->runs_in_place(i)) continue;
      const ValueId candidate = graph_.home(step.inputs[i]);
      const size_t allocation = allocation_of_[candidate];
      if (allocation == kNoAllocation || ends_[candidate] != s + 1 || allocations_[allocation].bytes != bytes) continue;
      bool safe = true;
      for (size_t k = 0; k < step.inputs.size(); ++k) {
        safe &= step.inputs[k] == kNoValue || graph_.home(step.inputs[k]) != candidate || step.op->runs_in_place(k);
      }
      if (safe) return allocation;
    }
    return kNoAllocation;
  }

  Address address(ValueId id) const {
    const Value& home = graph_.values[graph_.home(id)];
    const size_t offset = graph_.values[id].offset, allocation = allocation_of_[graph_.home(id)];
    if (home.is_external()) return {Address::kFirstExternal + home.external, offset};
    if (home.data) return {Address::kAbsolute, reinterpret_cast<uintptr_t>(home.data) + offset};
    // A value that no step writes is empty or unread, but gets a valid pointer all the same.
    if (allocation == kNoAllocation) return {Address::kWorkspace};
    return {Address::kWorkspace, allocations_[allocation].offset + offset, graph_.values[id].bytes()};
  }

  const Graph& graph_;
  const std::vector<LoweredStep>& steps_;
  std::vector<size_t> ends_;  // By owner: one past the last step that touches it.
  std::vector<size_t> allocation_of_;
  std::vector<Allocation> allocations_;
};

}  // namespace

Result<Placement> place_values(const Graph& graph, const std::vector<LoweredStep>& steps) {
  return Placer(graph, steps).place();
}

}  // namespace weft
