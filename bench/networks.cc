// Whole networks and single operators, through the public API, on one thread and on two.
#include <benchmark/benchmark.h>

#include "cli/seeded_network.h"
#include "client/error.h"

namespace weft::cli {
namespace {

void time_network(benchmark::State& state, const Network& network) {
  SubgraphEngine engine(network, {.threads = static_cast<size_t>(state.range(0))});
  engine.invoke();
  while (state.KeepRunning()) engine.invoke();

  double multiply_adds = 0;
  for (const weft_operator_profile& step : engine.plan().operators) {
    multiply_adds += static_cast<double>(step.multiply_adds);
  }
  if (multiply_adds > 0) state.counters["MAC"] = {multiply_adds, benchmark::Counter::kIsIterationInvariantRate};
  state.SetLabel(engine.plan().totals.isa);
}

void on_one_and_two_threads(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("threads")->Arg(1)->Arg(2)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

void network_mobilenet_v2(benchmark::State& state) { time_network(state, seeded_mobilenet_v2()); }
BENCHMARK(network_mobilenet_v2)->Apply(on_one_and_two_threads);

void create_mobilenet_v2(benchmark::State& state) {
  const Network network = seeded_mobilenet_v2();
  while (state.KeepRunning()) {
    weft_runtime* runtime = nullptr;
    client::check(weft_create_runtime(network.subgraph.get(), nullptr, &runtime));
    weft_delete_runtime(runtime);
  }
}
BENCHMARK(create_mobilenet_v2)->Unit(benchmark::kMicrosecond);

constexpr weft_shape square_image(size_t side, size_t channels) { return {4, {1, side, side, channels}}; }

void operator_convolution(benchmark::State& state, weft_shape input, size_t channels, size_t size, uint32_t stride) {
  SeededNetwork net;
  net.last().convolution(net.input(input), channels, size, stride);
  time_network(state, net.finish());
}

void operator_depthwise(benchmark::State& state, weft_shape input, size_t size, uint32_t stride) {
  SeededNetwork net;
  net.last().depthwise(net.input(input), size, stride);
  time_network(state, net.finish());
}

void operator_fully_connected(benchmark::State& state, size_t rows, size_t depth, size_t channels) {
  SeededNetwork net;
  net.last().fully_connected(net.input({2, {rows, depth}}), channels);
  time_network(state, net.finish());
}

// A node without weights, whose inputs all have one shape.
void operator_node(benchmark::State& state, const weft_node& node, weft_shape input, size_t input_count = 1) {
  SeededNetwork net;
  std::vector<weft_id> inputs(input_count);
  for (weft_id& id : inputs) id = net.input(input);
  net.last().node(node, inputs);
  time_network(state, net.finish());
}

#define WEFT_TIME_OPERATOR(...) BENCHMARK_CAPTURE(__VA_ARGS__)->Apply(on_one_and_two_threads)

WEFT_TIME_OPERATOR(operator_convolution, first_layer, square_image(224, 3), 32, 3, 2);
WEFT_TIME_OPERATOR(operator_convolution, 1x1_expand, square_image(56, 24), 144, 1, 1);
WEFT_TIME_OPERATOR(operator_convolution, 1x1_deep, square_image(7, 1024), 1024, 1, 1);
WEFT_TIME_OPERATOR(operator_convolution, 3x3, square_image(56, 64), 64, 3, 1);
WEFT_TIME_OPERATOR(operator_convolution, 3x3_deep, square_image(7, 512), 512, 3, 1);
WEFT_TIME_OPERATOR(operator_convolution, 3x3_stride_2, square_image(56, 64), 128, 3, 2);
WEFT_TIME_OPERATOR(operator_depthwise, 3x3, square_image(56, 144), 3, 1);
WEFT_TIME_OPERATOR(operator_depthwise, 3x3_stride_2, square_image(112, 96), 3, 2);
WEFT_TIME_OPERATOR(operator_depthwise, 5x5, square_image(14, 672), 5, 1);
WEFT_TIME_OPERATOR(operator_fully_connected, one_row, 1, 1280, 1000);
WEFT_TIME_OPERATOR(operator_fully_connected, 128_rows, 128, 384, 1536);
WEFT_TIME_OPERATOR(operator_node, add, {.op = WEFT_OP_ADD}, square_image(56, 64), 2);
WEFT_TIME_OPERATOR(operator_node, sigmoid, {.op = WEFT_OP_SIGMOID}, square_image(56, 64));
WEFT_TIME_OPERATOR(operator_node, gelu, {.op = WEFT_OP_GELU}, {2, {128, 1536}});
WEFT_TIME_OPERATOR(operator_node, softmax, {.op = WEFT_OP_SOFTMAX}, {3, {12, 128, 128}});
WEFT_TIME_OPERATOR(operator_node, layer_norm, {.op = WEFT_OP_LAYER_NORM, .epsilon = 1e-5f}, {2, {128, 384}});
WEFT_TIME_OPERATOR(operator_node, attention, {.op = WEFT_OP_ATTENTION}, {3, {4, 512, 64}}, 3);
WEFT_TIME_OPERATOR(operator_node, mean, {.op = WEFT_OP_REDUCE_MEAN, .axes = {2, {1, 2}}}, square_image(28, 240));
WEFT_TIME_OPERATOR(operator_node, max_pooling,
                   {.op = WEFT_OP_MAX_POOLING_2D, .window = {.size = {3, 3}, .stride = {2, 2}}}, square_image(112, 64));
WEFT_TIME_OPERATOR(operator_node, resize_bilinear, {.op = WEFT_OP_RESIZE_BILINEAR_2D, .resize = {{128, 128}}},
                   square_image(32, 32));
WEFT_TIME_OPERATOR(operator_node, transpose, {.op = WEFT_OP_TRANSPOSE, .axes = {4, {0, 3, 1, 2}}},
                   square_image(56, 64));
WEFT_TIME_OPERATOR(operator_node, concatenate, {.op = WEFT_OP_CONCATENATE, .axis = 3}, square_image(56, 32), 2);

}  // namespace
}  // namespace weft::cli
