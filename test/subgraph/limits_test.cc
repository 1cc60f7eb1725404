// What lies past the limits is refused, and what lies below them costs in proportion.
#include "subgraph/heap_probe.h"
#include "subgraph/host.h"
#include "support/operations.h"

namespace weft::test {
namespace {

// Each of these graphs adds `nodes` ones to its input, which is tensor 0.
weft_id add_in_a_chain(TestGraph& graph, weft_id one, size_t nodes) {
  weft_id x = 0;
  for (size_t i = 0; i < nodes; ++i) x = graph.add({.op = WEFT_OP_ADD}, {x, one});
  return x;
}

// All parts are alive at once.
weft_id add_in_a_fan(TestGraph& graph, weft_id one, size_t nodes) {
  std::vector<weft_id> parts(nodes);
  for (weft_id& part : parts) part = graph.add({.op = WEFT_OP_ADD}, {0, one});
  return graph.add({.op = WEFT_OP_REDUCE_SUM}, {graph.add({.op = WEFT_OP_CONCATENATE}, parts)});
}

// Each merges into the node before it.
weft_id add_then_clamp(TestGraph& graph, weft_id one, size_t nodes) {
  weft_id x = add_in_a_chain(graph, one, nodes);
  for (size_t i = 0; i < nodes; ++i) x = graph.add({.op = WEFT_OP_CLAMP}, {x});
  return x;
}

// The time is a benchmark. This counts memory, which work that is done over and over again shows in too.
size_t bytes_to_run(weft_id (*build)(TestGraph&, weft_id, size_t), size_t nodes) {
  TestGraph graph;
  graph.input(make_tensor({1}, {0}));
  graph.output(build(graph, graph.constant(make_tensor({}, {1})), nodes));
  const size_t before = heap::bytes_ever_allocated();
  EXPECT_EQ(run(graph)[0].get(0), static_cast<double>(nodes));
  return heap::bytes_ever_allocated() - before;
}

TEST(Limits, GraphsOfAnyFormCostInProportion) {
  WEFT_NEEDS_HEAP_PROBE();
  // Vectors double, so sizes a power of two apart are the ones to compare.
  for (const auto build : {add_in_a_chain, add_in_a_fan, add_then_clamp}) {
    EXPECT_LT(bytes_to_run(build, 8000), 9 * bytes_to_run(build, 1000));
  }
}

TEST(Limits, NothingRecursesByDepth) { EXPECT_LT(bytes_to_run(add_in_a_chain, 100000), 100000U * 10000); }

TEST(Limits, AWorkspaceThatCannotExistIsRefused) {
  HostAllocator allocator;
  const RuntimeHandle runtime = create_runtime(layered_graph(1), {.allocator = allocator.functions()});
  allocator.failing = true;
  const weft_shape huge = to_shape({INT32_MAX, 256}), past_the_limit = to_shape({INT32_MAX, 256, 256});
  EXPECT_TRUE(failed_with(weft_reshape_input(runtime.get(), 0, &past_the_limit), WEFT_UNSUPPORTED, "elements"));
  require_ok(weft_reshape_input(runtime.get(), 0, &huge));
  EXPECT_EQ(weft_reshape_runtime(runtime.get()), WEFT_OUT_OF_MEMORY);
}

// The status of a node on inputs of these shapes, which need no memory.
weft_status check_on(const weft_node& node, const std::vector<Dims>& shapes, weft_type output_type = WEFT_F32) {
  const bool convolves =
      is_among(node.op, {WEFT_OP_CONVOLUTION_2D, WEFT_OP_DEPTHWISE_CONVOLUTION_2D, WEFT_OP_TRANSPOSED_CONVOLUTION_2D});
  std::vector<weft_tensor> inputs(shapes.size());
  std::vector<const weft_tensor*> described;
  for (size_t i = 0; i < shapes.size(); ++i) {
    inputs[i] = {.shape = to_shape(shapes[i]), .role = i == 1 && convolves ? WEFT_CONSTANT : WEFT_INPUT};
    described.push_back(&inputs[i]);
  }
  const weft_tensor output{.type = output_type}, *const outputs = &output;
  return weft_check_node(&node, inputs.size(), described.data(), 1, &outputs, nullptr);
}

TEST(Limits, AResultPastThemIsRefusedAtDefine) {
  if (sizeof(size_t) < 8) GTEST_SKIP() << "these inputs are past the limits of a 32-bit host themselves";
  constexpr size_t kMost = INT32_MAX, kSide = 1 << 21;
  constexpr uint32_t kWide = 1 << 24;
  const struct {
    weft_node node;
    std::vector<Dims> inputs;
    const char* words;
  } cases[] = {
      {{.op = WEFT_OP_ADD}, {{kSide, 1}, {1, kSide}}, "elements"},
      {{.op = WEFT_OP_ADD}, {{kMost, 1, 256}, {1, kMost, 1}}, "elements"},
      {{.op = WEFT_OP_MATRIX_MULTIPLY}, {{kSide, 0}, {0, kSide}}, "elements"},
      {{.op = WEFT_OP_BROADCAST, .dims = {4, {1 << 16, 1 << 16, 1 << 16, 1 << 16}}}, {{}}, "elements"},
      {{.op = WEFT_OP_RESHAPE, .dims = {4, {1 << 16, 1 << 16, 1 << 16, 1 << 16}}}, {{0}}, "elements"},
      {{.op = WEFT_OP_RESHAPE, .dims = {1, {-1}}}, {{kMost, 2}}, "dimension above"},
      {{.op = WEFT_OP_CONCATENATE}, {{kMost}, {kMost}, {2}}, "dimension above"},
      {{.op = WEFT_OP_STACK}, {Dims(WEFT_MAX_RANK, 1)}, "rank"},
      {{.op = WEFT_OP_PAD, .pad = {{UINT32_MAX}, {1}}}, {{1}}, "dimension above"},
      {{.op = WEFT_OP_DEPTH_TO_SPACE, .block_size = 4}, {{1, 1 << 30, 1, 16}}, "dimension above"},
      {{.op = WEFT_OP_RESIZE_NEAREST_2D, .resize = {{kWide, kWide}}}, {{1, 1, 1, 1}}, "elements"},
      {{.op = WEFT_OP_MAX_POOLING_2D, .window = {.size = {1, 1}, .pad_after = {kWide, kWide}}},
       {{1, 1, 1, 1}},
       "elements"},
      {{.op = WEFT_OP_CONVOLUTION_2D, .window = {.dilation = {UINT32_MAX}}}, {{1, 1, 1, 1}, {1, 2, 1, 1}}, "span"},
      {{.op = WEFT_OP_TRANSPOSED_CONVOLUTION_2D, .window = {.stride = {256, 256}}},
       {{1, 1 << 15, 1 << 15, 1}, {1, 1, 1, 1}},
       "elements"}};
  for (const auto& [node, inputs, words] : cases) {
    EXPECT_TRUE(failed_with(check_on(node, inputs), WEFT_UNSUPPORTED, words)) << weft_op_name(node.op);
  }
  EXPECT_TRUE(failed_with(check_on({.op = WEFT_OP_ARG_MAX}, {{kMost, 2}}, WEFT_I64), WEFT_UNSUPPORTED, "chooses from"));
  EXPECT_EQ(check_on({.op = WEFT_OP_ADD}, {{1 << 20, 1}, {1, 1 << 20}}), WEFT_OK) << "exactly at the limit";
}

TEST(Limits, TooManyOperandsAreRefused) {
  const DefinedGraph defined(layered_graph(1));
  const weft_node node{.op = WEFT_OP_CONCATENATE};
  const std::vector<weft_id> ids((1 << 24) + 1);
  EXPECT_TRUE(failed_with(weft_define_node(defined.subgraph.get(), &node, ids.size(), ids.data(), 1, ids.data()),
                          WEFT_UNSUPPORTED, "at most 16777216"));
}

}  // namespace
}  // namespace weft::test
