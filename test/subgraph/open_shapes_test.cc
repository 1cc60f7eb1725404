// Shapes that change after create: open dimensions, pins, and reshapes that need no new plan.
#include "subgraph/heap_probe.h"
#include "support/expect.h"
#include "support/layers.h"

namespace weft::test {
namespace {

class OpenShapes : public testing::Test {
 protected:
  OpenShapes() {
    weft_subgraph* created = nullptr;
    require_ok(weft_create_subgraph(&created));
    subgraph_.reset(created);
  }

  weft_id tensor(const weft_tensor& description) {
    weft_id id = WEFT_NO_ID;
    require_ok(weft_define_tensor(subgraph_.get(), &description, &id));
    return id;
  }
  weft_id node(const weft_node& params, const std::vector<weft_id>& inputs, const weft_tensor& result = {}) {
    const weft_id id = tensor(result);
    require_ok(weft_define_node(subgraph_.get(), &params, inputs.size(), inputs.data(), 1, &id));
    return id;
  }
  void create() {
    weft_runtime* created = nullptr;
    require_ok(weft_create_runtime(subgraph_.get(), nullptr, &created));
    runtime_.reset(created);
  }
  weft_status reshape(weft_id input, const Dims& dims) {
    const weft_shape shape = to_shape(dims);
    require_ok(weft_reshape_input(runtime_.get(), input, &shape));
    return weft_reshape_runtime(runtime_.get());
  }
  Dims dims_of(weft_id id) const {
    weft_shape shape;
    require_ok(weft_get_runtime_shape(runtime_.get(), id, &shape));
    return to_dims(shape);
  }

  SubgraphHandle subgraph_{nullptr, weft_delete_subgraph};
  RuntimeHandle runtime_{nullptr, weft_delete_runtime};
};

constexpr weft_node kPoolOfThree{.op = WEFT_OP_MAX_POOLING_2D, .window = {.size = {3, 3}}};

TEST_F(OpenShapes, NothingIsRefusedOnAHint) {
  const weft_id x = tensor({.shape = {4, {1, 1, 1, 2}}, .role = WEFT_INPUT, .open_axes = 0b110});
  const weft_id y = node({.op = WEFT_OP_ABS}, {node(kPoolOfThree, {x})}, {.role = WEFT_OUTPUT});
  create();
  EXPECT_EQ(weft_invoke_runtime(runtime_.get()), WEFT_INVALID_STATE);
  EXPECT_EQ(reshape(x, {1, 2, 9, 2}), WEFT_INVALID_ARGUMENT);
  EXPECT_EQ(reshape(x, {1, 5, 9, 2}), WEFT_OK);
  EXPECT_EQ(dims_of(y), (Dims{1, 3, 7, 2}));
}

TEST_F(OpenShapes, ADeclaredShapeIsStillChecked) {
  EXPECT_THROW(node(kPoolOfThree, {tensor({.shape = {4, {1, 1, 1, 2}}, .role = WEFT_INPUT})}), StatusError);
}

TEST_F(OpenShapes, APinHoldsOnAValueThatRewritesRemove) {
  const weft_node swap{.op = WEFT_OP_TRANSPOSE, .axes = {2, {1, 0}}};
  const weft_id x = tensor({.shape = {2, {2, 3}}, .role = WEFT_INPUT});
  const weft_id swapped = node(swap, {node({.op = WEFT_OP_ABS}, {x})});
  require_ok(weft_pin_shape(subgraph_.get(), swapped, 0b1));
  node({.op = WEFT_OP_NEGATE}, {node(swap, {swapped})}, {.role = WEFT_OUTPUT});
  create();
  EXPECT_EQ(reshape(x, {7, 3}), WEFT_OK);
  EXPECT_EQ(reshape(x, {2, 4}), WEFT_UNSUPPORTED);
  EXPECT_NE(std::string(weft_last_error()).find("the nodes were built for [3,2]"), std::string::npos)
      << weft_last_error();
}

TEST_F(OpenShapes, PinnedValuesMayNotChange) {
  const weft_id x = tensor({.shape = {2, {2, 3}}, .role = WEFT_INPUT});
  const weft_id shape = node({.op = WEFT_OP_SHAPE}, {x}, {.type = WEFT_I64});
  const weft_id size = node({.op = WEFT_OP_REDUCE_PRODUCT}, {shape}, {.type = WEFT_I64});
  const void* data = nullptr;
  bool constant = true;
  require_ok(weft_pin_values(subgraph_.get(), size, &data, &constant));
  EXPECT_EQ(*static_cast<const int64_t*>(data), 6);
  EXPECT_FALSE(constant);
  require_ok(weft_pin_values(subgraph_.get(), x, &data, nullptr));
  EXPECT_EQ(data, nullptr);
  node({.op = WEFT_OP_ABS}, {x}, {.role = WEFT_OUTPUT});
  create();
  EXPECT_EQ(reshape(x, {6, 1}), WEFT_OK);
  EXPECT_EQ(reshape(x, {2, 4}), WEFT_UNSUPPORTED);
}

// Tensor 0 is a mask that is summed. With `length_counts`, its length is added to the result too.
TestGraph graph_with_summed_mask(Random& random, size_t layers, bool length_counts) {
  TestGraph graph;
  const weft_id mask = graph.input(random.tensor({1, 3}));
  const weft_id shape = graph.add({.op = WEFT_OP_SHAPE}, {mask}, {.type = WEFT_I32});
  const weft_id longest = graph.constant(make_tensor({2}, {1, length_counts ? 1.0 : 40.0}, {WEFT_I32}));
  const weft_id room = graph.add({.op = WEFT_OP_CAST}, {graph.add({.op = WEFT_OP_MAXIMUM}, {shape, longest})}, {});
  weft_id x = graph.add({.op = WEFT_OP_ADD}, {graph.add({.op = WEFT_OP_REDUCE_SUM, .axes = {1, {1}}}, {mask}), room});
  for (size_t layer = 0; layer < layers; ++layer) x = graph.add({.op = WEFT_OP_SIN}, {x});
  graph.output(x);
  return graph;
}

TEST(Refit, FollowsAMaskThatGrows) {
  for (const bool length_counts : {false, true}) {
    Random random(0);
    TestGraph graph = graph_with_summed_mask(random, 2, length_counts);
    const RuntimeHandle runtime = create_runtime(graph);
    for (const size_t length : {4, 5, 39, 0, 7, 41, 42, 8, 9}) {
      graph.tensors[0].tensor = random.tensor({1, length});
      EXPECT_TRUE(outputs_match(invoke(runtime.get(), graph), graph.reference_outputs(), {1e-4, 0})) << length;
    }
  }
}

TEST(Refit, LeavesTheClonesPlanAlone) {
  Random random(0);
  const TestGraph first = graph_with_summed_mask(random, 2, false);
  TestGraph second = first;
  second.tensors[0].tensor = random.tensor({1, 9});
  const RuntimeHandle source = create_runtime(first);
  const RuntimeHandle clone = clone_of(source.get());
  EXPECT_TRUE(outputs_match(invoke(source.get(), second), second.reference_outputs(), {1e-4, 0}));
  EXPECT_TRUE(outputs_match(invoke(clone.get(), first), first.reference_outputs(), {1e-4, 0}));
}

TEST(Refit, CostsFarLessThanAPlan) {
  WEFT_NEEDS_HEAP_PROBE();
  const auto bytes_to_grow = [](bool length_counts) {
    Random random(0);
    const RuntimeHandle runtime = create_runtime(graph_with_summed_mask(random, 1000, length_counts));
    size_t before = 0;
    for (const size_t length : {4, 5}) {
      before = heap::bytes_ever_allocated();
      const weft_shape shape = to_shape({1, length});
      require_ok(weft_reshape_input(runtime.get(), 0, &shape));
      require_ok(weft_reshape_runtime(runtime.get()));
    }
    return heap::bytes_ever_allocated() - before;
  };
  EXPECT_LT(20 * bytes_to_grow(false), bytes_to_grow(true));
}

}  // namespace
}  // namespace weft::test
