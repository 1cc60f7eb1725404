#pragma once

#include <map>

#include "tflite/delegate/host.h"
#include "tflite/mapping/network.h"

namespace weft::tflite {

// The host's graph at the time of delegation.
struct HostGraph {
  Network network;
  std::map<int, size_t> operator_of;  // By the host's node index.
};

// Nodes that run as one Weft runtime. Constants, folded or not, are neither its inputs nor its outputs.
struct Part {
  Part(const HostGraph& graph, const host::Partition& partition);

  std::vector<size_t> operators;
  std::vector<int> inputs, outputs;
};

struct Claim {
  std::vector<int> nodes;
  std::map<int, std::string> left;  // The reason for each other node.
  size_t part_count = 0;
};

// Chooses the nodes that Weft can run, in the parts that the host would then form.
Claim claim_nodes(host::Context& context, const HostGraph& graph);

}  // namespace weft::tflite
