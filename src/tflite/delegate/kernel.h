#pragma once

#include "tflite/delegate/claim.h"
#include "weft_threads.h"

namespace weft::tflite {

// What the kernels of one graph share.
struct Delegation {
  HostGraph graph;
  std::shared_ptr<weft_threads> threads;
  // The parts of one graph take turns. Those of another may run on another thread meanwhile, so it has its own.
  std::shared_ptr<weft_workspace> workspace;
  weft_runtime_options options{};
};

// The host's node that stands for one part.
class Kernel {
 public:
  Kernel(std::shared_ptr<const Delegation> delegation, const host::Partition& partition);

  // Follows the inputs' present shapes, and gives the outputs theirs.
  void prepare(host::Context& context);
  void invoke(const host::Context& context);

 private:
  void create_runtime(const host::Context& context);
  bool reshape_runtime(const host::Context& context);

  std::shared_ptr<const Delegation> delegation_;
  Part part_;
  std::unique_ptr<weft_runtime, decltype(&weft_delete_runtime)> runtime_{nullptr, weft_delete_runtime};
  std::vector<int> tensors_;            // The inputs, then the outputs.
  std::vector<weft_binding> bindings_;  // For each of `tensors_`.
  std::vector<size_t> ranks_;           // Of the inputs, when they were mapped.
  bool bound_ = false;
};

}  // namespace weft::tflite
