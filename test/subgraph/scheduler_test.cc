// Runtimes on every kind of threads.
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <cfenv>
#include <deque>
#include <mutex>

#include "subgraph/heap_probe.h"
#include "subgraph/host.h"

namespace weft::test {
namespace {

// A host's scheduler that hands each task to `place`.
struct HostScheduler {
  using Task = std::function<void()>;

  ~HostScheduler() {
    for (std::thread& thread : threads) thread.join();
  }

  weft_scheduler functions(size_t thread_count) {
    const auto launch = [](void* context, weft_task task, void* argument, size_t count) {
      auto& self = *static_cast<HostScheduler*>(context);
      ++self.launches;
      for (size_t index = count - 1; index > 0; --index) self.place([=] { task(argument, index); });
    };
    return {launch, this, thread_count};
  }

  std::function<void(const Task&)> place = [this](const Task& task) { threads.emplace_back(task); };
  std::vector<std::thread> threads;
  size_t launches = 0;
};

void expect_shared(const weft_runtime* runtime) {
  weft_operator_profile first;
  require_ok(weft_get_operator_profile(runtime, 0, &first));
  EXPECT_GT(first.tile_count, 1U);
}

void expect_same_bits_as_one_thread(const weft_runtime_options& options, int invokes = 5) {
  const TestGraph graph = layered_graph(301);
  const std::vector<Tensor> wanted = run(graph);
  BoundRuntime runtime(graph, options);
  expect_shared(runtime.get());
  for (int i = 0; i < invokes; ++i) EXPECT_TRUE(same_bits(runtime.invoke(), wanted));
}

TEST(Threads, AnyPoolGivesTheSameBits) {
  EXPECT_TRUE(outputs_match(run(layered_graph(301)), layered_graph(301).reference_outputs(), {}));
  for (const size_t threads : {2, 3, 8}) {
    const PoolHandle pool = make_pool(threads);
    expect_same_bits_as_one_thread({.threadpool = pool.get()});
    expect_same_bits_as_one_thread({.threadpool = pool.get(), .spin_microseconds = WEFT_NO_SPIN});
  }
}

TEST(Threads, AHostsTasksMayRunTogether) {
  HostScheduler host;
  expect_same_bits_as_one_thread({.scheduler = host.functions(4)});
  EXPECT_EQ(host.launches, 5U);
}

TEST(Threads, AHostsTasksMayRunInline) {
  HostScheduler host{[](const HostScheduler::Task& task) { task(); }};
  expect_same_bits_as_one_thread({.scheduler = host.functions(4)});
  EXPECT_EQ(host.launches, 5U);
}

TEST(Threads, AHostsTasksMayRunOneAfterAnotherWithTheCallersOwn) {
  const auto launch = [](void*, weft_task task, void* argument, size_t count) {
    on_threads(1, [&](size_t) {
      for (size_t index = count; index-- > 0;) task(argument, index);
    });
  };
  expect_same_bits_as_one_thread({.scheduler = {launch, nullptr, 5}});
}

TEST(Threads, AHostsTasksMayRunDuringALaterInvoke) {
  std::deque<HostScheduler::Task> held;
  HostScheduler host;
  // Two tasks of each index start together, one of them an invoke late.
  host.place = [&](const HostScheduler::Task& task) {
    held.push_back(task);
    if (host.launches % 2 != 0) return;
    for (; !held.empty(); held.pop_front()) host.threads.emplace_back(held.front());
  };
  expect_same_bits_as_one_thread({.scheduler = host.functions(3)}, 20);
  EXPECT_EQ(host.threads.size(), 40U);
}

TEST(Threads, AHostsTasksMayRunAfterTheRuntimeIsGone) {
  std::vector<HostScheduler::Task> held;
  HostScheduler host{[&](const HostScheduler::Task& task) { held.push_back(task); }};
  expect_same_bits_as_one_thread({.scheduler = host.functions(3)});
  ASSERT_EQ(held.size(), 10U);
  const size_t blocks = heap::blocks_alive();
  for (const HostScheduler::Task& task : held) task();
  if (heap::kWatched) {
    EXPECT_LT(heap::blocks_alive(), blocks) << "the last task frees what was kept for it";
  }
}

TEST(Threads, ASchedulerWithoutACountGetsTheDefault) {
  HostScheduler host;
  EXPECT_EQ(info_of(create_runtime(layered_graph(1), {.scheduler = host.functions(0)}).get()).thread_count,
            weft_default_thread_count());
}

TEST(Threads, SmallPlansWakeNobody) {
  HostScheduler host;
  run(layered_graph(1), {.scheduler = host.functions(4)});
  EXPECT_EQ(host.launches, 0U);
}

TEST(Threads, InvokeAllocatesNothing) {
  WEFT_NEEDS_HEAP_PROBE();
  const PoolHandle pool = make_pool(2);
  const auto launch = [](void*, weft_task task, void* argument, size_t) { task(argument, 1); };
  for (const weft_runtime_options& options :
       {weft_runtime_options{}, {.threadpool = pool.get(), .profile = true}, {.scheduler = {launch, nullptr, 2}}}) {
    const BoundRuntime runtime(layered_graph(301), options);
    weft_timing timing;
    const weft_invoke_options timed{UINT64_MAX, &timing};
    const size_t before = heap::allocations_made();
    require_ok(weft_invoke_runtime(runtime.get()));
    require_ok(weft_invoke_runtime_with_options(runtime.get(), &timed));
    EXPECT_EQ(heap::allocations_made(), before);
  }
}

// 1,000 invokes here; WEFT_TEST_SCALE=100 makes it 100,000.
TEST(Threads, NoWakeUpIsLost) {
  const PoolHandle pool = make_pool(8);
  const TestGraph graph = layered_graph(301);
  const std::vector<Tensor> wanted = run(graph);
  for_each_seed(4, [&](Random& random) {
    const auto spin = random.pick<uint32_t>({WEFT_NO_SPIN, 1});
    BoundRuntime runtime(graph, {.threadpool = pool.get(), .spin_microseconds = spin});
    expect_shared(runtime.get());
    for (int i = 0; i < 250; ++i) {
      require_ok(weft_invoke_runtime(runtime.get()));
      if (random.one_in(4)) std::this_thread::sleep_for(std::chrono::microseconds(random.between(0, 100)));
    }
    EXPECT_TRUE(same_bits(runtime.invoke(), wanted));
  });
}

// Whether this thread keeps denormals and rounds upward.
bool has_hosts_float_mode() {
  volatile float tiny = 1e-40F, one = 1;
  return tiny * one != 0 && one + tiny > one;
}

TEST(Threads, EveryWorkerFlushesDenormalsAndGetsItsModeBack) {
  TestGraph graph;
  const weft_id x = graph.input(make_tensor({5000, 256}, std::vector(1280000, 1e-40)));
  graph.output(graph.add({.op = WEFT_OP_MULTIPLY}, {x, graph.constant(make_tensor({}, {1e10}))}));
  HostScheduler host;
  // The worker does all the tiles, since the caller waits for it.
  host.place = [](const HostScheduler::Task& task) {
    on_threads(1, [&](size_t) {
      std::fesetround(FE_UPWARD);
      task();
      EXPECT_TRUE(has_hosts_float_mode());
    });
  };
  for (const weft_scheduler& scheduler : {weft_scheduler{}, host.functions(2)}) {
    BoundRuntime runtime(graph, {.scheduler = scheduler});
    std::fesetround(FE_UPWARD);
    const std::vector<Tensor> outputs = runtime.invoke();
    EXPECT_TRUE(has_hosts_float_mode());
    std::fesetround(FE_TONEAREST);
    EXPECT_EQ(outputs[0].values(), std::vector(1280000, 0.0));
  }
  EXPECT_EQ(host.launches, 1U);
}

#ifndef _WIN32
TEST(Threads, AForkedChildRunsACloneWithoutTheParentsPool) {
  const PoolHandle pool = make_pool(2);
  const TestGraph graph = layered_graph(301);
  BoundRuntime runtime(graph, {.threadpool = pool.get()});
  const std::vector<Tensor> wanted = runtime.invoke();
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    const RuntimeHandle clone = clone_of(runtime.get());
    runtime.handle().reset();
    _exit(same_bits(invoke(clone.get(), graph), wanted) ? 0 : 1);
  }
  EXPECT_TRUE(same_bits(runtime.invoke(), wanted));
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}
#endif

// A suite with such a name runs before all others, so nothing is initialised yet.
TEST(FirstUseDeathTest, MayComeFromManyThreadsAtOnce) {
  const auto first_use = [] {
    const TestGraph graph = layered_graph(8);
    std::atomic<int> right = 0;
    on_threads(3, [&](size_t) { right += outputs_match(run(graph), graph.reference_outputs(), {}) ? 1 : 0; });
    return right == 3;
  };
  EXPECT_EXIT(std::exit(first_use() ? 0 : 1), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace weft::test
