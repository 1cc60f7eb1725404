// What a host brings to a runtime, as the tests of this folder need it.
#pragma once

#include <pthreadpool.h>

#include <atomic>
#include <functional>
#include <thread>

#include "support/expect.h"

namespace weft::test {

using PoolHandle = std::unique_ptr<pthreadpool, decltype(&pthreadpool_destroy)>;
using WorkspaceHandle = std::unique_ptr<weft_workspace, decltype(&weft_delete_workspace)>;

PoolHandle make_pool(size_t threads);
WorkspaceHandle make_workspace(const weft_allocator& allocator = {});
RuntimeHandle clone_of(const weft_runtime* source, const weft_runtime_options& options = {});

// Creates a runtime after `adjust` has seen each tensor's description. Constants are read from the graph itself.
RuntimeHandle create_adjusted(const TestGraph& graph, const weft_runtime_options& options,
                              const std::function<void(weft_id, weft_tensor&)>& adjust);

// Whether a call gave this status, and a message with these words in it.
testing::AssertionResult failed_with(weft_status got, weft_status wanted, const std::string& words);

// Runs body(0) to body(count - 1) on threads of their own, which begin together.
void on_threads(size_t count, const std::function<void(size_t)>& body);

// Elementwise steps on [rows, 256], which threads share from about 300 rows on. Tensor 0 is the input.
TestGraph layered_graph(size_t rows, uint64_t seed = 1);

// A runtime with buffers that stay bound.
class BoundRuntime {
 public:
  BoundRuntime(RuntimeHandle runtime, const TestGraph& graph);
  explicit BoundRuntime(const TestGraph& graph, const weft_runtime_options& options = {})
      : BoundRuntime(create_runtime(graph, options), graph) {}

  weft_runtime* get() const { return runtime_.get(); }
  RuntimeHandle& handle() { return runtime_; }
  // Reshapes to the graph's inputs and binds new buffers.
  void bind(const TestGraph& graph);
  Tensor& tensor(weft_id id) { return tensors_.at(id).tensor; }
  std::vector<Tensor> outputs() const;
  // Spoils the outputs first, so that old results cannot pass for new ones.
  std::vector<Tensor> invoke();

 private:
  RuntimeHandle runtime_;
  std::vector<TestGraph::Entry> tensors_;
};

// Keeps account of its blocks, and hands them out dirty.
struct HostAllocator {
  ~HostAllocator() { EXPECT_EQ(held, 0U) << "bytes were not freed"; }
  weft_allocator functions();

  size_t held = 0, peak = 0, calls = 0;
  bool failing = false;
};

// A custom node that copies its float input, after calling `hook`, whose status it returns.
struct HookNode {
  weft_node node();

  std::function<weft_status()> hook = [] { return WEFT_OK; };
};

// The layered graph, with a hook node in its middle.
TestGraph hooked_graph(HookNode& hook, size_t rows);

// Something that threads wait for.
class Event {
 public:
  void set() { set_ = true; }
  void wait() const {
    while (!set_) std::this_thread::yield();
  }

 private:
  std::atomic<bool> set_{false};
};

}  // namespace weft::test
