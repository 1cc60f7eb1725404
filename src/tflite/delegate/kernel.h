// The host's node that stands for one part. All parts of an interpreter are signatures of one model, so they share its
// weights, variables and workspace.
#pragma once

#include <mutex>

#include "model/model.h"
#include "tflite/delegate/claim.h"
#include "weft_threads.h"

namespace weft::tflite {

// What the kernels of one interpreter share.
struct Delegation {
  std::vector<ClaimedGraph> graphs;
  std::shared_ptr<weft_threads> threads;
  model::ModelHandle model;
  std::mutex mutex;  // A host may run two of its signatures at once.
};

class Kernel {
 public:
  Kernel(std::shared_ptr<Delegation> delegation, const ClaimedGraph& graph, const host::Partition& partition);

  // Follows the inputs' present shapes, and gives the outputs theirs. One whose shape depends on data becomes dynamic.
  void prepare(host::Context& context);
  void invoke(host::Context& context);

  // Comes before the kernel is deleted.
  void release(host::Context& context);

 private:
  void resize_output(host::Context& context, size_t output, const weft_shape& shape);
  void give_back_block(host::Context& context, size_t output);
  void* provide_output(size_t output, const weft_shape& shape);

  std::shared_ptr<Delegation> delegation_;
  const HostPart& part_;
  std::vector<weft_model_input> inputs_;
  std::vector<weft_model_output> outputs_;
  // The host takes an empty tensor that still has memory for a broken one, and has no call that frees it. So the block
  // of a dynamic output waits here while that is empty.
  std::vector<void*> idle_blocks_;
  host::Context* invoking_ = nullptr;
};

}  // namespace weft::tflite
