#pragma once

#include "subgraph/node_kind.h"

namespace weft {

// What create makes once, for every shape: a graph that owns its constants. It never changes afterwards.
struct Model {
  Graph graph;
  Target target;
  size_t weight_bytes = 0;
};

// Drops dead nodes, folds constants, and packs or copies those that remain.
Result<Model> build_model(Graph graph, const Target& target);

}  // namespace weft
