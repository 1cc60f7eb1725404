// Sizes that would wrap a 32-bit size_t. The tensors are only described, so nothing large is touched.
#include <gtest/gtest.h>

#include "support/test_graph.h"

namespace weft::test {
namespace {

constexpr size_t kMostElements = size_t{1} << 27;

class SmallAddressSpace : public testing::Test {
 protected:
  void SetUp() override {
    if (sizeof(size_t) != 4) GTEST_SKIP() << "size_t has 64 bits";
    weft_subgraph* made = nullptr;
    require_ok(weft_create_subgraph(&made));
    subgraph_.reset(made);
  }

  weft_id define(const Dims& dims, weft_role role = WEFT_INPUT) {
    weft_tensor tensor{.shape = to_shape(dims), .role = role};
    if (role == WEFT_CONSTANT) tensor.loader.load = [](void*, void*, size_t) { return WEFT_OK; };
    weft_id id = 0;
    require_ok(weft_define_tensor(subgraph_.get(), &tensor, &id));
    return id;
  }

  weft_id add(const weft_node& node, const std::vector<weft_id>& inputs, weft_role role = WEFT_OUTPUT) {
    const weft_id output = define({}, role);
    require_ok(weft_define_node(subgraph_.get(), &node, inputs.size(), inputs.data(), 1, &output));
    return output;
  }

  // Of defining the graph and creating a runtime.
  template <class Define>
  weft_status status_of(Define define_graph) {
    try {
      define_graph();
    } catch (const StatusError& error) {
      return error.status;
    }
    weft_runtime* runtime = nullptr;
    const weft_status status = weft_create_runtime(subgraph_.get(), nullptr, &runtime);
    weft_delete_runtime(runtime);
    return status;
  }

  SubgraphHandle subgraph_{nullptr, weft_delete_subgraph};
};

TEST_F(SmallAddressSpace, RefusesShapes) {
  const auto refused = [&](auto define_graph) { return status_of(define_graph) == WEFT_UNSUPPORTED; };
  EXPECT_FALSE(refused([&] { add({.op = WEFT_OP_NEGATE}, {define({kMostElements})}); }));
  EXPECT_TRUE(refused([&] { define({kMostElements + 1}); }));
  EXPECT_TRUE(refused([&] { define({65536, 65536}); }));
  EXPECT_TRUE(refused([&] { add({.op = WEFT_OP_ADD}, {define({65536, 1}), define({65536})}); }));
  EXPECT_TRUE(
      refused([&] { add({.op = WEFT_OP_PAD, .pad = {.before = {1U << 31}, .after = {1U << 31}}}, {define({4})}); }));
  EXPECT_TRUE(refused([&] { add({.op = WEFT_OP_CONCATENATE}, std::vector(32, define({kMostElements}))); }));
}

// One column is padded to a whole panel.
TEST_F(SmallAddressSpace, RefusesWeights) {
  const Dims row{1, kMostElements};
  EXPECT_EQ(status_of([&] {
              add({.op = WEFT_OP_FULLY_CONNECTED}, {define(row), define(row, WEFT_CONSTANT)});
            }),
            WEFT_OUT_OF_MEMORY);
}

TEST_F(SmallAddressSpace, RefusesAWorkspace) {
  const auto eight_tensors_at_once = [&] {
    const weft_id x = define({kMostElements});
    std::vector<weft_id> held(8);
    float slope = 1;  // Equal nodes would be merged.
    for (weft_id& id : held) id = add({.op = WEFT_OP_LEAKY_RELU, .alpha = ++slope}, {x}, WEFT_INTERNAL);
    for (const weft_id id : held) add({.op = WEFT_OP_REDUCE_SUM}, {id});
  };
  EXPECT_EQ(status_of(eight_tensors_at_once), WEFT_UNSUPPORTED);
}

TEST_F(SmallAddressSpace, RefusesScratch) {
  EXPECT_EQ(status_of([&] {
              add({.op = WEFT_OP_ATTENTION}, std::vector(3, define({1, 1, 1, kMostElements})));
            }),
            WEFT_OUT_OF_MEMORY);
}

TEST_F(SmallAddressSpace, PlansAChainOfVeryWideRows) {
  const auto signal = [&] {
    const weft_id x = add({.op = WEFT_OP_NEGATE}, {define({1, 1, size_t{1} << 23, 2})}, WEFT_INTERNAL);
    add({.op = WEFT_OP_DEPTHWISE_CONVOLUTION_2D}, {x, define({1, 1, 1, 2}, WEFT_CONSTANT)});
  };
  EXPECT_EQ(status_of(signal), WEFT_OK);
}

}  // namespace
}  // namespace weft::test
