// Runs one part of a session's graph, on whichever lane a call takes.
#pragma once

#include <mutex>

#include "onnx/graph.h"
#include "onnx/provider/lanes.h"
#include "weft_weights.h"

namespace weft::onnx {

// The host's node that stands for one part.
class Kernel : public host::ComputeInfo {
 public:
  Kernel(Lanes& lanes, const host::Graph& graph, const host::Node& fused);

  void compute(host::KernelContext& context);

 private:
  void make_network_once(const host::KernelContext& context);
  Lane::Instance make_instance(Lane& lane);

  Lanes& lanes_;
  std::vector<size_t> input_places_;  // Among the fused node's inputs, for each of the network's.

  // The session keeps the constants, and shows them to the kernel when it runs. So they are not copied, and the network
  // waits for the first run.
  std::mutex mutex_;
  Model source_;
  std::map<size_t, size_t> awaited_constants_;  // From the index of an initialiser to its place among the inputs.
  std::shared_ptr<const model::Network> network_;
  std::unique_ptr<weft_weights, model::HandleDeleter<weft_delete_weights>> weights_;
};

}  // namespace weft::onnx
