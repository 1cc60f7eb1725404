// Which of an interpreter's nodes the delegate takes, and the parts that the host makes of them. It is settled for all
// subgraphs at once, since they call each other and share weights and variables.
#pragma once

#include "model/claim.h"
#include "tflite/delegate/describe.h"

namespace weft::tflite {

// A part as the host sees it.
struct HostPart {
  size_t signature;
  std::vector<int> nodes;
  std::vector<int> inputs, outputs;  // The host's tensors for the signature's ports.
};

struct ClaimedGraph {
  HostGraph graph;
  std::map<int, HostPart> parts;  // By their first node.
  std::vector<std::string> report;
};

struct ClaimedModel {
  std::vector<ClaimedGraph> graphs;
  std::shared_ptr<const model::Network> network;  // With a signature for each part, if there is any.
};

ClaimedModel claim_model(std::span<const HostGraph> graphs);

}  // namespace weft::tflite
