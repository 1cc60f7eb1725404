// The layer when memory runs out, or is used again.
#include "subgraph/heap_probe.h"
#include "xnnpack/network.h"

namespace weft::test {
namespace {

// The call that meets the failure is tried again.
TEST(XnnResources, EachFailedAllocationGivesAStatusLeaksNothingAndCanBeRetried) {
  WEFT_NEEDS_HEAP_PROBE();
  const size_t dims[] = {1, 2}, batch[] = {2, 2};
  const float weights[] = {3, 4};
  size_t refusals = 0;
  const auto call = [&](auto function, auto... arguments) {
    xnn_status status = function(arguments...);
    if (status == xnn_status_out_of_memory) {
      ++refusals;
      status = function(arguments...);
    }
    EXPECT_XNN(status);
  };
  for (size_t position = 0, failed = 1; failed; ++position) {
    float in[] = {1, 6, 0, 2}, out[2] = {};
    xnn_subgraph_t graph = nullptr;
    xnn_runtime_t runtime = nullptr;
    uint32_t x = 0, filter = 0, sum = 0, y = 0;
    const size_t blocks = heap::blocks_alive(), host_blocks = host_memory.live_blocks;

    heap::fail_after(position);
    call(xnn_create_subgraph, 2, 0, &graph);
    call(xnn_define_tensor_value, graph, xnn_datatype_fp32, 2, dims, nullptr, 0, kInput, &x);
    call(xnn_define_tensor_value, graph, xnn_datatype_fp32, 0, nullptr, nullptr, 1, kOutput, &y);
    call(xnn_define_tensor_value, graph, xnn_datatype_fp32, 2, dims, weights, kNone, 0, &filter);
    call(xnn_define_tensor_value, graph, xnn_datatype_fp32, 0, nullptr, nullptr, kNone, 0, &sum);
    call(xnn_define_fully_connected, graph, 0.0F, 99.0F, x, filter, kNone, sum, 0);
    call(xnn_define_unary, graph, xnn_unary_cube_root, nullptr, sum, y, 0);
    call(xnn_create_runtime, graph, &runtime);
    call(xnn_reshape_external_value, runtime, x, 2, batch);
    const xnn_external_value buffers[] = {{x, in}, {y, out}};
    call(xnn_setup_runtime, runtime, 2, buffers);
    call(xnn_invoke_runtime, runtime);
    xnn_delete_runtime(runtime);
    xnn_delete_subgraph(graph);
    failed = heap::stop_failing();

    ASSERT_EQ(heap::blocks_alive(), blocks) << "allocation " << position;
    ASSERT_EQ(host_memory.live_blocks, host_blocks) << "allocation " << position;
    ASSERT_FLOAT_EQ(out[0], 3) << "allocation " << position;
    ASSERT_FLOAT_EQ(out[1], 2) << "allocation " << position;
  }
  EXPECT_GT(refusals, 20);
}

TEST(XnnResources, ACacheDoesNotRecogniseWeightsByTheirAddress) {
  xnn_weights_cache_t cache = nullptr;
  ASSERT_XNN(xnn_create_weights_cache(&cache));
  float weight = 0;
  for (const float value : {2.0F, 5.0F}) {
    weight = value;
    Network net;
    const uint32_t x = net.input({1, 1}, {3}), filter = net.value({1, 1}, 0, xnn_datatype_fp32, &weight);
    const uint32_t y = net.output();
    ASSERT_XNN(xnn_define_fully_connected(net.subgraph, 0, 99, x, filter, kNone, y, 0));
    ASSERT_XNN(xnn_create_runtime_v3(net.subgraph, cache, nullptr, 0, &net.runtime));
    net.expect(y, {1, 1}, {3 * value});
  }
  EXPECT_XNN(xnn_delete_weights_cache(cache));
}

// A layer that sums its input, on weights of its own that are freed afterwards.
void create_layer(Network& net, xnn_weights_cache_t cache, size_t rows) {
  constexpr size_t kWidth = 256;
  const Floats weights(kWidth * kWidth, 1);
  const uint32_t x = net.input({rows, kWidth}, Floats(rows * kWidth, 1)), y = net.output();
  const uint32_t filter = net.value({kWidth, kWidth}, 0, xnn_datatype_fp32, weights.data());
  ASSERT_XNN(xnn_define_fully_connected(net.subgraph, 0, INFINITY, x, filter, kNone, y, 0));
  ASSERT_XNN(xnn_create_runtime_v3(net.subgraph, cache, nullptr, 0, &net.runtime));
  net.expect(y, {rows, kWidth}, Floats(rows * kWidth, kWidth));
}

TEST(XnnResources, RuntimesWithOneCacheShareTheirWeights) {
  xnn_weights_cache_t own = nullptr;
  ASSERT_XNN(xnn_create_weights_cache(&own));
  xnn_weights_cache_provider foreign{};
  const auto blocks_of_second_runtime = [](xnn_weights_cache_t cache) {
    Network first, second;
    create_layer(first, cache, 8);
    const size_t before = host_memory.live_blocks;
    create_layer(second, cache, 8);
    return host_memory.live_blocks - before;
  };
  const size_t before = host_memory.live_blocks, unshared = blocks_of_second_runtime(nullptr);
  EXPECT_LT(blocks_of_second_runtime(own), unshared);
  EXPECT_LT(blocks_of_second_runtime(&foreign), unshared);
  EXPECT_XNN(xnn_delete_weights_cache(own));
  EXPECT_EQ(host_memory.live_blocks, before);
}

}  // namespace
}  // namespace weft::test
