#pragma once

#include <map>
#include <set>

#include "tflite/delegate/host.h"
#include "tflite/mapping/flattener.h"
#include "tflite/mapping/network.h"

namespace weft::tflite {

// The host's graph at the time of delegation.
struct HostGraph {
  std::unique_ptr<Network> network;
  std::map<int, size_t> operator_of;  // By the host's node index.
  std::map<int, size_t> folded_by;    // By tensor: the operator that makes it from a constant.

  const Graph& described() const { return network->description().graphs[0]; }
  void set_description(Graph graph);
};

// A DEQUANTIZE or DENSIFY of a constant is translated in each part that reads its result.
class PartTranslator : public Flattener {
 public:
  explicit PartTranslator(const HostGraph& graph);
  std::optional<std::string> add_node(size_t index);

 private:
  const HostGraph& graph_;
  std::set<size_t> added_;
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
