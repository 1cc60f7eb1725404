// Runs the parts of one session. ONNX Runtime lets many threads run a session at once, and a model of Weft's serves one
// at a time. So each call takes a free lane, which has a workspace and its own model of every part. Lanes share
// weights.
#pragma once

#include <mutex>

#include "model/model.h"
#include "model/plugin_options.h"
#include "onnx/graph.h"
#include "onnx/provider/host.h"
#include "weft_weights.h"

namespace weft::onnx {

// Weft's type with the same bytes, if tensors of this type can pass to and from the host.
std::optional<weft_type> exchanged_type(DataType type);

class Kernel;

struct Lane {
  struct Instance {
    model::ModelHandle model;
    std::vector<weft_model_input> inputs;
    std::vector<weft_model_output> outputs;
  };

  const host::KernelContext* context = nullptr;  // Of the call that has the lane.
  std::unique_ptr<weft_workspace, model::HandleDeleter<weft_delete_workspace>> workspace;
  std::map<const Kernel*, Instance> instances;
};

class Lanes {
 public:
  explicit Lanes(model::PluginOptions options) : options_(std::move(options)) {}

  const model::PluginOptions& options() const { return options_; }

  struct Giver {
    void operator()(Lane* lane) const;
    Lanes* lanes;
  };
  using Lease = std::unique_ptr<Lane, Giver>;
  Lease take(const host::KernelContext& context);

  weft_model_options options_for(Lane& lane);

 private:
  const model::PluginOptions options_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Lane>> all_;
  std::vector<Lane*> free_;  // With room for all. The last is the warmest.
  size_t thread_count_ = 0;  // Until the first model is made.
};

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
