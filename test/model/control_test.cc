// Calls, branches, loops and variables.
#include <atomic>
#include <thread>

#include "model/structure.h"
#include "model/test_network.h"

namespace weft::model::test {
namespace {

class Flow : public ModelTest {
 protected:
  // A graph that gives its argument times a number.
  size_t scaling_graph(double factor) {
    const size_t graph = net.add_graph();
    const TensorIndex y = net.add(graph, {net.add_input(graph)}, [=](const Values& in) { return in[0] * factor; });
    net.graphs[graph].outputs = {y};
    return graph;
  }

  // Doubles x for as long as its sum is below `limit`, which it reads from the main graph.
  void add_doubling_loop() {
    const TensorIndex x = net.add_input(0), limit = net.add_input(0);
    const size_t test = net.add_graph();
    const TensorIndex below = net.add(test, {net.add_input(test), limit}, [](const Values& in) {
      return less(reduce(WEFT_OP_REDUCE_SUM, in[0], {0}), in[1]);
    });
    net.graphs[test].outputs = {below};
    const Tensors result = net.add_control(0, Control::kWhile, {test, scaling_graph(2)}, {x}, 1);
    net.add_signature(0, {WEFT_F32, WEFT_F32}, result, {WEFT_F32});
  }
};

TEST_F(Flow, ABranchOnAShapeStaysWithinOneSegment) {
  const TensorIndex x = net.add_input(0);
  const TensorIndex single = net.add(0, {x}, [](const Values& in) { return equal(size_of(in[0], 0), 1); });
  const Tensors y = net.add_control(0, Control::kBranch, {scaling_graph(10), scaling_graph(-1)}, {single, x}, 1);
  net.add_signature(0, {WEFT_F32}, y, {WEFT_F32});
  EXPECT_EQ(run_one({list({1, 2})}), list({-1, -2}));
  EXPECT_EQ(run_one({list({3})}), list({30}));
  EXPECT_EQ(run_one({list({1, 2, 3})}), list({-1, -2, -3}));
  EXPECT_EQ(profile().segment_count, 1);
  EXPECT_EQ(profile().translation_count, 2);
}

TEST_F(Flow, ABranchOnDataMayGiveEitherShape) {
  const TensorIndex condition = net.add_input(0), x = net.add_input(0);
  const size_t fixed = net.add_graph();
  net.add_input(fixed);
  net.graphs[fixed].outputs = {net.add_constant(WEFT_F32, list({7, 8, 9}))};
  const Tensors chosen = net.add_control(0, Control::kBranch, {scaling_graph(2), fixed}, {condition, x}, 1);
  const TensorIndex y = net.add(0, chosen, [](const Values& in) { return in[0] + 1; });
  net.add_signature(0, {WEFT_BOOL, WEFT_F32}, {y, chosen[0]}, {WEFT_F32, WEFT_F32});
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(run({scalar(1), list({1})}), (std::vector{list({3}), list({2})}));
    EXPECT_EQ(run({scalar(0), list({1})}), (std::vector{list({8, 9, 10}), list({7, 8, 9})}));
  }
  EXPECT_EQ(try_run({list({1, 1}), list({1})}), WEFT_INVALID_ARGUMENT);
}

TEST_F(Flow, OneGraphIsInlinedTwiceAndServesACompositeWithoutARule) {
  const size_t triple = scaling_graph(3);
  const Tensors once = net.add_control(0, Control::kCall, {triple}, {net.add_input(0)}, 1);
  const Tensors twice = net.add_control(0, Control::kComposite, {triple}, once, 1);
  net.add_signature(0, {WEFT_F32}, {twice[0], once[0]}, {WEFT_F32, WEFT_F32});
  EXPECT_EQ(run({scalar(1)}), (std::vector{scalar(9), scalar(3)}));
  EXPECT_EQ(profile().segment_count, 1);
}

TEST_F(Flow, WhileTurnsUntilItsConditionFails) {
  add_doubling_loop();
  EXPECT_EQ(run_one({list({1, 2}), scalar(20)}), list({8, 16}));
  EXPECT_EQ(run_one({list({5}), scalar(1)}), list({5}));
  EXPECT_EQ(profile().translation_count, 2);
}

TEST_F(Flow, AnEndlessLoopEndsAtItsDeadline) {
  add_doubling_loop();
  deadline_nanoseconds = 20'000'000;
  EXPECT_EQ(try_run({list({0}), scalar(1)}), WEFT_DEADLINE_EXCEEDED);
  deadline_nanoseconds = 0;
  EXPECT_EQ(run_one({list({1}), scalar(3)}), list({4}));
}

TEST_F(Flow, AnEndlessLoopCanBeCancelledAndTheNextRunIsNot) {
  add_doubling_loop();
  std::atomic<bool> done = false;
  std::thread canceller([&, handle = model()] {
    for (; !done; std::this_thread::sleep_for(std::chrono::milliseconds(5))) weft_cancel_model(handle);
  });
  EXPECT_EQ(try_run({list({0}), scalar(1)}), WEFT_CANCELLED);
  done = true;
  canceller.join();
  EXPECT_EQ(run_one({list({1}), scalar(3)}), list({4}));
}

TEST_F(Flow, ALoopCarriesAGrowingValueAndCollectsParts) {
  const size_t body = net.add_graph();
  const TensorIndex turn = net.add_input(body), going = net.add_input(body), sofar = net.add_input(body);
  const TensorIndex longer = net.add(body, {sofar, turn}, [](const Values& in) {
    return concatenate({in[0], expand_dims(in[1], {0})}, 0);
  });
  const TensorIndex square = net.add(body, {turn}, [](const Values& in) { return in[0] * in[0]; });
  net.tensors[square].declared = TensorType{WEFT_I64, {}};
  net.graphs[body].outputs = {going, longer, square};
  const TensorIndex limit = net.add_input(0), start = net.add_constant(WEFT_I64, list({-1}));
  const Tensors results = net.add_control(0, Control::kLoop, {body}, {limit, kNoTensor, start}, 2);
  net.add_signature(0, {WEFT_I64}, results, {WEFT_I64, WEFT_I64});
  EXPECT_EQ(run({scalar(4)}), (std::vector{list({-1, 0, 1, 2, 3}), list({0, 1, 4, 9})}));
  EXPECT_EQ(run({scalar(0)}), (std::vector{list({-1}), list({})}));
  EXPECT_EQ(run({scalar(300)}).at(1).numbers.at(299), 299 * 299);
}

TEST_F(Flow, SignaturesShareVariablesUntilAReset) {
  net.variables = {{"total"}, {"calls", TensorType{WEFT_F32, {}}}};
  const size_t start = net.add_graph(), peek = net.add_graph();
  net.add(
      start, {}, 0, [](Site& site) { site.assign_variable(0, site.builder().scalar(100)); }, true);
  net.add_control(0, Control::kOnce, {start}, {}, 0);
  const Rule accumulate = [](Site& site) {
    site.assign_variable(0, site.read_variable(0) + site.input(0));
    site.assign_variable(1, site.read_variable(1) + 1);
  };
  net.add(0, {net.add_input(0)}, 0, accumulate, true);
  const auto read = [&](size_t graph, size_t variable) {
    return net.add(
        graph, {}, 1, [=](Site& site) { site.set_output(0, site.read_variable(variable)); }, true);
  };
  net.add_signature(0, {WEFT_F32}, read(0, 0), {WEFT_F32});
  net.add_signature(peek, {}, {read(peek, 0)[0], read(peek, 1)[0]}, {WEFT_F32, WEFT_F32});

  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(try_run({}, 1), WEFT_INVALID_STATE);
    EXPECT_EQ(run_one({scalar(1)}), scalar(101));
    EXPECT_EQ(run_one({scalar(2)}), scalar(103));
    EXPECT_EQ(profile().segment_count, 1);
    EXPECT_EQ(run({}, 1), (std::vector{scalar(103), scalar(2)}));
    ASSERT_EQ(weft_reset_model(model()), WEFT_OK);
  }
}

TEST_F(Flow, AWindowOfPastFramesSlidesInPlaceWhileOthersReadAndReplaceIt) {
  net.variables = {{"past", TensorType{WEFT_F32, {1, {3}}}}};
  const size_t peek = net.add_graph(), replace = net.add_graph();
  const Rule slide = [](Site& site) {
    const Value window = concatenate({site.read_variable(0), site.input(0)}, 0);
    site.assign_variable(0, slice(window, 0, 1, INT32_MAX));
    site.set_output(0, window * 2);
  };
  const Rule read = [](Site& site) { site.set_output(0, site.read_variable(0)); };
  const Rule assign = [](Site& site) { site.assign_variable(0, site.input(0)); };
  net.add_signature(0, {WEFT_F32}, net.add(0, {net.add_input(0)}, 1, slide, true), {WEFT_F32});
  net.add_signature(peek, {}, net.add(peek, {}, 1, read, true), {WEFT_F32});
  net.add(replace, {net.add_input(replace)}, 0, assign, true);
  net.add_signature(replace, {WEFT_F32}, {}, {});

  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(run_one({list({1})}), list({0, 0, 0, 2}));
    EXPECT_EQ(run_one({list({2})}), list({0, 0, 2, 4}));
    EXPECT_EQ(run_one({list({3})}), list({0, 2, 4, 6}));
    EXPECT_EQ(run_one({}, 1), list({1, 2, 3}));
    EXPECT_EQ(run_one({list({4})}), list({2, 4, 6, 8}));
    run({list({7, 8})}, 2);
    EXPECT_EQ(run_one({list({5})}), list({14, 16, 10}));
    EXPECT_EQ(run_one({list({6})}), list({16, 10, 12}));
    // A longer frame makes the window outgrow its buffer.
    const std::vector<double> ones(100, 1);
    EXPECT_EQ(run_one({list(ones)}).numbers.size(), 102);
    EXPECT_EQ(run_one({list({9})}).numbers.at(0), 12);
    EXPECT_EQ(run_one({}, 1).numbers.back(), 9);
    ASSERT_EQ(weft_reset_model(model()), WEFT_OK);
  }
}

TEST_F(Flow, AGraphThatCallsItselfIsRefused) {
  net.add_signature(0, {WEFT_F32}, net.add_control(0, Control::kCall, {0}, {net.add_input(0)}, 1), {WEFT_F32});
  EXPECT_EQ(try_run({scalar(1)}), WEFT_UNSUPPORTED);
  EXPECT_TRUE(last_error_has("call themselves")) << weft_last_error();
}

TEST_F(Flow, CallsThatMultiplyPastTheLimitAreRefusedAtOnce) {
  size_t inner = scaling_graph(1);
  for (size_t level = 2; level < kMaxGraphDepth; ++level) {
    const size_t outer = net.add_graph();
    const Tensors half = net.add_control(outer, Control::kCall, {inner}, {net.add_input(outer)}, 1);
    net.graphs[outer].outputs = net.add_control(outer, Control::kCall, {inner}, half, 1);
    inner = outer;
  }
  net.add_signature(inner, {WEFT_F32}, net.graphs[inner].outputs, {WEFT_F32});
  EXPECT_EQ(try_run({scalar(1)}), WEFT_UNSUPPORTED);
  EXPECT_TRUE(last_error_has("operators")) << weft_last_error();
}

}  // namespace
}  // namespace weft::model::test
