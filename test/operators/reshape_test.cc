#include "support/expect.h"

namespace weft::test {
namespace {

TestGraph between_negations(const Dims& dims, const weft_node& node) {
  TestGraph graph;
  const weft_id x = graph.add({.op = WEFT_OP_NEGATE}, {graph.input(Random(1).tensor(dims))});
  graph.output(graph.add({.op = WEFT_OP_NEGATE}, {graph.add(node, {x})}));
  return graph;
}

TEST(Reshape, IsFreeBetweenInternalValues) {
  for (const weft_node& node : {weft_node{.op = WEFT_OP_COPY}, weft_node{.op = WEFT_OP_RESHAPE, .dims = {2, {-1, 8}}},
                                weft_node{.op = WEFT_OP_RESHAPE, .axes = {2, {-2, -1}}, .dims = {3, {2, -1, 2}}},
                                weft_node{.op = WEFT_OP_SQUEEZE}, weft_node{.op = WEFT_OP_SQUEEZE, .axes = {1, {-3}}},
                                weft_node{.op = WEFT_OP_EXPAND_DIMS, .axes = {2, {-1, 0}}}}) {
    const TestGraph graph = between_negations({2, 1, 3, 4}, node);
    expect_matches_reference(graph, kExact);
    EXPECT_EQ(describe_plan(create_runtime(graph).get()).find("copy"), std::string::npos);
  }
}

TEST(Reshape, FollowsAShapeComputedFromAnotherInput) {
  Random random(2);
  TestGraph graph;
  const weft_id x = graph.input(random.tensor({24})), like = graph.input(random.tensor({4, 6}));
  graph.output(graph.add({.op = WEFT_OP_RESHAPE}, {x, graph.add({.op = WEFT_OP_SHAPE}, {like}, {WEFT_I32})}));
  const RuntimeHandle runtime = create_runtime(graph);
  EXPECT_TRUE(same_bits(invoke(runtime.get(), graph), graph.reference_outputs()));
  graph.tensors[like].tensor = random.tensor({2, 3, 4});
  EXPECT_TRUE(same_bits(invoke(runtime.get(), graph), graph.reference_outputs()));
}

TEST(Reshape, RefusesDimensionsThatDoNotFit) {
  const auto refused = [](const weft_node& node, const char* words) {
    expect_refused(between_negations({2, 3, 4}, node), WEFT_INVALID_ARGUMENT, words);
  };
  refused({.op = WEFT_OP_RESHAPE, .dims = {2, {5, -1}}}, "node 1 (reshape): 24 elements");
  refused({.op = WEFT_OP_RESHAPE, .dims = {2, {-1, -1}}}, "more than one");
  refused({.op = WEFT_OP_RESHAPE, .axes = {2, {0, 2}}, .dims = {1, {8}}}, "not neighbours");
  refused({.op = WEFT_OP_SQUEEZE, .axes = {1, {1}}}, "is not 1");
  refused({.op = WEFT_OP_EXPAND_DIMS, .axes = {1, {4}}}, "out of range");
}

}  // namespace
}  // namespace weft::test
