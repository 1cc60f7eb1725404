#include "subgraph/host.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "support/aligned.h"

namespace weft::test {
namespace {

TestGraph make_layers(size_t rows, uint64_t seed, const weft_node& middle) {
  Random random(seed);
  TestGraph graph;
  weft_id x = graph.input(Random(seed + 1).tensor({rows, 256}));
  for (int layer = 0; layer < 4; ++layer) {
    const weft_id scaled = graph.add({.op = WEFT_OP_MULTIPLY}, {x, graph.constant(random.tensor({256}, WEFT_F32, 1))});
    x = graph.add({.op = WEFT_OP_ADD}, {x, graph.add({.op = WEFT_OP_SIGMOID}, {scaled})});
    if (layer == 1) x = graph.add(middle, {x});
  }
  graph.output(x);
  return graph;
}

}  // namespace

PoolHandle make_pool(size_t threads) { return {pthreadpool_create(threads), pthreadpool_destroy}; }

WorkspaceHandle make_workspace(const weft_allocator& allocator) {
  weft_workspace* workspace = nullptr;
  require_ok(weft_create_workspace(&allocator, &workspace));
  return {workspace, weft_delete_workspace};
}

RuntimeHandle clone_of(const weft_runtime* source, const weft_runtime_options& options) {
  weft_runtime* clone = nullptr;
  require_ok(weft_clone_runtime(source, &options, &clone));
  return {clone, weft_delete_runtime};
}

RuntimeHandle create_adjusted(const TestGraph& graph, const weft_runtime_options& options,
                              const std::function<void(weft_id, weft_tensor&)>& adjust) {
  const DefinedGraph empty{TestGraph{}};
  weft_subgraph* subgraph = empty.subgraph.get();
  for (weft_id id = 0; id < graph.tensors.size(); ++id) {
    weft_tensor tensor = graph.tensors[id].tensor.describe(graph.tensors[id].role);
    adjust(id, tensor);
    weft_id defined = 0;
    require_ok(weft_define_tensor(subgraph, &tensor, &defined));
  }
  for (const auto& [node, inputs, outputs] : graph.operations) {
    require_ok(weft_define_node(subgraph, &node, inputs.size(), inputs.data(), outputs.size(), outputs.data()));
  }
  weft_runtime* runtime = nullptr;
  require_ok(weft_create_runtime(subgraph, &options, &runtime));
  return {runtime, weft_delete_runtime};
}

testing::AssertionResult failed_with(weft_status got, weft_status wanted, const std::string& words) {
  const std::string message = weft_last_error();
  if (got == wanted && message.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "got " << weft_status_name(got) << ", \"" << message << '"';
}

void on_threads(size_t count, const std::function<void(size_t)>& body) {
  Event go;
  std::vector<std::thread> threads(count);
  for (size_t i = 0; i < count; ++i) {
    threads[i] = std::thread([&, i] {
      go.wait();
      EXPECT_NO_THROW(body(i));
    });
  }
  go.set();
  for (std::thread& thread : threads) thread.join();
}

TestGraph layered_graph(size_t rows, uint64_t seed) { return make_layers(rows, seed, {.op = WEFT_OP_COPY}); }
TestGraph hooked_graph(HookNode& hook, size_t rows) { return make_layers(rows, 1, hook.node()); }

BoundRuntime::BoundRuntime(RuntimeHandle runtime, const TestGraph& graph) : runtime_(std::move(runtime)) {
  bind(graph);
}

void BoundRuntime::bind(const TestGraph& graph) {
  for (weft_id id = 0; id < graph.tensors.size(); ++id) {
    const auto& [tensor, role] = graph.tensors[id];
    const weft_shape shape = to_shape(tensor.dims);
    if (role >= WEFT_INPUT && role != WEFT_OUTPUT) require_ok(weft_reshape_input(get(), id, &shape));
  }
  require_ok(weft_reshape_runtime(get()));
  tensors_ = graph.tensors;
  for (weft_id id = 0; id < tensors_.size(); ++id) {
    auto& [tensor, role] = tensors_[id];
    if (role < WEFT_INPUT || role == WEFT_STATE) continue;
    weft_shape shape;
    require_ok(weft_get_runtime_shape(get(), id, &shape));
    if (role == WEFT_OUTPUT) tensor.resize(to_dims(shape));
    const weft_binding binding{id, tensor.bytes.data()};
    require_ok(weft_setup_runtime(get(), 1, &binding));
  }
}

std::vector<Tensor> BoundRuntime::outputs() const {
  std::vector<Tensor> outputs;
  for (const auto& [tensor, role] : tensors_) {
    if (role == WEFT_OUTPUT || role == WEFT_INPUT_OUTPUT) outputs.push_back(tensor);
  }
  return outputs;
}

std::vector<Tensor> BoundRuntime::invoke() {
  for (auto& [tensor, role] : tensors_) {
    if (role == WEFT_OUTPUT) std::ranges::fill(tensor.bytes, 0xFF);
  }
  require_ok(weft_invoke_runtime(get()));
  return outputs();
}

weft_allocator HostAllocator::functions() {
  const auto allocate = [](void* context, size_t bytes) -> void* {
    auto& self = *static_cast<HostAllocator*>(context);
    void* block = self.failing ? nullptr : allocate_aligned(WEFT_ALIGNMENT, bytes);
    if (!block) return nullptr;
    ++self.calls;
    self.peak = std::max(self.peak, self.held += bytes);
    return std::memset(block, 0xFF, bytes);
  };
  const auto deallocate = [](void* context, void* block, size_t bytes) {
    static_cast<HostAllocator*>(context)->held -= bytes;
    free_aligned(block);
  };
  return {allocate, deallocate, this};
}

weft_node HookNode::node() {
  const auto infer = [](void*, size_t, const weft_shape* inputs, size_t, weft_shape* outputs) {
    outputs[0] = inputs[0];
    return WEFT_OK;
  };
  const auto run = [](void* self, const weft_custom_call* call) {
    const weft_status status = static_cast<HookNode*>(self)->hook();
    size_t bytes = 0;
    weft_get_byte_size(WEFT_F32, call->input_shapes, &bytes);
    std::memcpy(call->outputs[0], call->inputs[0], bytes);
    return status;
  };
  return {.op = WEFT_OP_CUSTOM, .name = "hook", .custom = {infer, run, this}};
}

}  // namespace weft::test
