// Cancelling, deadlines, timing, background invokes, streams, state and custom nodes.
#include <algorithm>

#include "subgraph/host.h"

namespace weft::test {
namespace {

// On this many threads.
class Invoke : public testing::TestWithParam<size_t> {
 protected:
  static constexpr size_t kRows = 301;

  weft_runtime* get() const { return runtime.get(); }
  // Makes the next invoke stay in its middle until `resume` is set.
  void hold_in_the_middle() {
    hook.hook = [this] {
      reached.set();
      resume.wait();
      return WEFT_OK;
    };
  }
  void expect_still_works() {
    hook = {};
    EXPECT_TRUE(same_bits(runtime.invoke(), run(layered_graph(kRows))));
  }
  bool output_untouched() const {
    return std::ranges::all_of(runtime.outputs()[0].bytes, [](uint8_t byte) { return byte == 0; });
  }

  Event reached, resume;
  HookNode hook;
  PoolHandle pool = make_pool(GetParam());
  BoundRuntime runtime{hooked_graph(hook, kRows), {.threadpool = pool.get(), .profile = true}};
};

INSTANTIATE_TEST_SUITE_P(Threads, Invoke, testing::Values(1, 3));

TEST_P(Invoke, IsCancelledFromAnotherThread) {
  hold_in_the_middle();
  std::thread canceller([&] {
    reached.wait();
    weft_cancel_runtime(get());
    resume.set();
  });
  EXPECT_TRUE(failed_with(weft_invoke_runtime(get()), WEFT_CANCELLED, "cancelled"));
  canceller.join();
  EXPECT_TRUE(output_untouched());
  expect_still_works();
}

TEST_P(Invoke, IgnoresACancelFromBeforeIt) {
  require_ok(weft_cancel_runtime(get()));
  expect_still_works();
}

TEST_P(Invoke, EitherFinishesOrSaysThatItWasCancelled) {
  const std::vector<Tensor> wanted = runtime.invoke();
  std::atomic<bool> done = false;
  std::thread canceller([&] {
    for (Random random(1); !done; weft_cancel_runtime(get())) {
      std::this_thread::sleep_for(std::chrono::microseconds(random.between(0, 2000)));
    }
  });
  for (int i = 0; i < 100; ++i) {
    try {
      EXPECT_TRUE(same_bits(runtime.invoke(), wanted));
    } catch (const StatusError& error) {
      EXPECT_EQ(error.status, WEFT_CANCELLED);
    }
  }
  done = true;
  canceller.join();
}

TEST_P(Invoke, EndsAtItsDeadline) {
  hook.hook = [] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return WEFT_OK;
  };
  weft_timing timing{};
  const weft_invoke_options options{20'000'000, &timing};
  EXPECT_TRUE(failed_with(weft_invoke_runtime_with_options(get(), &options), WEFT_DEADLINE_EXCEEDED, "deadline"));
  EXPECT_TRUE(output_untouched());
  EXPECT_GE(timing.call_nanoseconds, options.deadline_nanoseconds);
  EXPECT_LE(timing.compute_nanoseconds, timing.call_nanoseconds);
  expect_still_works();
}

TEST_P(Invoke, TimesTheCallTheComputationAndEachOperator) {
  weft_timing timing{};
  const weft_invoke_options options{.timing = &timing};
  require_ok(weft_invoke_runtime_with_options(get(), &options));
  uint64_t total = 0;
  weft_operator_profile profile;
  const size_t count = info_of(get()).operator_count;
  for (size_t i = 0; i < count; ++i) {
    require_ok(weft_get_operator_profile(get(), i, &profile));
    total += profile.nanoseconds;
  }
  EXPECT_GT(total, 0U);
  EXPECT_LE(total, timing.compute_nanoseconds);
  EXPECT_LE(timing.compute_nanoseconds, timing.call_nanoseconds);
  EXPECT_EQ(to_dims(profile.output_shape), (Dims{kRows, 256}));
  EXPECT_TRUE(failed_with(weft_get_operator_profile(get(), count, &profile), WEFT_INVALID_ARGUMENT, "no operator"));
}

TEST_P(Invoke, RunsInTheBackground) {
  hold_in_the_middle();
  std::vector<weft_status> seen;
  const weft_completion completion{
      [](void* list, weft_status status) { static_cast<std::vector<weft_status>*>(list)->push_back(status); }, &seen};
  require_ok(weft_start_runtime(get(), nullptr, &completion));
  EXPECT_EQ(weft_wait_runtime(get(), 0), WEFT_STILL_RUNNING);
  EXPECT_EQ(weft_wait_runtime(get(), 1'000'000), WEFT_STILL_RUNNING);
  const auto busy = [](weft_status got) { return failed_with(got, WEFT_INVALID_STATE, "weft_wait_runtime()"); };
  const weft_shape shape{};
  EXPECT_TRUE(busy(weft_invoke_runtime(get())));
  EXPECT_TRUE(busy(weft_start_runtime(get(), nullptr, nullptr)));
  EXPECT_TRUE(busy(weft_reshape_input(get(), 0, &shape)));
  EXPECT_TRUE(busy(weft_reshape_runtime(get())));
  EXPECT_TRUE(busy(weft_setup_runtime(get(), 0, nullptr)));
  EXPECT_TRUE(busy(weft_reset_runtime_state(get())));
  EXPECT_EQ(info_of(clone_of(get()).get()).weight_bytes, info_of(get()).weight_bytes);
  resume.set();
  EXPECT_EQ(weft_wait_runtime(get(), WEFT_WAIT_FOREVER), WEFT_OK);
  EXPECT_EQ(seen, std::vector{WEFT_OK});
  EXPECT_TRUE(same_bits(runtime.outputs(), run(layered_graph(kRows))));
  expect_still_works();
}

TEST_P(Invoke, ReportsABackgroundCancelToTheWaiter) {
  hold_in_the_middle();
  require_ok(weft_start_runtime(get(), nullptr, nullptr));
  require_ok(weft_cancel_runtime(get()));
  resume.set();
  EXPECT_TRUE(failed_with(weft_wait_runtime(get(), WEFT_WAIT_FOREVER), WEFT_CANCELLED, "cancelled"));
  expect_still_works();
}

TEST_P(Invoke, IsWaitedForByDelete) {
  int completions = 0;
  const weft_completion completion{[](void* count, weft_status) { ++*static_cast<int*>(count); }, &completions};
  require_ok(weft_start_runtime(get(), nullptr, &completion));
  runtime.handle().reset();
  EXPECT_EQ(completions, 1);
}

TEST_P(Invoke, MayDeleteItsRuntimeOnCompletion) {
  weft_runtime* released = runtime.handle().release();
  std::function<void()> finish = [&] {
    EXPECT_TRUE(failed_with(weft_wait_runtime(released, WEFT_WAIT_FOREVER), WEFT_INVALID_STATE, "for itself"));
    weft_delete_runtime(released);
    reached.set();
  };
  const weft_completion completion{[](void* action, weft_status) { (*static_cast<std::function<void()>*>(action))(); },
                                   &finish};
  require_ok(weft_start_runtime(released, nullptr, &completion));
  reached.wait();
  EXPECT_TRUE(same_bits(runtime.outputs(), run(layered_graph(kRows))));
}

weft_status stream_with(weft_runtime* runtime, std::function<bool()> input, std::function<bool()> output) {
  std::function<bool()> both[] = {std::move(input), std::move(output)};
  const weft_stream stream{[](void* pair, weft_runtime*) { return static_cast<std::function<bool()>*>(pair)[0](); },
                           [](void* pair, weft_runtime*) { return static_cast<std::function<bool()>*>(pair)[1](); },
                           both};
  return weft_stream_runtime(runtime, &stream, nullptr);
}

TEST_P(Invoke, StreamsUntilEitherCallbackSaysStop) {
  for (const auto& [inputs_given, outputs_taken] : {std::pair<size_t, size_t>{3, 9}, {9, 2}, {0, 9}}) {
    size_t fed = 0, taken = 0;
    const auto input = [&, limit = inputs_given] {
      EXPECT_TRUE(failed_with(weft_invoke_runtime(get()), WEFT_INVALID_STATE, "streaming"));
      if (fed == limit) return false;
      runtime.bind(hooked_graph(hook, 100 * ++fed));
      return true;
    };
    const auto output = [&, limit = outputs_taken] {
      EXPECT_TRUE(same_bits(runtime.outputs(), run(layered_graph(100 * fed))));
      return ++taken < limit;
    };
    EXPECT_EQ(stream_with(get(), input, output), WEFT_OK);
    EXPECT_EQ(fed, std::min(inputs_given, outputs_taken));
    EXPECT_EQ(taken, fed);
  }
  const weft_stream endless{};
  EXPECT_TRUE(failed_with(weft_stream_runtime(get(), &endless, nullptr), WEFT_INVALID_ARGUMENT, "no callback"));
}

TEST_P(Invoke, EndsAStreamThatIsCancelledBetweenInvokes) {
  int inputs = 0;
  EXPECT_EQ(stream_with(
                get(), [&] { return ++inputs < 5; }, [&] { return weft_cancel_runtime(get()) == WEFT_OK; }),
            WEFT_CANCELLED);
  EXPECT_EQ(inputs, 1);
  expect_still_works();
}

TEST_P(Invoke, PassesOnACustomNodesFailure) {
  hook.hook = [] {
    weft_set_last_error("the device is unplugged");
    return WEFT_INVALID_DATA;
  };
  EXPECT_TRUE(failed_with(weft_invoke_runtime(get()), WEFT_INVALID_DATA, "(custom \"hook\"): the device is unplugged"));
  hook.hook = [] { return WEFT_UNSUPPORTED; };
  EXPECT_TRUE(failed_with(weft_invoke_runtime(get()), WEFT_UNSUPPORTED, "\"hook\"): the host's callback failed"));
  hook.hook = [&] { return weft_invoke_runtime(get()); };
  EXPECT_TRUE(failed_with(weft_invoke_runtime(get()), WEFT_INVALID_STATE, "in the middle of an invoke"));
  EXPECT_TRUE(output_untouched());
  expect_still_works();
}

TEST(CustomNode, RunsAtEveryInvokeEvenOnConstants) {
  int runs = 0;
  HookNode hook{[&] { return ++runs, WEFT_OK; }};
  TestGraph graph;
  graph.output(graph.add({.op = WEFT_OP_NEGATE}, {graph.add(hook.node(), {graph.constant(make_tensor({2}, {1, 2}))})}));
  BoundRuntime runtime(graph);
  EXPECT_EQ(runs, 0);
  runtime.invoke();
  EXPECT_EQ(runtime.invoke()[0].values(), (std::vector<double>{-1, -2}));
  EXPECT_EQ(runs, 2);
}

TEST(CustomNode, IsRefusedIfItsInferenceFails) {
  const auto with_infer = [](decltype(weft_custom::infer) infer) {
    HookNode hook;
    weft_node node = hook.node();
    node.custom.infer = infer;
    TestGraph graph;
    graph.output(graph.add(node, {graph.input(make_tensor({}, {1}))}));
    return graph;
  };
  expect_refused(with_infer(nullptr), WEFT_INVALID_ARGUMENT, "needs both");
  expect_refused(with_infer([](void*, size_t, const weft_shape*, size_t, weft_shape*) { return WEFT_OK; }),
                 WEFT_INVALID_ARGUMENT, "gave output 0 no shape");
  expect_refused(with_infer([](void*, size_t, const weft_shape*, size_t, weft_shape* outputs) {
                   outputs[0].rank = 99;
                   return WEFT_OK;
                 }),
                 WEFT_UNSUPPORTED, "rank 99");
  expect_refused(with_infer([](void*, size_t, const weft_shape*, size_t, weft_shape*) {
                   weft_set_last_error("scalars are too small");
                   return WEFT_UNSUPPORTED;
                 }),
                 WEFT_UNSUPPORTED, "node 0 (custom \"hook\"): scalars are too small");
}

// sum += x; y = -sum. Tensor 1 is the sum.
TestGraph running_sum(const std::vector<double>& values) {
  TestGraph graph;
  const Tensor tensor = make_tensor({values.size()}, values);
  const weft_id x = graph.input(tensor), sum = graph.define(tensor, WEFT_STATE);
  graph.operations.push_back({{.op = WEFT_OP_ADD}, {sum, x}, {sum}});
  graph.output(graph.add({.op = WEFT_OP_NEGATE}, {sum}));
  return graph;
}

TEST(State, PersistsUntilItIsResetOrReshaped) {
  using Values = std::vector<double>;
  HostAllocator allocator;
  BoundRuntime runtime(running_sum({1, 2}), {.allocator = allocator.functions()});
  EXPECT_EQ(info_of(runtime.get()).state_bytes, 8U);
  runtime.invoke();
  EXPECT_EQ(runtime.invoke()[0].values(), (Values{-2, -4}));
  EXPECT_EQ(BoundRuntime(clone_of(runtime.get()), running_sum({1, 2})).invoke()[0].values(), (Values{-1, -2}));

  TestGraph broadcast = running_sum({1, 2});
  broadcast.tensors[0].tensor = make_tensor({}, {10});
  runtime.bind(broadcast);
  EXPECT_EQ(runtime.invoke()[0].values(), (Values{-12, -14}));

  void* data = nullptr;
  require_ok(weft_get_runtime_state(runtime.get(), 1, &data));
  static_cast<float*>(data)[0] = 100;
  EXPECT_EQ(runtime.invoke()[0].values(), (Values{-110, -24}));
  require_ok(weft_reset_runtime_state(runtime.get()));
  EXPECT_EQ(runtime.invoke()[0].values(), (Values{-10, -10}));
  runtime.bind(running_sum({1, 2, 3}));
  EXPECT_EQ(runtime.invoke()[0].values(), (Values{-1, -2, -3}));

  const weft_binding binding{1, data};
  EXPECT_TRUE(failed_with(weft_setup_runtime(runtime.get(), 1, &binding), WEFT_INVALID_ARGUMENT, "is state"));
  EXPECT_TRUE(failed_with(weft_get_runtime_state(runtime.get(), 0, &data), WEFT_INVALID_ARGUMENT, "is not state"));
}

TEST(State, WideCodesStartAsTheirZeroPoint) {
  for (const weft_type type : {WEFT_QI16, WEFT_QI32}) {
    TestGraph graph;
    const weft_id state = graph.define(Tensor{.type = type, .scale = 0.5, .zero_point = -300}.resize({3}), WEFT_STATE);
    const weft_id real = graph.define({WEFT_F32}, WEFT_OUTPUT);
    graph.operations.push_back({{.op = WEFT_OP_CONVERT}, {state}, {real}});
    BoundRuntime runtime(graph);
    runtime.invoke();
    EXPECT_EQ(runtime.tensor(real).values(), (std::vector<double>{0, 0, 0})) << weft_type_name(type);
  }
}

TEST(State, ACacheStartsAsRealZerosAndIsUpdatedInPlace) {
  const Tensor codes{.type = WEFT_QI8, .scale = 0.5, .zero_point = -7};
  TestGraph graph;
  const weft_id cache = graph.define(Tensor(codes).resize({4, 2}), WEFT_STATE);
  const weft_id row = graph.input(make_tensor({1, 2}, {3, 4}, codes));
  const weft_id start = graph.input(make_tensor({2}, {0, 0}, {WEFT_I32}));
  graph.operations.push_back({{.op = WEFT_OP_UPDATE_SLICE}, {cache, row, start}, {cache}});
  BoundRuntime runtime(graph);
  EXPECT_EQ(info_of(runtime.get()).operator_count, 1U) << "the cache is not copied";
  runtime.invoke();
  runtime.tensor(start).set(0, 2);
  runtime.invoke();
  void* data = nullptr;
  require_ok(weft_get_runtime_state(runtime.get(), cache, &data));
  const auto* stored = static_cast<const int8_t*>(data);
  EXPECT_EQ(std::vector<int>(stored, stored + 8), (std::vector{-1, 1, -7, -7, -1, 1, -7, -7}));
}

}  // namespace
}  // namespace weft::test
