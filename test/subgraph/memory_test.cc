// Shared weights, shared workspaces, the host's allocator, and where constants come from.
#include <cstring>

#include "subgraph/heap_probe.h"
#include "subgraph/host.h"

namespace weft::test {
namespace {

constexpr size_t kLayerBytes = size_t{256} * 256 * sizeof(float);

TestGraph dense_layers(size_t layers, uint64_t seed = 1) {
  Random random(seed);
  TestGraph graph;
  weft_id x = graph.input(random.tensor({3, 256}));
  for (size_t i = 0; i < layers; ++i) {
    x = graph.add({.op = WEFT_OP_FULLY_CONNECTED}, {x, graph.constant(random.tensor({256, 256}, WEFT_F32, 0.1))});
  }
  graph.output(x);
  return graph;
}

// As create_adjusted(), for the constants alone.
RuntimeHandle create_adapted(const TestGraph& graph, const weft_runtime_options& options,
                             const std::function<void(const Tensor&, weft_tensor&)>& adapt) {
  return create_adjusted(graph, options, [&](weft_id id, weft_tensor& description) {
    if (description.role == WEFT_CONSTANT) adapt(graph.tensors[id].tensor, description);
  });
}

weft_workspace_info sizes_of(const WorkspaceHandle& workspace) {
  weft_workspace_info info;
  require_ok(weft_get_workspace_info(workspace.get(), &info));
  return info;
}

TEST(Weights, AreHeldOnceByARuntimeAndItsClones) {
  HostAllocator allocator;
  const weft_runtime_options options{.allocator = allocator.functions()};
  const TestGraph graph = dense_layers(4);
  RuntimeHandle first = create_runtime(graph, options);
  const weft_runtime_info info = info_of(first.get());
  EXPECT_NEAR(info.weight_bytes, 4 * kLayerBytes, 0.25 * kLayerBytes);
  EXPECT_EQ(allocator.held, info.weight_bytes + info.table_bytes + info.held_workspace_bytes);

  const size_t before = allocator.held;
  const RuntimeHandle second = clone_of(first.get(), options);
  EXPECT_EQ(allocator.held - before, info.workspace_bytes);
  first.reset();
  EXPECT_EQ(allocator.held, before);
  EXPECT_TRUE(outputs_match(invoke(second.get(), graph), graph.reference_outputs(), {}));
}

TEST(Weights, ServeClonesAtOnceEachWithItsOwnShapes) {
  const TestGraph graph = dense_layers(2);
  const RuntimeHandle source = create_runtime(graph);
  on_threads(3, [&](size_t i) {
    const PoolHandle pool = make_pool(i + 1);
    TestGraph mine = graph;
    mine.tensors[0].tensor = Random(i).tensor({3 + 50 * i, 256});
    const std::vector<Tensor> wanted = run(mine);
    BoundRuntime runtime(clone_of(source.get(), {.threadpool = pool.get()}), mine);
    for (int round = 0; round < 10; ++round) EXPECT_TRUE(same_bits(runtime.invoke(), wanted));
  });
}

TEST(Weights, AreNotPackedAgainOnReshape) {
  HostAllocator allocator;
  TestGraph graph = dense_layers(2);
  const WorkspaceHandle workspace = make_workspace();
  BoundRuntime runtime(graph, {.allocator = allocator.functions(), .workspace = workspace.get()});
  const size_t before = allocator.peak = allocator.held;
  for (const size_t rows : {40, 1, 0, 5}) {
    graph.tensors[0].tensor = Random(rows).tensor({rows, 256});
    runtime.bind(graph);
    EXPECT_TRUE(outputs_match(runtime.invoke(), graph.reference_outputs(), {}));
  }
  EXPECT_LT(allocator.peak - before, kLayerBytes / 16);
}

TEST(Weights, AreNotRecognisedByTheirAddress) {
  std::vector<uint8_t> place(kLayerBytes);
  const auto put_in_place = [&](const Tensor& tensor, weft_tensor& description) {
    description.data = std::memcpy(place.data(), tensor.bytes.data(), kLayerBytes);
  };
  RuntimeHandle runtime{nullptr, weft_delete_runtime};
  for (const uint64_t seed : {1, 2}) {
    const TestGraph graph = dense_layers(1, seed);
    runtime = create_adapted(graph, {}, put_in_place);
    EXPECT_TRUE(outputs_match(invoke(runtime.get(), graph), graph.reference_outputs(), {}));
  }
}

TEST(Weights, ComeFromLoadersOneAtATime) {
  static size_t loads;
  loads = 0;
  const auto through_loader = [](const Tensor& tensor, weft_tensor& description) {
    description.data = nullptr;
    description.loader.context = const_cast<Tensor*>(&tensor);
    description.loader.load = [](void* source, void* destination, size_t bytes) {
      ++loads;
      std::memcpy(destination, static_cast<const Tensor*>(source)->bytes.data(), bytes);
      return WEFT_OK;
    };
  };
  TestGraph graph = dense_layers(6);
  const weft_id last = graph.operations.back().outputs[0], twice_read = graph.constant(Random(2).tensor({256}));
  graph.output(graph.add({.op = WEFT_OP_ADD}, {graph.add({.op = WEFT_OP_MULTIPLY}, {last, twice_read}), twice_read}));
  graph.add({.op = WEFT_OP_NEGATE}, {graph.constant(Random(3).tensor({2}))});  // Dead, and so never loaded.

  HostAllocator allocator;
  const RuntimeHandle runtime = create_adapted(graph, {.allocator = allocator.functions()}, through_loader);
  EXPECT_EQ(loads, 7U);
  EXPECT_LT(allocator.peak, info_of(runtime.get()).weight_bytes + kLayerBytes * 3 / 2);
  EXPECT_LT(allocator.held, info_of(runtime.get()).weight_bytes + kLayerBytes / 2);
  EXPECT_TRUE(same_bits(invoke(runtime.get(), graph), run(graph)));
}

TEST(Weights, ALoadersFailureFailsCreate) {
  const auto unreadable = [](const Tensor&, weft_tensor& description) {
    description.data = nullptr;
    description.loader.load = [](void*, void*, size_t) {
      weft_set_last_error("the file is cut short");
      return WEFT_INVALID_DATA;
    };
  };
  try {
    create_adapted(layered_graph(1), {}, unreadable);
    ADD_FAILURE() << "the runtime was created";
  } catch (const StatusError& error) {
    EXPECT_TRUE(
        failed_with(error.status, WEFT_INVALID_DATA, "node 0 (multiply): loading input 1: the file is cut short"));
  }
}

TEST(Weights, ArePersistentWithoutACopy) {
  const TestGraph graph = layered_graph(2);
  const auto promise = [](const Tensor& tensor, weft_tensor& description) {
    description.data = tensor.bytes.data();
    description.persistent = true;
  };
  const RuntimeHandle runtime = create_adapted(graph, {}, promise);
  EXPECT_EQ(info_of(runtime.get()).weight_bytes, 0U);
  EXPECT_EQ(info_of(graph).weight_bytes, sizeof(float) * 4 * 256);
  EXPECT_TRUE(same_bits(invoke(runtime.get(), graph), run(graph)));
}

TEST(Workspace, GrowsOnlyWhenItMust) {
  HostAllocator allocator;
  const WorkspaceHandle workspace = make_workspace(allocator.functions());
  BoundRuntime runtime(layered_graph(50), {.workspace = workspace.get()});
  for (const size_t rows : {10, 50, 0, 49}) runtime.bind(layered_graph(rows));
  EXPECT_EQ(allocator.calls, 1U);
  EXPECT_GT(info_of(runtime.get()).held_workspace_bytes, info_of(runtime.get()).workspace_bytes);
  runtime.bind(layered_graph(51));
  EXPECT_EQ(allocator.calls, 2U);
  EXPECT_EQ(allocator.held, info_of(runtime.get()).workspace_bytes);
}

TEST(Workspace, IsSharedThroughGrowthAndItsFailure) {
  HostAllocator allocator;
  WorkspaceHandle workspace = make_workspace(allocator.functions());
  const TestGraph small = layered_graph(4, 1), medium = layered_graph(40, 2), large = layered_graph(400, 2);
  BoundRuntime a(small, {.workspace = workspace.get()}), b(layered_graph(4, 2), {.workspace = workspace.get()});
  workspace.reset();
  b.bind(medium);
  EXPECT_EQ(allocator.held, info_of(b.get()).workspace_bytes);
  EXPECT_TRUE(same_bits(a.invoke(), run(small)));

  allocator.failing = true;
  const weft_shape shape = to_shape({400, 256});
  require_ok(weft_reshape_input(b.get(), 0, &shape));
  EXPECT_EQ(weft_reshape_runtime(b.get()), WEFT_OUT_OF_MEMORY);
  EXPECT_TRUE(same_bits(a.invoke(), run(small)));
  allocator.failing = false;
  b.bind(large);
  EXPECT_TRUE(same_bits(b.invoke(), run(large)));
  EXPECT_TRUE(same_bits(a.invoke(), run(small)));
}

TEST(Workspace, RefusesASecondUserDuringAnInvoke) {
  const WorkspaceHandle workspace = make_workspace();
  HookNode hook;
  BoundRuntime a(hooked_graph(hook, 8), {.workspace = workspace.get()}),
      b(layered_graph(2), {.workspace = workspace.get()});
  hook.hook = [&] {
    const auto busy = [](weft_status got) { return failed_with(got, WEFT_INVALID_STATE, "is using the workspace"); };
    const weft_shape shape = to_shape({400, 256});
    EXPECT_TRUE(busy(weft_invoke_runtime(b.get())));
    EXPECT_TRUE(busy(weft_release_workspace(workspace.get())));
    EXPECT_TRUE(busy(weft_acquire_workspace(workspace.get())));
    EXPECT_EQ(weft_reshape_input(b.get(), 0, &shape), WEFT_OK);
    EXPECT_TRUE(busy(weft_reshape_runtime(b.get())));
    return WEFT_OK;
  };
  EXPECT_TRUE(same_bits(a.invoke(), run(layered_graph(8))));
}

TEST(Workspace, IsReleasedAndAcquiredAgain) {
  HostAllocator allocator;
  const WorkspaceHandle workspace = make_workspace(allocator.functions());
  BoundRuntime runtime(layered_graph(8), {.workspace = workspace.get()});
  require_ok(weft_release_workspace(workspace.get()));
  runtime.bind(layered_graph(20));
  create_runtime(layered_graph(200), {.workspace = workspace.get()});
  EXPECT_EQ(allocator.held, 0U);
  EXPECT_TRUE(failed_with(weft_invoke_runtime(runtime.get()), WEFT_INVALID_STATE, "released"));

  require_ok(weft_acquire_workspace(workspace.get()));
  EXPECT_EQ(allocator.held, info_of(runtime.get()).workspace_bytes);
  EXPECT_EQ(sizes_of(workspace).held_bytes, allocator.held);
  EXPECT_TRUE(same_bits(runtime.invoke(), run(layered_graph(20))));
}

TEST(Workspace, IsSuppliedByTheHost) {
  const PoolHandle pool = make_pool(2);
  const WorkspaceHandle workspace = make_workspace();
  require_ok(weft_release_workspace(workspace.get()));
  BoundRuntime runtime(layered_graph(301), {.threadpool = pool.get(), .workspace = workspace.get()});
  const size_t bytes = sizes_of(workspace).needed_bytes;
  const GuardedBuffer block(bytes, Guard::kAfter);
  EXPECT_TRUE(
      failed_with(weft_supply_workspace(workspace.get(), bytes - 1, block.data()), WEFT_INVALID_ARGUMENT, "needs"));
  EXPECT_TRUE(
      failed_with(weft_supply_workspace(workspace.get(), bytes, block.data() + 4), WEFT_INVALID_ARGUMENT, "align"));
  require_ok(weft_supply_workspace(workspace.get(), bytes, block.data()));
  EXPECT_TRUE(same_bits(runtime.invoke(), run(layered_graph(301))));
  EXPECT_NE(block.contents(), std::vector<uint8_t>(bytes, 0xFF));

  const weft_shape shape = to_shape({400, 256});
  require_ok(weft_reshape_input(runtime.get(), 0, &shape));
  EXPECT_TRUE(failed_with(weft_reshape_runtime(runtime.get()), WEFT_OUT_OF_MEMORY, "the supplied workspace"));
}

// Each allocation of a whole life cycle fails in turn. The call that meets the failure is tried again.
TEST(OutOfMemory, GivesAStatusLeaksNothingAndCanBeRetried) {
  WEFT_NEEDS_HEAP_PROBE();
  Random random(5);
  TestGraph graph;
  const weft_id x = graph.input(random.tensor({1, 5, 5, 4})), memory = graph.define(make_tensor({}, {0}), WEFT_STATE);
  const weft_id filter = graph.add({.op = WEFT_OP_NEGATE}, {graph.constant(random.tensor({4, 3, 3, 4}))});
  weft_id y = graph.add({.op = WEFT_OP_CONVOLUTION_2D, .name = "a name too long to fit in a string"}, {x, filter});
  y = graph.add({.op = WEFT_OP_RESHAPE},
                {graph.add({.op = WEFT_OP_ADD}, {y, memory}), graph.add({.op = WEFT_OP_SHAPE}, {y}, {WEFT_I32})});
  y = graph.output(graph.add({.op = WEFT_OP_SIGMOID}, {y}));
  std::vector<weft_tensor> tensors;
  for (const auto& [tensor, role] : graph.tensors) {
    tensors.emplace_back(tensor.describe(role)).data = role == WEFT_CONSTANT ? tensor.bytes.data() : nullptr;
  }
  TestGraph reshaped = graph;
  Tensor& input = reshaped.tensors[x].tensor = random.tensor({2, 6, 5, 4});
  const weft_shape shape = to_shape(input.dims);
  const Tensor wanted = BoundRuntime(reshaped).invoke()[0];
  const weft_tensor *const operand = &tensors[x], *const result = &tensors[y];
  const weft_node negate{.op = WEFT_OP_NEGATE};

  size_t refusals = 0;
  const auto call = [&](auto function, auto... arguments) {
    weft_status status = function(arguments...);
    if (status == WEFT_OUT_OF_MEMORY) {
      ++refusals;
      status = function(arguments...);
    }
    require_ok(status);
  };
  for (size_t position = 0, failed = 1; failed; ++position) {
    Tensor output = Tensor().resize(wanted.dims);
    const weft_binding bindings[] = {{x, input.bytes.data()}, {y, output.bytes.data()}};
    weft_runtime_options options{
        .scheduler = {[](void*, weft_task task, void* data, size_t) { task(data, 1); }, nullptr, 2}};
    weft_subgraph* subgraph = nullptr;
    weft_runtime *first = nullptr, *runtime = nullptr;
    weft_operator* op = nullptr;
    weft_id id = 0;
    const size_t blocks = heap::blocks_alive();

    heap::fail_after(position);
    call(weft_create_workspace, nullptr, &options.workspace);
    call(weft_create_subgraph, &subgraph);
    for (const weft_tensor& tensor : tensors) call(weft_define_tensor, subgraph, &tensor, &id);
    for (const auto& [node, in, out] : graph.operations) {
      call(weft_define_node, subgraph, &node, in.size(), in.data(), out.size(), out.data());
    }
    call(weft_create_runtime, subgraph, &options, &first);
    call(weft_clone_runtime, first, &options, &runtime);
    call(weft_reshape_input, runtime, x, &shape);
    call(weft_reshape_runtime, runtime);
    call(weft_release_workspace, options.workspace);
    call(weft_acquire_workspace, options.workspace);
    call(weft_setup_runtime, runtime, 2, bindings);
    call(weft_start_runtime, runtime, nullptr, nullptr);
    call(weft_wait_runtime, runtime, WEFT_WAIT_FOREVER);
    call(weft_check_node, &negate, 1, &operand, 1, &result, nullptr);
    call(weft_create_operator, &negate, 1, &operand, 1, &result, nullptr, &op);
    weft_delete_operator(op);
    weft_delete_runtime(runtime);
    weft_delete_runtime(first);
    weft_delete_subgraph(subgraph);
    weft_delete_workspace(options.workspace);
    failed = heap::stop_failing();

    ASSERT_EQ(heap::blocks_alive(), blocks) << "when allocation " << position << " failed";
    ASSERT_EQ(output.bytes, wanted.bytes) << "when allocation " << position << " failed";
  }
  EXPECT_GT(refusals, 100U);
}

}  // namespace
}  // namespace weft::test
