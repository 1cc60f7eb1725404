// What a graph means: order of effects, changing shapes, dead nodes and folded constants.
#include "subgraph/heap_probe.h"
#include "subgraph/host.h"

namespace weft::test {
namespace {

constexpr weft_node kAddNode{.op = WEFT_OP_ADD}, kNegateNode{.op = WEFT_OP_NEGATE}, kCopyNode{.op = WEFT_OP_COPY};

TEST(Order, AReadSeesTheLatestEarlierWrite) {
  const weft_node nodes[] = {kAddNode,
                             kNegateNode,
                             kCopyNode,
                             {.op = WEFT_OP_TRANSPOSE, .axes = {2, {1, 0}}},
                             {.op = WEFT_OP_CLAMP, .bounds = {true, -1, 1}}};
  for_each_seed(150, [&](Random& random) {
    TestGraph graph;
    std::vector<weft_id> readable, writable;
    for (const weft_role role :
         {WEFT_INPUT, WEFT_CONSTANT, WEFT_INPUT_OUTPUT, WEFT_INPUT_OUTPUT, WEFT_OUTPUT, WEFT_INTERNAL, WEFT_INTERNAL}) {
      const weft_id id = graph.define(random.tensor({9, 9}), role);
      if (role != WEFT_OUTPUT && role != WEFT_INTERNAL) readable.push_back(id);
      if (role != WEFT_INPUT && role != WEFT_CONSTANT) writable.push_back(id);
    }
    const auto any = [&](const std::vector<weft_id>& ids) { return ids[random.bits() % ids.size()]; };
    for (size_t left = random.between(1, 12); left > 0; --left) {
      const weft_node& node = nodes[random.bits() % std::size(nodes)];
      std::vector<weft_id> inputs{any(readable)};
      if (node.op == WEFT_OP_ADD) inputs.push_back(any(readable));
      readable.push_back(left == 1 ? writable[2] : any(writable));
      graph.operations.push_back({node, inputs, {readable.back()}});
    }
    EXPECT_TRUE(same_bits(run(graph), graph.reference_outputs()));
    EXPECT_TRUE(same_bits(run(graph, {.disabled_optimizations = WEFT_OPTIMIZE_ALL}), graph.reference_outputs()));
  });
}

TEST(Order, HoldsBetweenExternalBuffersThatOverlap) {
  TestGraph graph;
  const Tensor pair = make_tensor({2}, {0, 0});
  const weft_id a = graph.input(pair), cache = graph.input(pair);
  const weft_id before = graph.add(kCopyNode, {cache});
  const weft_id slot = graph.output(graph.add(kNegateNode, {a}));
  const weft_id y = graph.output(graph.add(kAddNode, {before, cache}));
  const RuntimeHandle runtime = create_runtime(graph);
  std::vector<float> given{1, 2}, shared{10, 20, 30}, sums(2);
  const weft_binding bindings[] = {{a, given.data()}, {cache, shared.data()}, {slot, &shared[1]}, {y, sums.data()}};
  require_ok(weft_setup_runtime(runtime.get(), 4, bindings));
  require_ok(weft_invoke_runtime(runtime.get()));
  EXPECT_EQ(shared, (std::vector<float>{10, -1, -2}));
  EXPECT_EQ(sums, (std::vector<float>{10 + 10, 20 - 1}));
}

TEST(Order, AnExternalTensorKeepsItsSize) {
  Random random(1);
  TestGraph graph;
  const weft_id both = graph.define(random.tensor({1}), WEFT_INPUT_OUTPUT);
  graph.operations.push_back({kAddNode, {both, graph.input(random.tensor({3}))}, {both}});
  expect_refused(graph, WEFT_INVALID_ARGUMENT, "has shape [1] but is overwritten with shape [3]");
}

TEST(ChangingShapes, AnUnchangedShapeOrANewPointerRebuildsNothing) {
  WEFT_NEEDS_HEAP_PROBE();
  const TestGraph graph = layered_graph(4), other = layered_graph(4, 2);
  BoundRuntime runtime(graph);
  const weft_shape shape = to_shape({4, 256});
  Tensor moved = other.tensors[0].tensor;
  const weft_binding binding{0, moved.bytes.data()};
  const size_t before = heap::allocations_made();
  require_ok(weft_reshape_input(runtime.get(), 0, &shape));
  require_ok(weft_reshape_runtime(runtime.get()));
  require_ok(weft_setup_runtime(runtime.get(), 1, &binding));
  EXPECT_EQ(heap::allocations_made(), before);

  TestGraph wanted = graph;
  wanted.tensors[0].tensor = moved;
  EXPECT_TRUE(same_bits(runtime.invoke(), run(wanted)));
}

TEST(ChangingShapes, MayPassThroughEmptyAndChangeRank) {
  TestGraph graph = layered_graph(0);
  BoundRuntime runtime(graph);
  for (const Dims& dims : {Dims{0, 256}, Dims{2, 3, 256}, Dims{}, Dims{2, 0, 1}, Dims{5, 1}}) {
    graph.tensors[0].tensor = Random(1).tensor(dims);
    runtime.bind(graph);
    EXPECT_TRUE(outputs_match(runtime.invoke(), graph.reference_outputs(), {}));
  }
}

TEST(ChangingShapes, AFailedReshapeLeavesTheOldPlanAndBuffers) {
  BoundRuntime runtime(layered_graph(2));
  const std::vector<Tensor> wanted = runtime.invoke();
  const weft_shape misfit = to_shape({2, 255}), old = to_shape({2, 256});
  require_ok(weft_reshape_input(runtime.get(), 0, &misfit));
  EXPECT_TRUE(failed_with(weft_reshape_runtime(runtime.get()), WEFT_INVALID_ARGUMENT, "node 0 (multiply): shapes"));
  require_ok(weft_reshape_input(runtime.get(), 0, &old));
  EXPECT_TRUE(same_bits(runtime.invoke(), wanted));
}

TEST(ChangingShapes, AnUnknownRankWaitsForReshape) {
  const DefinedGraph defined{TestGraph{}};
  weft_subgraph* subgraph = defined.subgraph.get();
  const weft_tensor input{.shape = {WEFT_UNKNOWN_RANK}, .role = WEFT_INPUT}, output{.role = WEFT_OUTPUT};
  weft_id x = 0, y = 0;
  require_ok(weft_define_tensor(subgraph, &input, &x));
  require_ok(weft_define_tensor(subgraph, &output, &y));
  require_ok(weft_define_node(subgraph, &kNegateNode, 1, &x, 1, &y));
  weft_runtime* created = nullptr;
  require_ok(weft_create_runtime(subgraph, nullptr, &created));
  const RuntimeHandle runtime{created, weft_delete_runtime};
  EXPECT_TRUE(failed_with(weft_reshape_runtime(created), WEFT_INVALID_STATE, "tensor 0 has no shape yet"));
  EXPECT_EQ(weft_invoke_runtime(created), WEFT_INVALID_STATE);
  EXPECT_EQ(info_of(created).operator_count, 0U);

  TestGraph graph;
  graph.output(graph.add(kNegateNode, {graph.input(Random(1).tensor({2, 3}))}));
  EXPECT_TRUE(same_bits(invoke(clone_of(created).get(), graph), graph.reference_outputs()));
  EXPECT_TRUE(same_bits(invoke(created, graph), graph.reference_outputs()));
}

void expect_operator_counts(const TestGraph& graph, size_t optimized, size_t plain) {
  expect_matches_reference(graph);
  EXPECT_EQ(info_of(graph).operator_count, optimized);
  EXPECT_EQ(info_of(create_runtime(graph, {.disabled_optimizations = WEFT_OPTIMIZE_ALL}).get()).operator_count, plain);
}

TEST(Simplifying, DropsDeadNodesAndTheirConstants) {
  Random random(1);
  TestGraph graph;
  const weft_id x = graph.input(random.tensor({100}));
  graph.add(kNegateNode, {graph.add(kAddNode, {x, graph.constant(random.tensor({100}))})});
  graph.output(graph.add(kNegateNode, {x}));
  expect_operator_counts(graph, 1, 3);
  EXPECT_EQ(info_of(graph).weight_bytes, 0U);
}

TEST(Simplifying, FoldsConstantsAndKeepsOnlyTheResult) {
  Random random(1);
  TestGraph graph;
  const weft_id sum = graph.add(kAddNode, {graph.constant(random.tensor({100})), graph.constant(random.tensor({100}))});
  graph.output(graph.add(kAddNode, {graph.input(random.tensor({100})), graph.add(kNegateNode, {sum})}));
  expect_operator_counts(graph, 1, 3);
  EXPECT_EQ(info_of(graph).weight_bytes, 400U);
}

TEST(Simplifying, StillWritesAConstantOutputAtEveryInvoke) {
  TestGraph graph;
  graph.output(graph.add(kNegateNode, {graph.constant(Random(1).tensor({3}))}));
  BoundRuntime runtime(graph);
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(same_bits(runtime.invoke(), graph.reference_outputs()));
}

}  // namespace
}  // namespace weft::test
