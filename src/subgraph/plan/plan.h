// What a reshape makes: the steps for one set of shapes, and the places of their tensors.
#pragma once

#include "subgraph/plan/placement.h"
#include "subgraph/plan/prepare.h"
#include "subgraph/plan/tiling.h"

namespace weft {

// One thread's part of the workspace.
struct ThreadMemory {
  void** pointers;
  std::byte* scratch;
  size_t thread;
};

struct Step {
  std::shared_ptr<const Operator> op;
  Work work;
  Tiling tiling;
  std::vector<Address> operands;  // The inputs, then the outputs.
  size_t input_count;
  Origin origin;
  Shape output_shape;
  const Step* next_weighted = nullptr;  // One that follows soon, and whose weights are worth fetching ahead.

  // `bases` is indexed by Address::base.
  Call prepare_call(std::byte* const* bases, ThreadMemory memory, const StopSignal* stop) const {
    void** next = memory.pointers;
    for (const Address& operand : operands) *next++ = operand.resolve(bases);
    return {memory.pointers, memory.pointers + input_count, memory.scratch, stop};
  }
};

// All that invoke needs for one set of input shapes and one thread count. It holds no pointer to a workspace or an
// external buffer, and never changes.
struct Plan {
  struct ExternalUse {
    TensorInfo tensor;
    bool touched = false;  // By some step, so that it must be bound.
  };

  std::vector<Step> steps;
  std::vector<ExternalUse> externals;
  std::vector<Buffer> constants;  // Those that steps read.
  size_t table_bytes = 0;         // What its operators took from the allocator.
  size_t threads = 1;

  // The workspace holds the tensors, then for each thread its operand pointers and its scratch.
  size_t tensor_bytes = 0, pointer_bytes = 0, scratch_bytes = 0;
  size_t workspace_bytes() const { return tensor_bytes + threads * (pointer_bytes + scratch_bytes); }

  ThreadMemory thread_memory(std::byte* workspace, size_t thread) const {
    std::byte* own = workspace + tensor_bytes + thread * (pointer_bytes + scratch_bytes);
    return {reinterpret_cast<void**>(own), own + pointer_bytes, thread};
  }
};

// A graph of the prepared values alone, with the shapes that follow from `input_shapes`, which is indexed like
// Graph::externals.
Result<Graph> infer_values(const PreparedGraph& prepared, std::span<const Shape> input_shapes);

// Infer, fuse, lower, chain, place, tile.
Result<Plan> make_plan(const PreparedGraph& prepared, std::span<const Shape> input_shapes, size_t threads);

}  // namespace weft
