// ONNX Runtime lets many threads run a session at once, and a model of Weft's serves one at a time. So each call takes
// a free lane, which has a workspace and its own model of every part. Lanes share weights.
#pragma once

#include <map>
#include <mutex>

#include "model/model.h"
#include "model/plugin_options.h"
#include "onnx/provider/host.h"

namespace weft::onnx {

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

}  // namespace weft::onnx
