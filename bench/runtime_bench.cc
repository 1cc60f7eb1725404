// What the runtime itself costs. The variable WEFT_BENCH_MODEL names a TFLite file to use in place of MobileNetV2.
#include <benchmark/benchmark.h>

#include <cstdlib>
#include <thread>

#include "base/progress.h"
#include "cli/inputs.h"
#include "cli/seeded_network.h"
#include "machine.h"
#include "subgraph/runtime/executor.h"
#include "support/test_graph.h"
#include "weft_tflite.h"

namespace weft::test {
namespace {

using bench::Pool, bench::pool_of, bench::seconds_of;

cli::Network network_of_file(const char* path) {
  weft_tflite_model* opened = nullptr;
  require_ok(weft_tflite_open_file(path, &opened));
  const std::shared_ptr<weft_tflite_model> model(opened, weft_tflite_delete_model);
  const weft_subgraph* subgraph = nullptr;
  require_ok(weft_tflite_get_subgraph(opened, &subgraph));
  weft_tflite_info info;
  require_ok(weft_tflite_get_info(opened, &info));
  cli::Network network{{model, subgraph}};
  for (const weft_tflite_tensor& input : std::span(info.inputs, info.input_count)) {
    network.inputs.push_back({input.name, client::element_of(input.type).value(), input.shape});
    network.input_ids.push_back(input.id);
  }
  for (const weft_tflite_tensor& output : std::span(info.outputs, info.output_count)) {
    network.outputs.push_back({output.name, client::element_of(output.type).value(), output.shape});
    network.output_ids.push_back(output.id);
  }
  return network;
}

// A runtime with buffers bound, which has run once.
class ReadyModel {
 public:
  explicit ReadyModel(const weft_runtime_options& options = {}, cli::Network network = chosen_network())
      : network_(std::move(network)) {
    weft_runtime* created = nullptr;
    create_seconds = seconds_of([&] { require_ok(weft_create_runtime(network_.subgraph.get(), &options, &created)); });
    runtime_.reset(created);
    inputs_ = cli::sample_inputs(network_.inputs);
    for (size_t i = 0; i < inputs_.size(); ++i) bindings_.push_back({network_.input_ids[i], inputs_[i].bytes.data()});
    for (size_t i = 0; i < network_.outputs.size(); ++i) {
      const cli::Port& port = network_.outputs[i];
      bindings_.push_back({network_.output_ids[i], outputs_.emplace_back(byte_size(port.element, port.shape)).data()});
    }
    reshape_and_set_up();
    invoke();
  }

  weft_runtime* get() const { return runtime_.get(); }
  void invoke() const { require_ok(weft_invoke_runtime(get())); }
  void reshape_and_set_up() const {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      require_ok(weft_reshape_input(get(), network_.input_ids[i], &inputs_[i].shape));
    }
    require_ok(weft_reshape_runtime(get()));
    require_ok(weft_setup_runtime(get(), bindings_.size(), bindings_.data()));
  }

  double create_seconds = 0;

 private:
  static cli::Network chosen_network() {
    const char* path = std::getenv("WEFT_BENCH_MODEL");
    return path ? network_of_file(path) : cli::seeded_mobilenet_v2();
  }

  cli::Network network_;
  RuntimeHandle runtime_{nullptr, weft_delete_runtime};
  std::vector<cli::Array> inputs_;
  std::vector<std::vector<std::byte>> outputs_;
  std::vector<weft_binding> bindings_;
};

// Times `action`, and also shows it as a percentage of `seconds`.
template <class Action>
void time_against(benchmark::State& state, const char* name, double seconds, Action action) {
  const double total = seconds_of([&] {
    while (state.KeepRunning()) action();
  });
  state.counters[name] = {100 * total / seconds, benchmark::Counter::kAvgIterations};
}

// Each of its two rows is a chain of this many dependent multiplications.
class BusyOperator final : public Operator {
 public:
  explicit BusyOperator(size_t length) : length_(length) {}

  Work work() const override { return {.rows = 2, .cycles = 1e6}; }
  std::string kernel_name() const override { return "busy"; }
  Fault run(Region region, const Call& /*call*/) const noexcept override {
    size_t value = 3;
    for (size_t i = 0; i < length_ * region.rows.size(); ++i) benchmark::DoNotOptimize(value *= value);
    return {};
  }

 private:
  size_t length_;
};

// One thread may take both tiles of an empty step. Busy tiles force each step's hand-over between the cores.
void runtime_step_on_two_threads(benchmark::State& state) {
  constexpr int kSteps = 1000;
  const auto op = std::make_shared<BusyOperator>(state.range(0));
  const Executor executor({.steps = std::vector(kSteps, Step{op, op->work(), {2, 1}}), .threads = 2});
  const Buffer workspace = Allocator().allocate(executor.workspace_bytes());
  std::byte* const bases[] = {nullptr, workspace.data()};
  const Pool pool = pool_of(2);
  Result<Scheduler> scheduler = Scheduler::from(weft_runtime_options{.threadpool = pool.get()});
  const auto run_on = [&](const Scheduler& threads) { require_ok(executor.run({bases}, threads).code()); };
  state.counters["tile_ns"] = seconds_of([&] { run_on(Scheduler()); }, 20) / kSteps / 2 * 1e9;
  while (state.KeepRunningBatch(kSteps)) run_on(*scheduler);
}
BENCHMARK(runtime_step_on_two_threads)->ArgName("length")->Arg(0)->Arg(1000)->UseRealTime();

void runtime_unchanged_reshape_and_setup(benchmark::State& state) {
  const ReadyModel model;
  time_against(state, "percent_of_invoke", seconds_of([&] { model.invoke(); }, 5), [&] { model.reshape_and_set_up(); });
}
BENCHMARK(runtime_unchanged_reshape_and_setup);

void runtime_clone(benchmark::State& state) {
  const ReadyModel model;
  time_against(state, "percent_of_create", model.create_seconds, [&] {
    weft_runtime* clone = nullptr;
    require_ok(weft_clone_runtime(model.get(), nullptr, &clone));
    weft_delete_runtime(clone);
  });
}
BENCHMARK(runtime_clone)->Unit(benchmark::kMicrosecond);

// From the call of weft_cancel_runtime(), at a random point of an invoke, until that invoke returns.
void runtime_cancel(benchmark::State& state) {
  const Pool pool = pool_of(state.range(0));
  const ReadyModel model({.threadpool = pool.get()});
  const double invoke_seconds = seconds_of([&] { model.invoke(); });
  Random random(1);
  double worst = 0;
  while (state.KeepRunning()) {
    uint64_t cancelled = 0, returned = 0;
    for (weft_status status = WEFT_OK; status != WEFT_CANCELLED;) {
      const std::jthread canceller([&] {
        std::this_thread::sleep_for(std::chrono::duration<double>(random.real(0, invoke_seconds)));
        cancelled = now_nanoseconds();
        weft_cancel_runtime(model.get());
      });
      status = weft_invoke_runtime(model.get());
      returned = now_nanoseconds();
      if (status != WEFT_CANCELLED) require_ok(status);
    }
    const double seconds = static_cast<double>(returned - cancelled) * 1e-9;
    state.SetIterationTime(seconds);
    worst = std::max(worst, seconds);
  }
  state.counters["worst_us"] = worst * 1e6;
}
BENCHMARK(runtime_cancel)
    ->ArgName("threads")
    ->Arg(1)
    ->Arg(2)
    ->Iterations(60)
    ->UseManualTime()
    ->Unit(benchmark::kMicrosecond);

// One invoke every 33 ms. The CPU column is the whole process's time for each.
void runtime_paced(benchmark::State& state) {
  const Pool pool = pool_of(state.range(0));
  const ReadyModel model({.threadpool = pool.get()});
  while (state.KeepRunning()) {
    const double seconds = seconds_of([&] { model.invoke(); });
    state.SetIterationTime(seconds);
    std::this_thread::sleep_for(std::chrono::duration<double>(0.033 - seconds));
  }
}
BENCHMARK(runtime_paced)
    ->ArgName("threads")
    ->Arg(1)
    ->Arg(2)
    ->Iterations(30)
    ->MeasureProcessCPUTime()
    ->UseManualTime()
    ->Unit(benchmark::kMicrosecond);

void runtime_denormal_weights(benchmark::State& state) {
  const Pool pool = pool_of(state.range(0));
  cli::SeededNetwork net;
  const weft_id x = net.input({4, {1, 56, 56, 64}}),
                filter = net.constant({4, {64, 1, 1, 64}}, state.range(1) ? 1e-40 : 1e-2);
  net.last().node({.op = WEFT_OP_CONVOLUTION_2D}, {x, filter});
  const ReadyModel model({.threadpool = pool.get()}, net.finish());
  while (state.KeepRunning()) model.invoke();
}
BENCHMARK(runtime_denormal_weights)
    ->ArgNames({"threads", "denormal"})
    ->ArgsProduct({{1, 2}, {0, 1}})
    ->UseRealTime()
    ->Unit(benchmark::kMicrosecond);

// Each node reads the one before it, and the input or, for long and tangled lifetimes, a random earlier node.
TestGraph deep_graph(int64_t nodes, bool tangled) {
  Random random(1);
  TestGraph graph;
  weft_id x = graph.input(random.tensor({16}));
  for (int64_t i = 0; i < nodes; ++i) x = graph.add({.op = WEFT_OP_ADD}, {x, tangled ? random.between(0, x) : 0});
  graph.output(x);
  return graph;
}

// Define, create and plan.
void runtime_deep_graph_create(benchmark::State& state) {
  const TestGraph graph = deep_graph(state.range(0), state.range(1));
  while (state.KeepRunning()) create_runtime(graph);
}

void runtime_deep_graph_reshape(benchmark::State& state) {
  const RuntimeHandle runtime = create_runtime(deep_graph(state.range(0), state.range(1)));
  for (size_t size = 17; state.KeepRunning(); ++size) {
    const weft_shape shape = to_shape({size});
    require_ok(weft_reshape_input(runtime.get(), 0, &shape));
    require_ok(weft_reshape_runtime(runtime.get()));
  }
}

void deep_graph_sizes(benchmark::internal::Benchmark* sizes) {
  sizes->ArgNames({"nodes", "tangled"})->ArgsProduct({{10000, 100000}, {0, 1}})->Unit(benchmark::kMillisecond);
}
BENCHMARK(runtime_deep_graph_create)->Apply(deep_graph_sizes);
BENCHMARK(runtime_deep_graph_reshape)->Apply(deep_graph_sizes);

}  // namespace
}  // namespace weft::test
