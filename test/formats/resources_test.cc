// Whole models of each format when memory runs out, or is the host's to give.
#include <gtest/gtest.h>

#include <filesystem>

#include "base/system/file.h"
#include "model/model.h"
#include "subgraph/heap_probe.h"
#include "support/aligned.h"
#include "support/expect.h"
#include "support/scratch_folder.h"

namespace weft::test {
namespace {

// Counts only the allocations within calls of the library, and fails one of them.
class Calls {
 public:
  explicit Calls(size_t successes = SIZE_MAX / 2) : successes_left_(successes) {}

  template <class Call>
  weft_status make(Call call) {
    const size_t before = heap::allocations_made();
    if (!has_failed) heap::fail_after(successes_left_);
    const weft_status status = call();
    has_failed |= heap::stop_failing();
    allocations += heap::allocations_made() - before;
    successes_left_ -= heap::allocations_made() - before;
    ran_out |= status == WEFT_OUT_OF_MEMORY;
    return status;
  }

  size_t allocations = 0;
  bool has_failed = false, ran_out = false;

 private:
  size_t successes_left_;
};

// Each status, and after each run the bytes of its results.
using Outcome = std::vector<int>;

void run_signature(weft_model* model, size_t index, const weft_model_signature& signature, size_t open_size,
                   Calls& calls, Outcome& outcome) {
  std::vector<std::vector<uint8_t>> buffers;
  std::vector<weft_model_input> inputs;
  for (const weft_model_port& port : std::span(signature.inputs, signature.input_count)) {
    weft_shape shape = port.shape.rank == WEFT_UNKNOWN_RANK ? weft_shape{1, {open_size}} : port.shape;
    for (size_t axis = 0; axis < shape.rank; ++axis) {
      if (port.open_axes >> axis & 1) shape.dims[axis] = open_size;
    }
    // Floats are about 0.75, and anything else, such as an index or a count of turns, is 1.
    std::vector<uint8_t>& bytes = buffers.emplace_back(model::byte_size(port.type, shape), 0x3F);
    const size_t width = model::byte_size(port.type, {});
    for (size_t i = 0; i < bytes.size() && !model::is_float(port.type); ++i) bytes[i] = i % width == 0;
    inputs.push_back({shape, bytes.data()});
  }
  std::vector<weft_model_output> outputs(signature.output_count);
  const weft_model_call call{index, inputs.size(), inputs.data(), outputs.size(), outputs.data()};
  outcome.push_back(calls.make([&] { return weft_run_model(model, &call); }));
  if (outcome.back() != WEFT_OK) return;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto* bytes = static_cast<const uint8_t*>(outputs[i].result);
    outcome.insert(outcome.end(), bytes, bytes + model::byte_size(signature.outputs[i].type, outputs[i].shape));
  }
}

Outcome use(weft_model* model, Calls& calls) {
  Outcome outcome;
  weft_model_info info;
  require_ok(weft_get_model_info(model, &info));
  size_t count = 0;
  const weft_model_unsupported* unsupported = nullptr;
  outcome.push_back(calls.make([&] { return weft_reset_model(model); }));
  outcome.push_back(calls.make([&] { return weft_get_model_unsupported(model, &count, &unsupported); }));
  outcome.push_back(static_cast<int>(count));
  for (size_t index = 0; index < info.signature_count; ++index) {
    outcome.push_back(calls.make([&] { return weft_prepare_model(model, index, 0, nullptr, 0, nullptr); }));
    for (const size_t open_size : {4, 7, 4}) {
      run_signature(model, index, info.signatures[index], open_size, calls, outcome);
    }
  }
  weft_model_profile profile;
  outcome.push_back(calls.make([&] { return weft_get_model_profile(model, &profile); }));
  return outcome;
}

// After a failure it goes on with the same model, and does everything again.
Outcome life_cycle(const std::string& path, const char* cache, Calls& calls) {
  const weft_model_options options{.cache_folder = cache};
  weft_model* model = nullptr;
  const auto open = [&] { return weft_open_model_file(path.c_str(), &options, &model); };
  if (calls.make(open) == WEFT_OUT_OF_MEMORY) require_ok(calls.make(open));
  const model::ModelHandle owner(model);
  const Outcome outcome = use(model, calls);
  return calls.ran_out ? use(model, calls) : outcome;
}

class ModelResources : public testing::TestWithParam<const char*> {
 protected:
  void expect_the_same_after_each_failure(const std::function<const char*()>& prepare_cache) const {
    // Without every seed, each of so many allocations fails.
    const size_t stride = runs_all_seeds() ? 1 : 37;
    Calls undisturbed;
    const Outcome wanted = life_cycle(path, prepare_cache(), undisturbed);
    ASSERT_GT(undisturbed.allocations, 100);
    for (size_t position = 0; position < undisturbed.allocations; position += stride) {
      const char* cache = prepare_cache();
      const size_t blocks = heap::blocks_alive();
      Calls calls(position);
      ASSERT_TRUE(life_cycle(path, cache, calls) == wanted) << "allocation " << position << ": " << weft_last_error();
      ASSERT_EQ(heap::blocks_alive(), blocks) << "allocation " << position;
    }
  }

  const std::string path = std::string(WEFT_CORPUS "/") + GetParam();
};

TEST_P(ModelResources, AFailedAllocationChangesNoLaterResultAndLeaksNothing) {
  WEFT_NEEDS_HEAP_PROBE();
  expect_the_same_after_each_failure([] { return nullptr; });
}

INSTANTIATE_TEST_SUITE_P(Files, ModelResources,
                         testing::Values("onnx/blocks.onnx", "onnx/branch.onnx", "onnx/convolution.onnx",
                                         "onnx/function.onnx", "onnx/loop.onnx", "onnx/scan.onnx", "tflite/case.tflite",
                                         "tflite/composite.tflite", "tflite/loop_with_variable.tflite",
                                         "tflite/lstm.tflite", "tflite/where.tflite", "container/one_model.litertlm"));

class CacheResources : public ModelResources {
 protected:
  const ScratchFolder scratch;
  const std::string folder = scratch.path("cache");
};

TEST_P(CacheResources, NorDoesOneWhileTheCacheIsWritten) {
  WEFT_NEEDS_HEAP_PROBE();
  expect_the_same_after_each_failure([&] {
    std::filesystem::remove_all(os::path_of(folder));
    return folder.c_str();
  });
}

TEST_P(CacheResources, NorDoesOneWhileTheCacheIsRead) {
  WEFT_NEEDS_HEAP_PROBE();
  Calls first;
  life_cycle(path, folder.c_str(), first);
  expect_the_same_after_each_failure([&] { return folder.c_str(); });
}

TEST_P(CacheResources, PackedWeightsComeFromTheHostsAllocator) {
  size_t given_bytes = 0;
  const auto allocate = [](void* context, size_t bytes) {
    *static_cast<size_t*>(context) += bytes;
    return allocate_aligned(WEFT_ALIGNMENT, bytes);
  };
  const auto deallocate = [](void*, void* block, size_t) { free_aligned(block); };
  weft_workspace* workspace = nullptr;
  require_ok(weft_create_workspace(nullptr, &workspace));
  const weft_model_options options{
      .runtime = {.allocator = {allocate, deallocate, &given_bytes}, .workspace = workspace}};
  weft_model* model = nullptr;
  require_ok(weft_open_model_file(path.c_str(), &options, &model));
  weft_model_profile profile{};
  EXPECT_EQ(weft_prepare_model(model, 0, 0, nullptr, 0, nullptr), WEFT_OK);
  EXPECT_EQ(weft_get_model_profile(model, &profile), WEFT_OK);
  EXPECT_GT(profile.totals.weight_bytes, 0);
  EXPECT_GE(given_bytes, profile.totals.weight_bytes + profile.totals.table_bytes);
  weft_delete_model(model);
  weft_delete_workspace(workspace);
}

INSTANTIATE_TEST_SUITE_P(Files, CacheResources, testing::Values("tflite/float.tflite"));

}  // namespace
}  // namespace weft::test
