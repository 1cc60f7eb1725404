// Names each constant by where it comes from, so that the store can be asked for what was made of it before anything is
// loaded or computed.
#pragma once

#include <span>

#include "subgraph/graph/node_kind.h"

namespace weft {

// Constants of one identity have the same type, shape, quantisation and bytes.
struct Identity {
  Digest digest;
  bool portable = true;  // It means the same in other graphs and processes. Otherwise it is a place in this graph.

  Identity& add(const Identity& other) {
    digest.add(other.digest);
    portable &= other.portable;
    return *this;
  }
};

// By value, for the constants that the graph's nodes read. `folds` are the nodes that compute constants, in order. A
// constant with no key is known by its contents if they are at hand and take at most `most_content_bytes`.
std::vector<Identity> identify_constants(const Graph& graph, std::span<const Node> folds, const Target& target,
                                         size_t most_content_bytes);

}  // namespace weft
