// What Weft takes from its host's process: processor time while it waits, memory, and the floating-point mode.
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <filesystem>
#include <fstream>

#include "base/sanitizer.h"
#include "subgraph/heap_probe.h"
#include "subgraph/host.h"
#include "subgraph/random_graph.h"
#include "subgraph/runtime/executor.h"

namespace weft::test {
namespace {

size_t threads_awake() {
  size_t awake = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string line;
    std::getline(std::ifstream(task.path() / "stat"), line);
    awake += line.find(") R ") != std::string::npos;
  }
  return awake;
}

// A thread that spins for ever makes this false. How soon the others sleep is a benchmark.
bool other_threads_fall_asleep() {
  for (int look = 0; look < 60000; ++look) {
    if (threads_awake() <= 1) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

TEST(Courtesy, ThreadsSleepWhileTheyWaitAndBetweenInvokes) {
  const PoolHandle pool = make_pool(3);
  HookNode hook{[] { return other_threads_fall_asleep() ? WEFT_OK : WEFT_DEADLINE_EXCEEDED; }};
  const BoundRuntime runtime(hooked_graph(hook, 301), {.threadpool = pool.get()});
  EXPECT_EQ(weft_invoke_runtime(runtime.get()), WEFT_OK);
  EXPECT_TRUE(other_threads_fall_asleep());
}

TEST(Courtesy, APoolThatIsLeftToSpinFallsAsleepToo) {
  const PoolHandle pool = make_pool(3);
  HookNode hook{[] { return WEFT_OK; }};
  const BoundRuntime runtime(hooked_graph(hook, 301), {.threadpool = pool.get()});
  EXPECT_EQ(weft_invoke_runtime(runtime.get()), WEFT_OK);
  EXPECT_TRUE(other_threads_fall_asleep());
}

double resident_mebibytes() {
  double size = 0, pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages * getpagesize() / (1 << 20);
}

TEST(Courtesy, LargeWeightsAreResidentOnce) {
  if (kAddressSanitizer || !heap::kWatched || !runs_all_seeds()) GTEST_SKIP() << "for full runs without a sanitizer";
  const double before = resident_mebibytes();
  TestGraph graph;
  const weft_id x = graph.input(Tensor{}.resize({1, 4096}));
  graph.output(graph.add({.op = WEFT_OP_FULLY_CONNECTED}, {x, graph.constant(Tensor{}.resize({4096, 4096}))}));
  RuntimeHandle created = create_runtime(graph);
  graph.tensors[1].tensor = {};
  BoundRuntime second(clone_of(created.get()), graph), first(std::move(created), graph);
  EXPECT_TRUE(same_bits(first.invoke(), second.invoke()));
  EXPECT_LT(resident_mebibytes() - before, 64 + 8);
  EXPECT_GT(resident_mebibytes(), 64);
}

TEST(Courtesy, TablesComeFromTheHostsAllocator) {
  HostAllocator allocator;
  TestGraph graph;
  graph.output(graph.add({.op = WEFT_OP_RESIZE_NEAREST_2D, .resize = {{1000, 1000}}},
                         {graph.input(Tensor{}.resize({1, 2, 2, 1}))}));
  const RuntimeHandle runtime = create_runtime(graph, {.allocator = allocator.functions()});
  const weft_runtime_info info = info_of(runtime.get());
  EXPECT_GT(info.table_bytes, 2000 * sizeof(uint32_t));
  EXPECT_EQ(allocator.held, info.table_bytes + info.held_workspace_bytes);
}

// Arithmetic on denormals is what would be slow. Were they not flushed, these sums would be about 1e-8.
TEST(Courtesy, DenormalWeightsCountAsZeroOnEveryThread) {
  TestGraph graph;
  const weft_id x = graph.input(Random(1).tensor({1, 128, 128, 32}, WEFT_F32, 1e30));
  const weft_id filter = graph.constant(make_tensor({32, 1, 1, 32}, std::vector(1024, 1e-40)));
  graph.output(graph.add({.op = WEFT_OP_CONVOLUTION_2D}, {x, filter}));
  for (const size_t threads : {1, 2}) {
    const PoolHandle pool = make_pool(threads);
    const RuntimeHandle runtime = create_runtime(graph, {.threadpool = pool.get()});
    weft_operator_profile step{};
    require_ok(weft_get_operator_profile(runtime.get(), 0, &step));
    EXPECT_GE(step.tile_count, threads);
    EXPECT_EQ(invoke(runtime.get(), graph)[0].values(), std::vector(size_t{128} * 128 * 32, 0.0));
  }
}

TEST(Courtesy, TheHostsRoundingAndTrapsDoNotReachCreate) {
  for_each_seed(60, [](Random& random) {
    const TestGraph graph = random_graph(random, 6);
    const std::vector<Tensor> wanted = run(graph);
    std::fenv_t usual;
    std::fegetenv(&usual);
    std::fesetround(FE_UPWARD);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    const std::vector<Tensor> got = run(graph);
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    std::fesetenv(&usual);
    EXPECT_TRUE(same_bits(got, wanted));
  });
}

// Claims to be slow, never looks for the stop signal, and cancels its invoke after some regions.
class SlowOperator final : public Operator {
 public:
  SlowOperator(Work work, size_t regions) : visits(work.rows * work.columns), work_(work), regions_left_(regions) {}

  Work work() const override { return work_; }
  std::string kernel_name() const override { return "slow"; }
  Fault run(Region region, const Call& /*call*/) const noexcept override {
    if (region.rows.begin % work_.row_granule || region.columns.begin % work_.column_granule) {
      return {WEFT_INVALID_ARGUMENT, "off a granule"};
    }
    for (size_t row = region.rows.begin; row < region.rows.end; ++row) {
      for (size_t column = region.columns.begin; column < region.columns.end; ++column) {
        ++visits[row * work_.columns + column];
      }
    }
    cancelled = --regions_left_ == 0;
    return {};
  }

  mutable std::vector<int> visits;
  mutable std::atomic<bool> cancelled = false;

 private:
  Work work_;
  mutable size_t regions_left_;
};

TEST(Courtesy, ALongOperatorIsCutSoThatACancelReachesIt) {
  for (const Work& work : {Work{100, 7, 3, 1, 1e9}, Work{1, 1000, 1, 16, 1e9}, Work{3, 50, 1, 4, 1e12}}) {
    for (const size_t regions : {size_t{2}, SIZE_MAX}) {
      const auto op = std::make_shared<SlowOperator>(work, regions);
      std::byte workspace[1];
      std::byte* const bases[] = {nullptr, workspace};
      const Executor executor(Plan{.steps = {{.op = op, .work = work}}});
      const Status status = executor.run({bases, &op->cancelled}, Scheduler());
      EXPECT_EQ(status.code(), regions == SIZE_MAX ? WEFT_OK : WEFT_CANCELLED);
      const size_t done = std::ranges::count(op->visits, 1);
      EXPECT_TRUE(regions == SIZE_MAX ? done == op->visits.size() : done < op->visits.size() / 5) << done;
    }
  }
}

}  // namespace
}  // namespace weft::test
