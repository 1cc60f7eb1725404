// What create does once, for every shape: simplify the graph, fold its constants as far as they are needed, and pack or
// copy them through the store of weights.
#pragma once

#include "subgraph/graph/node_kind.h"
#include "weights/store.h"

namespace weft {

class HeldWeights;
struct Repacking;

// A graph that owns its constants, or has the caller's promise for them. It never changes.
struct PreparedGraph {
  Graph graph;  // Its nodes have moved to `nodes`.
  Target target;
  std::shared_ptr<HeldWeights> weights;
  std::shared_ptr<const Repacking> repacking;  // Null if no layout can follow the shapes.
  Schedule nodes;

  // It grows when a reshape packs a filter in another layout.
  size_t weight_bytes() const;
};

// For the best kernels that this processor runs.
Result<Target> make_target(const weft_runtime_options& options);

// `store` may be null.
Result<PreparedGraph> prepare_graph(Graph graph, const Target& target, std::shared_ptr<WeightStore> store = nullptr);

// Gives `nodes`, at first the prepared ones, the layouts that suit the real shapes of `inferred`.
Status repack_for_shapes(const PreparedGraph& prepared, Graph& inferred, Schedule& nodes);

}  // namespace weft
