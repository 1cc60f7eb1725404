// What it costs to plan a model for other shapes. The variable WEFT_BENCH_MODEL names a file with open dimensions.
#include <benchmark/benchmark.h>

#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "weft_model.h"

namespace {

// The batch stays 1, and every other open dimension becomes `size`.
std::vector<weft_shape> shapes_with(const weft_model_signature& signature, size_t size) {
  std::vector<weft_shape> shapes;
  for (const weft_model_port& input : std::span(signature.inputs, signature.input_count)) {
    weft_shape& shape = shapes.emplace_back(input.shape);
    for (size_t axis = 1; axis < shape.rank; ++axis) {
      if (input.open_axes >> axis & 1) shape.dims[axis] = size;
    }
  }
  return shapes;
}

void runtime_reshape(benchmark::State& state) {
  const char* path = std::getenv("WEFT_BENCH_MODEL");
  weft_model* opened = nullptr;
  if (!path) return state.SkipWithError("WEFT_BENCH_MODEL is not set");
  if (weft_open_model_file(path, nullptr, &opened) != WEFT_OK) return state.SkipWithError(weft_last_error());
  const std::unique_ptr<weft_model, decltype(&weft_delete_model)> model(opened, weft_delete_model);
  weft_model_info info{};
  weft_get_model_info(opened, &info);
  const std::vector<weft_shape> shapes[] = {shapes_with(info.signatures[0], 64), shapes_with(info.signatures[0], 96)};
  const auto prepare = [&](const std::vector<weft_shape>& given) {
    return weft_prepare_model(opened, 0, given.size(), given.data(), 0, nullptr) == WEFT_OK;
  };
  if (!prepare(shapes[0]) || !prepare(shapes[1])) return state.SkipWithError(weft_last_error());
  for (size_t turn = 0; state.KeepRunning(); ++turn) prepare(shapes[turn % 2]);
  state.counters["per_operator"] = {static_cast<double>(info.operator_count),
                                    benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}
BENCHMARK(runtime_reshape)->Unit(benchmark::kMicrosecond);

}  // namespace
