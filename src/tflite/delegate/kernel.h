#pragma once

#include "tflite/delegate/claim.h"
#include "tflite/delegate/thread_pool.h"
#include "weft.h"

namespace weft::tflite {

// What the kernels of one graph share.
struct Delegation {
  HostGraph graph;
  std::shared_ptr<const ThreadPool> threads;
  weft_runtime_options options{};  // Without the threads.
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
  void leave_threads_of_parent_process();

  std::shared_ptr<const Delegation> delegation_;
  Part part_;
  std::unique_ptr<weft_runtime, decltype(&weft_delete_runtime)> runtime_{nullptr, weft_delete_runtime};
  std::vector<int> tensors_;            // The inputs, then the outputs.
  std::vector<weft_binding> bindings_;  // For each of `tensors_`.
  std::vector<size_t> ranks_;           // Of the inputs, when they were mapped.
  bool bound_ = false, threaded_ = false;
};

}  // namespace weft::tflite
