#pragma once

#include "subgraph/graph/node_kind.h"

namespace weft {

// What create makes once, for every shape: a graph that owns its constants. It never changes afterwards.
struct Model {
  Graph graph;
  Target target;
  size_t weight_bytes = 0;
};

// For the best kernels that this processor runs, from the public fields of the same names.
Result<Target> make_target(const char* max_isa, const weft_allocator& allocator, uint32_t disabled_optimizations,
                           bool fp16_arithmetic);

// Drops dead nodes, folds constants, and packs or copies those that remain.
Result<Model> build_model(Graph graph, const Target& target);

}  // namespace weft
