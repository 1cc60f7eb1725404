// Weft's own pool, and what any pool does when it is idle, refused a thread or left behind by a fork.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "subgraph/host.h"
#include "weft_threads.h"

namespace weft::test {
namespace {

using ThreadsHandle = std::unique_ptr<weft_threads, decltype(&weft_delete_threads)>;
constexpr size_t kSharedRows = 301;

ThreadsHandle make_threads(size_t count) {
  const weft_threads_options options{.thread_count = count};
  weft_threads* threads = nullptr;
  require_ok(weft_create_threads(&options, &threads));
  return {threads, weft_delete_threads};
}

// The exit status of a forked child that runs `body`.
int status_of_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(600);  // Only so that a hang ends.
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

std::set<std::filesystem::path> threads_of_process() {
  return {std::filesystem::directory_iterator("/proc/self/task"), {}};
}

bool is_asleep(const std::filesystem::path& thread) {
  std::string line;
  std::getline(std::ifstream(thread / "stat"), line);
  return line.find(") S ") != std::string::npos;
}

TEST(OwnThreads, NeverOutnumberTheProcessors) {
  EXPECT_EQ(weft_get_scheduler(make_threads(0).get()).thread_count, weft_default_thread_count());
  EXPECT_EQ(weft_get_scheduler(make_threads(SIZE_MAX).get()).thread_count, weft_default_thread_count());
  EXPECT_EQ(weft_get_scheduler(make_threads(1).get()).thread_count, 1U);
  EXPECT_EQ(weft_get_scheduler(nullptr).launch, nullptr);
  EXPECT_TRUE(failed_with(weft_create_threads(nullptr, nullptr), WEFT_INVALID_ARGUMENT, "threads is null"));
}

TEST(OwnThreads, RunEveryTaskOnce) {
  std::atomic<int> calls[5] = {};
  ThreadsHandle threads = make_threads(3);
  const weft_scheduler scheduler = weft_get_scheduler(threads.get());
  const weft_task count_call = [](void* counts, size_t index) { ++static_cast<std::atomic<int>*>(counts)[index]; };
  on_threads(3, [&](size_t) {
    for (int i = 0; i < 1000; ++i) scheduler.launch(scheduler.context, count_call, calls, std::size(calls));
  });
  threads.reset();
  EXPECT_EQ(std::vector<int>(std::begin(calls), std::end(calls)), (std::vector{0, 3000, 3000, 3000, 3000}));
}

TEST(OwnThreads, ServeManyRuntimesAtOnceAndOutlastTheirHandle) {
  const TestGraph graph = layered_graph(kSharedRows);
  const std::vector<Tensor> wanted = run(graph);
  ThreadsHandle threads = make_threads(0);
  const weft_runtime_options options{.scheduler = weft_get_scheduler(threads.get())};
  BoundRuntime runtimes[] = {BoundRuntime(graph, options), BoundRuntime(graph, options), BoundRuntime(graph, options)};
  threads.reset();
  on_threads(std::size(runtimes), [&](size_t index) {
    for (int i = 0; i < 10; ++i) EXPECT_TRUE(same_bits(runtimes[index].invoke(), wanted));
  });
}

TEST(OwnThreads, GoOnWithFewerWhenNoneCanStart) {
  const TestGraph graph = layered_graph(kSharedRows);
  const std::vector<Tensor> wanted = run(graph);
  const auto without_room_for_a_stack = [&] {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SIZE_MAX / 8 * 7);
    pthread_setattr_default_np(&attributes);
    const ThreadsHandle threads = make_threads(0);
    const weft_scheduler scheduler = weft_get_scheduler(threads.get());
    return scheduler.thread_count == 1 && same_bits(run(graph, {.scheduler = scheduler}), wanted);
  };
  EXPECT_EQ(status_of_child(without_room_for_a_stack), 0);
}

TEST(AnyThreads, AreLeftBehindByAFork) {
  const TestGraph graph = layered_graph(kSharedRows);
  const PoolHandle pool = make_pool(2);
  ThreadsHandle threads = make_threads(2);
  BoundRuntime on_pool(graph, {.threadpool = pool.get()});
  BoundRuntime on_own(graph, {.scheduler = weft_get_scheduler(threads.get())});
  const std::vector<Tensor> wanted = on_own.invoke();
  const auto both_are_right = [&] { return same_bits(on_pool.invoke(), wanted) && same_bits(on_own.invoke(), wanted); };
  const auto use_and_delete = [&] {
    const bool right = both_are_right();
    on_own.handle().reset();
    threads.reset();
    return right;
  };
  EXPECT_EQ(status_of_child(use_and_delete), 0);
  EXPECT_TRUE(both_are_right());
}

// A worker that never slept would keep this test from ending.
TEST(OwnThreads, FallAsleepAfterAnInvoke) {
  const std::set<std::filesystem::path> before = threads_of_process();
  const ThreadsHandle threads = make_threads(2);
  BoundRuntime runtime(layered_graph(kSharedRows), {.scheduler = weft_get_scheduler(threads.get())});
  runtime.invoke();
  size_t workers = 0;
  for (const std::filesystem::path& thread : threads_of_process()) {
    if (before.contains(thread)) continue;
    while (!is_asleep(thread)) std::this_thread::yield();
    ++workers;
  }
  EXPECT_GE(1 + workers, weft_get_scheduler(threads.get()).thread_count);
}

}  // namespace
}  // namespace weft::test
