// The multiplying kernels against the machine's limits. Each timing alternates with a measurement of the limit, and
// the share reported is the median of their ratios.
#include <benchmark/benchmark.h>

#include <algorithm>

#include "base/cpu.h"
#include "base/memory.h"
#include "machine.h"
#include "support/expect.h"
#include "ukernels/levels.h"

namespace weft::bench {
namespace {

using test::Dims, test::Random, test::Tensor, test::TestGraph;

// A graph of one node, set up and ready to invoke.
class Layer {
 public:
  Layer(const weft_node& node, Tensor input, Tensor filter, const weft_runtime_options& options)
      : runtime_(nullptr, weft_delete_runtime) {
    TestGraph graph;
    const weft_id x = graph.input(std::move(input)),
                  y = graph.output(graph.add(node, {x, graph.constant(std::move(filter))}));
    runtime_ = test::create_runtime(graph, options);
    weft_shape shape;
    test::require_ok(weft_get_runtime_shape(runtime_.get(), y, &shape));
    const std::vector<uint8_t>& pixels = graph.tensors[x].tensor.bytes;
    input_ = Allocator().allocate(pixels.size());
    output_ = Allocator().allocate(test::count_of(test::to_dims(shape)) * sizeof(float));
    std::ranges::copy(pixels, input_.as<uint8_t>());
    const weft_binding bindings[] = {{x, input_.data()}, {y, output_.data()}};
    test::require_ok(weft_setup_runtime(runtime_.get(), 2, bindings));
    test::require_ok(weft_get_runtime_info(runtime_.get(), &info));
    test::require_ok(weft_get_operator_profile(runtime_.get(), info.operator_count - 1, &profile));
  }

  double time(size_t repeats = 1) const {
    return seconds_of([&] { test::require_ok(weft_invoke_runtime(runtime_.get())); }, repeats);
  }

  weft_runtime_info info;
  weft_operator_profile profile;

 private:
  test::RuntimeHandle runtime_;
  Buffer input_, output_;
};

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

Tensor centred_weights(const Dims& dims, weft_type type) {
  Tensor weights = Random(1).tensor(dims, type, 0.1);
  if (type == WEFT_QI8) weights.zero_point = 0;
  return weights;
}

void against_multiply_add_rate(benchmark::State& state, const weft_node& node, const Dims& input, const Dims& filter,
                               weft_type type, const char* level) {
  const Layer layer(node, Random(0).tensor(input, type), centred_weights(filter, type),
                    {.max_isa = level, .disabled_optimizations = WEFT_OPTIMIZE_WINOGRAD});
  const auto multiply_adds = static_cast<double>(layer.profile.multiply_adds);
  const size_t lanes = (*select_kernels(host_cpu(), level))->lanes;
  std::vector<double> rates, shares;
  while (state.KeepRunning()) {
    const double limit = multiply_add_rate(lanes), seconds = layer.time(1 + static_cast<size_t>(5e7 / multiply_adds));
    state.SetIterationTime(std::max(seconds, 1e-3));
    rates.push_back(multiply_adds / seconds / 1e9);
    shares.push_back(multiply_adds / seconds / limit);
  }
  state.counters["GMAC/s"] = median_of(rates);
  state.counters["of_fma_rate"] = median_of(shares);
  state.SetLabel(layer.profile.kernel);
}

// One row by 256 MB of weights, as when a language model decodes.
void against_memory_rate(benchmark::State& state, weft_type type, size_t threads) {
  constexpr size_t kDepth = 4096, kBlock = 32, kBytes = size_t{256} << 20;
  Tensor filter = centred_weights({kBytes / kDepth * (type == WEFT_QI4 ? 2 : 1), kDepth}, type);
  if (type == WEFT_QI4) filter.scales.assign(filter.size() / (filter.block_size = kBlock), 0x1p-7F);
  const Pool pool = pool_of(threads);
  const Layer layer({.op = WEFT_OP_FULLY_CONNECTED}, Random(0).tensor({1, kDepth}), std::move(filter),
                    {.threadpool = pool.get()});
  const Buffer plain = Allocator().allocate(kBytes);
  std::fill_n(plain.data(), kBytes, std::byte{1});
  std::vector<double> rates, shares;
  while (state.KeepRunning()) {
    const double limit = kBytes / seconds_of([&] { read_memory(plain.data(), kBytes, pool.get()); }),
                 seconds = layer.time();
    state.SetIterationTime(seconds);
    rates.push_back(static_cast<double>(layer.info.weight_bytes) / seconds / 1e9);
    shares.push_back(rates.back() * 1e9 / limit);
  }
  state.counters["GB/s"] = median_of(rates);
  state.counters["of_memory_rate"] = median_of(shares);
  state.SetLabel(layer.profile.kernel);
}

template <class... Arguments>
void add_kernel_benchmark(std::string name, const Dims& sizes, Arguments... arguments) {
  for (const size_t size : sizes) name.append("/").append(std::to_string(size));
  benchmark::RegisterBenchmark(name.c_str(), arguments...)
      ->UseManualTime()
      ->Iterations(21)
      ->Unit(benchmark::kMillisecond);
}

bool add_kernel_benchmarks() {
  for (const char* level : test::runnable_levels()) {
    for (const weft_type type : {WEFT_F32, WEFT_QI8}) {
      const std::string suffix = std::string("/") + level + "/" + weft_type_name(type);
      // Rows, columns, depth: large, powers of two, odd, few rows, short and long.
      for (const Dims& s : std::vector<Dims>{{960, 960, 960},
                                             {1024, 1024, 1024},
                                             {1001, 1001, 1001},
                                             {196, 512, 512},
                                             {49, 1024, 1024},
                                             {7, 512, 128},
                                             {3136, 96, 16},
                                             {3136, 24, 144},
                                             {256, 256, 4096}}) {
        add_kernel_benchmark("gemm" + suffix, s, against_multiply_add_rate, weft_node{.op = WEFT_OP_FULLY_CONNECTED},
                             Dims{s[0], s[2]}, Dims{s[1], s[2]}, type, level);
      }
      // Side, channels, window, stride.
      for (const Dims& s : std::vector<Dims>{{112, 32, 3, 1},
                                             {56, 144, 3, 1},
                                             {14, 512, 3, 1},
                                             {14, 384, 3, 1},
                                             {7, 960, 3, 1},
                                             {56, 128, 3, 2},
                                             {28, 120, 5, 1},
                                             {14, 672, 5, 1},
                                             {14, 672, 5, 2}}) {
        const auto stride = static_cast<uint32_t>(s[3]);
        const weft_node node{.op = WEFT_OP_DEPTHWISE_CONVOLUTION_2D,
                             .window = {.stride = {stride, stride}, .padding = WEFT_PADDING_SAME}};
        add_kernel_benchmark("depthwise" + suffix, s, against_multiply_add_rate, node, Dims{1, s[0], s[0], s[1]},
                             Dims{1, s[2], s[2], s[1]}, type, level);
      }
    }
  }
  for (const weft_type type : {WEFT_QI8, WEFT_QI4}) {
    for (const size_t threads : {1, 2}) {
      add_kernel_benchmark(std::string("decode/") + weft_type_name(type), {threads}, against_memory_rate, type,
                           threads);
    }
  }
  return true;
}

const bool kKernelBenchmarksAdded = add_kernel_benchmarks();

}  // namespace
}  // namespace weft::bench
