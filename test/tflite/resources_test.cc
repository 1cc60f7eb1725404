// The reader when memory runs out, or is used again.
#include <cstdlib>

#include "subgraph/heap_probe.h"
#include "support/aligned.h"
#include "tflite/opened_model.h"

namespace weft::test {
namespace {

TEST(ReaderResources, EachFailedAllocationGivesAStatusAndLeaksNothing) {
  WEFT_NEEDS_HEAP_PROBE();
  FileModel file = sparse_model();
  file.tensors.push_back({.name = "a name too long to fit in a string"});
  file.operators.push_back({schema::Builtin::CUMSUM, {2}, {4}});
  file.outputs = {2, 4, 2};
  const std::vector<uint8_t> bytes = file.serialize();
  size_t position = 0;
  for (bool failed = true; failed; ++position) {
    const size_t blocks = heap::blocks_alive();
    weft_tflite_model* model = nullptr;
    heap::fail_after(position);
    const weft_status status = weft_tflite_open_memory(bytes.size(), bytes.data(), &model);
    failed = heap::stop_failing();
    weft_tflite_delete_model(model);
    ASSERT_EQ(heap::blocks_alive(), blocks) << "allocation " << position;
    ASSERT_EQ(status, failed ? WEFT_OUT_OF_MEMORY : WEFT_OK) << "allocation " << position;
    ASSERT_EQ(model == nullptr, failed);
  }
  EXPECT_GT(position, 20);
}

// A resize keeps a table entry for each column, which here would be all of its memory.
TEST(ReaderResources, TheHostsAllocatorBoundsWhatASmallFileAsksFor) {
  const OpenedModel opened(
      FileModel{.tensors = {{.dims = {1, 2, 2, 1}},
                            {.dims = {2}, .type = schema::Type::INT32, .data = bytes_of<int32_t>({2, 16'000'000})},
                            {}},
                .operators = {{schema::Builtin::RESIZE_NEAREST_NEIGHBOR, {0, 1}, {2}}},
                .inputs = {0},
                .outputs = {2}});
  const weft_subgraph* subgraph = nullptr;
  ASSERT_EQ(weft_tflite_get_subgraph(opened.model.get(), &subgraph), WEFT_OK) << weft_last_error();
  constexpr size_t kMostBytes = 1 << 20;
  const weft_runtime_options options{.allocator = {[](void*, size_t bytes) {
                                                     return bytes <= kMostBytes
                                                                ? test::allocate_aligned(WEFT_ALIGNMENT, kMostBytes)
                                                                : nullptr;
                                                   },
                                                   [](void*, void* block, size_t) { test::free_aligned(block); }}};
  weft_runtime* runtime = nullptr;
  EXPECT_EQ(weft_create_runtime(subgraph, &options, &runtime), WEFT_OUT_OF_MEMORY);
  weft_delete_runtime(runtime);
}

TEST(ReaderResources, OtherWeightsAtTheSameAddressGiveTheirOwnAnswer) {
  FileModel file = addition_model();
  std::vector<uint8_t> bytes(4096);
  std::vector<std::unique_ptr<weft_runtime, decltype(&weft_delete_runtime)>> earlier_runtimes;
  for (const float weight : {1.0F, 2.0F}) {
    file.tensors[1] = {.dims = {1, 3}, .data = bytes_of<float>({weight, 0, 0})};
    file.operators[0].code = schema::Builtin::FULLY_CONNECTED;
    std::ranges::copy(file.serialize(), bytes.begin());

    weft_tflite_model* model = nullptr;
    const weft_subgraph* subgraph = nullptr;
    weft_tflite_info info;
    weft_runtime* runtime = nullptr;
    ASSERT_EQ(weft_tflite_open_memory(bytes.size(), bytes.data(), &model), WEFT_OK);
    ASSERT_EQ(weft_tflite_get_info(model, &info), WEFT_OK);
    ASSERT_EQ(weft_tflite_get_subgraph(model, &subgraph), WEFT_OK) << weft_last_error();
    ASSERT_EQ(weft_create_runtime(subgraph, nullptr, &runtime), WEFT_OK);
    earlier_runtimes.emplace_back(runtime, weft_delete_runtime);
    float x[] = {7, 8, 9}, y = 0;
    const weft_binding bindings[] = {{info.inputs[0].id, x}, {info.outputs[0].id, &y}};
    weft_tflite_delete_model(model);
    ASSERT_EQ(weft_setup_runtime(runtime, 2, bindings), WEFT_OK);
    ASSERT_EQ(weft_invoke_runtime(runtime), WEFT_OK);
    EXPECT_EQ(y, 7 * weight);
  }
}

}  // namespace
}  // namespace weft::test
