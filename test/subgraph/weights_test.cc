// The store of weights: what is shared, what is skipped on a hit, and what is chosen again for a new shape.

#include <cstdio>
#include <cstring>
#include <utility>

#include "base/memory.h"
#include "base/system/file.h"
#include "subgraph/host.h"
#include "support/layers.h"
#include "support/scratch_folder.h"
#include "weft_weights.h"

namespace weft::test {
namespace {

using WeightsHandle = std::unique_ptr<weft_weights, decltype(&weft_delete_weights)>;

constexpr weft_node kPaddedConvolution{.op = WEFT_OP_CONVOLUTION_2D, .window = {.padding = WEFT_PADDING_SAME}};
constexpr Tolerance kLayerTolerance{3e-4, 1e-4};

WeightsHandle make_weights(const weft_allocator* allocator = nullptr) {
  weft_weights* weights = nullptr;
  require_ok(weft_create_weights(allocator, &weights));
  return {weights, weft_delete_weights};
}

weft_weights_info weights_info_of(const WeightsHandle& weights) {
  weft_weights_info info;
  require_ok(weft_get_weights_info(weights.get(), &info));
  return info;
}

// Gives every constant a key and a loader, and counts the loads.
struct KeyedConstants {
  struct Source {
    const void* data;
    std::atomic<size_t>* loads;
  };

  RuntimeHandle create(const TestGraph& graph, const weft_runtime_options& options) {
    std::vector<Source> sources(graph.tensors.size());
    return create_adjusted(graph, options, [&](weft_id id, weft_tensor& tensor) {
      if (tensor.role != WEFT_CONSTANT) return;
      sources[id] = {std::exchange(tensor.data, nullptr), &loads};
      tensor.key = first_key + id;
      tensor.loader = {load, &sources[id]};
    });
  }

  static weft_status load(void* context, void* destination, size_t bytes) {
    const Source& source = *static_cast<Source*>(context);
    ++*source.loads;
    std::memcpy(destination, source.data, bytes);
    return WEFT_OK;
  }

  uint64_t first_key = 1;
  std::atomic<size_t> loads{0};
};

// Every kind of layout, a filter that is folded, and a large constant that is folded and used as it is.
TestGraph graph_of_every_layout(Random& random, weft_type type) {
  TestGraph graph;
  weft_id x = graph.input(random.tensor({1, 12, 12, 32}, type));
  x = add_convolution(graph, random, x, 32, 32, 3);
  x = add_convolution(graph, random, x, 32, 0, 3);
  x = add_weighted(graph, random, {.op = WEFT_OP_TRANSPOSED_CONVOLUTION_2D, .window = {.stride = {2, 2}}}, x,
                   {8, 2, 2, 32}, type);
  x = graph.add({.op = WEFT_OP_CONVERT}, {x}, Tensor{});
  const weft_id stored = graph.constant(random.tensor({8, 24}, WEFT_F32, 0.3));
  const weft_id filter = graph.add({.op = WEFT_OP_TRANSPOSE, .axes = {2, {1, 0}}}, {stored});
  x = graph.add({.op = WEFT_OP_FULLY_CONNECTED}, {x, filter});
  const weft_id waves = graph.add({.op = WEFT_OP_SIN}, {graph.constant(random.tensor({24, 24, 24}))});
  graph.output(graph.add({.op = WEFT_OP_ADD}, {x, waves}));
  return graph;
}

// An exported store in aligned memory.
struct ExportedImage {
  explicit ExportedImage(const WeightsHandle& weights) {
    std::vector<char> bytes;
    const weft_writer writer{[](void* context, const void* data, size_t count) {
                               auto& all = *static_cast<std::vector<char>*>(context);
                               all.insert(all.end(), static_cast<const char*>(data),
                                          static_cast<const char*>(data) + count);
                               return WEFT_OK;
                             },
                             &bytes};
    require_ok(weft_export_weights(weights.get(), &writer));
    block = Allocator().allocate(bytes.size());
    std::memcpy(block.data(), bytes.data(), bytes.size());
  }

  weft_status import_into(const WeightsHandle& weights, size_t missing_bytes = 0) {
    const weft_weights_image image{block.size() - missing_bytes, block.data(),
                                   [](void* count) { ++*static_cast<int*>(count); }, &releases};
    return weft_import_weights(weights.get(), &image);
  }

  Buffer block;
  int releases = 0;
};

TEST(Weights, AFilterIsPackedOnceWhateverItsReadersAdd) {
  Random random(1);
  for (const weft_type type : {WEFT_F32, WEFT_QI8}) {
    for (const size_t size : {1, 3}) {
      const auto with_readers = [&](size_t readers) {
        TestGraph graph;
        const weft_id x = graph.input(random.tensor({1, 8, 8, 96}, type));
        Tensor weights = random.tensor({96, size, size, 96}, type, 0.05);
        weights.zero_point = 0;
        const weft_id filter = graph.constant(weights);
        for (size_t i = 0; i < readers; ++i) {
          const weft_id bias =
              graph.constant(type == WEFT_F32 ? random.tensor({96}) : random.tensor({96}, WEFT_I32, 9999));
          graph.output(graph.add(kPaddedConvolution, {x, filter, bias}, random.encoding(type, 3)));
        }
        return graph;
      };
      const TestGraph shared = with_readers(3);
      const RuntimeHandle runtime = create_runtime(shared);
      EXPECT_LT(info_of(runtime.get()).weight_bytes, 1.3 * info_of(with_readers(1)).weight_bytes);
      EXPECT_TRUE(outputs_match(invoke(runtime.get(), shared), shared.reference_outputs(), kLayerTolerance));
    }
  }
}

TEST(Weights, AHitNeitherLoadsNorPacks) {
  for (const weft_type type : {WEFT_F32, WEFT_QI8}) {
    Random random(2);
    const TestGraph graph = graph_of_every_layout(random, type);
    const WeightsHandle weights = make_weights();
    KeyedConstants constants;
    const std::vector<Tensor> first = invoke(constants.create(graph, {.weights = weights.get()}).get(), graph);
    EXPECT_TRUE(outputs_match(first, graph.reference_outputs(), kLayerTolerance));
    EXPECT_GT(constants.loads.exchange(0), 0U);

    const uint64_t packed = weights_info_of(weights).packed_count;
    EXPECT_TRUE(same_bits(invoke(constants.create(graph, {.weights = weights.get()}).get(), graph), first));
    EXPECT_EQ(constants.loads, 0U);
    EXPECT_EQ(weights_info_of(weights).packed_count, packed);
  }
}

TEST(Weights, OneStoreServesOtherKeysLevelsAndParameters) {
  const WeightsHandle weights = make_weights();
  const auto expect_as_alone = [&](const TestGraph& graph, uint64_t first_key, const char* level) {
    KeyedConstants constants{first_key};
    const RuntimeHandle runtime = constants.create(graph, {.max_isa = level, .weights = weights.get()});
    EXPECT_TRUE(same_bits(invoke(runtime.get(), graph), run(graph, {.max_isa = level})));
  };
  Random random(3);
  TestGraph graph = graph_of_every_layout(random, WEFT_QI8);
  for (const char* level : runnable_levels()) expect_as_alone(graph, 1, level);
  expect_as_alone(graph_of_every_layout(random, WEFT_QI8), 1000, nullptr);

  graph.tensors[0].tensor.scale *= 2;
  expect_as_alone(graph, 1, nullptr);
  weft_node& fold = graph.operations[graph.operations.size() - 2].node;
  fold.bounds = {true, -0.5F, 0.5F};
  expect_as_alone(graph, 1, nullptr);
  fold.op = WEFT_OP_COS;
  expect_as_alone(graph, 1, nullptr);
}

TEST(Weights, ConstantsWithoutKeysAreNeverConfused) {
  const WeightsHandle weights = make_weights();
  Random random(4);
  for (const size_t depth : {16, 16, 4100, 4100}) {
    TestGraph graph;
    const weft_id x = graph.input(random.tensor({1, depth}));
    graph.output(add_weighted(graph, random, {.op = WEFT_OP_FULLY_CONNECTED}, x, {64, depth}, WEFT_F32));
    EXPECT_TRUE(same_bits(run(graph, {.weights = weights.get()}), run(graph)));
  }
  EXPECT_EQ(weights_info_of(weights).entry_count, 2U) << "only the small ones are known by their contents";
}

TEST(Weights, ThreadsShareOneCopy) {
  Random random(5);
  const TestGraph graph = graph_of_every_layout(random, WEFT_F32);
  const std::vector<Tensor> wanted = run(graph);
  const WeightsHandle weights = make_weights();
  KeyedConstants constants;
  std::atomic<size_t> weight_bytes{0};
  on_threads(4, [&](size_t /*thread*/) {
    const RuntimeHandle runtime = constants.create(graph, {.weights = weights.get()});
    EXPECT_TRUE(same_bits(invoke(runtime.get(), graph), wanted));
    weight_bytes = info_of(runtime.get()).weight_bytes;
  });
  EXPECT_EQ(weights_info_of(weights).allocated_bytes, weight_bytes);
}

TEST(Weights, LastAsLongAsTheyAreUsed) {
  Random random(6);
  const TestGraph graph = graph_of_every_layout(random, WEFT_F32);
  HostAllocator host;
  const weft_allocator allocator = host.functions();
  WeightsHandle weights = make_weights(&allocator);
  KeyedConstants constants;
  RuntimeHandle runtime = constants.create(graph, {.weights = weights.get()});
  const size_t bytes = info_of(runtime.get()).weight_bytes;
  require_ok(weft_trim_weights(weights.get()));
  EXPECT_EQ(host.held, bytes);
  runtime.reset();
  EXPECT_EQ(host.held, bytes);
  require_ok(weft_trim_weights(weights.get()));
  EXPECT_EQ(host.held, 0U);

  runtime = constants.create(graph, {.weights = weights.get()});
  weights.reset();
  EXPECT_TRUE(same_bits(invoke(runtime.get(), graph), run(graph)));
}

TEST(Weights, AnImageServesAnotherStoreInPlace) {
  Random random(7);
  const TestGraph graph = graph_of_every_layout(random, WEFT_QI8);
  const WeightsHandle source = make_weights();
  KeyedConstants().create(graph, {.weights = source.get()});
  ExportedImage image(source);

  WeightsHandle weights = make_weights();
  require_ok(image.import_into(weights));
  KeyedConstants constants;
  RuntimeHandle runtime = constants.create(graph, {.weights = weights.get()});
  EXPECT_EQ(constants.loads, 0U);
  EXPECT_EQ(weights_info_of(weights).allocated_bytes, 0U);
  EXPECT_EQ(weights_info_of(weights).imported_bytes, weights_info_of(source).allocated_bytes);
  weights.reset();
  EXPECT_TRUE(same_bits(invoke(runtime.get(), graph), run(graph)));
  EXPECT_EQ(image.releases, 0);
  runtime.reset();
  EXPECT_EQ(image.releases, 1);
}

TEST(Weights, ABadImageIsRefusedAndChangesNothing) {
  Random random(8);
  const WeightsHandle source = make_weights(), weights = make_weights();
  KeyedConstants().create(graph_of_every_layout(random, WEFT_F32), {.weights = source.get()});
  ExportedImage image(source);
  EXPECT_TRUE(failed_with(image.import_into(weights, 1), WEFT_INVALID_DATA, "wrong size"));
  EXPECT_TRUE(failed_with(image.import_into(weights, image.block.size()), WEFT_INVALID_DATA, "cut short"));
  const std::pair<size_t, const char*> damages[] = {{0, "signature"},   {8, "another version"}, {12, "another version"},
                                                    {23, "wrong size"}, {48, "misplaced"},      {63, "misplaced"}};
  for (const auto& [offset, words] : damages) {
    image.block.data()[offset] ^= std::byte{1};
    EXPECT_TRUE(failed_with(image.import_into(weights), WEFT_INVALID_DATA, words)) << offset;
    image.block.data()[offset] ^= std::byte{1};
  }
  EXPECT_EQ(weights_info_of(weights).entry_count, 0U);
  EXPECT_EQ(image.releases, 0);

  const weft_writer failing{[](void*, const void*, size_t) { return WEFT_CANCELLED; }};
  EXPECT_EQ(weft_export_weights(source.get(), &failing), WEFT_CANCELLED);
  EXPECT_TRUE(failed_with(weft_export_weights(source.get(), nullptr), WEFT_INVALID_ARGUMENT, "is null"));
  EXPECT_TRUE(failed_with(weft_import_weights(nullptr, nullptr), WEFT_INVALID_ARGUMENT, "is null"));
}

// A convolution and a scale, which folds into its filter.
TestGraph scaled_convolution(size_t side) {
  Random random(9);
  TestGraph graph;
  const weft_id x = graph.input(Random(side).tensor({1, side, side, 32}));
  const weft_id sums = add_convolution(graph, random, x, 32, 32, 3);
  graph.output(graph.add({.op = WEFT_OP_MULTIPLY}, {sums, graph.constant(random.tensor({32}))}));
  return graph;
}

TEST(Weights, APersistentFilterIsPackedForEachShapeOnce) {
  const TestGraph declared = scaled_convolution(1);
  const RuntimeHandle runtime =
      create_adjusted(declared, {}, [](weft_id id, weft_tensor& tensor) { tensor.persistent = id == 1; });
  const auto expect_as_if_declared = [](weft_runtime* reshaped, size_t side) {
    const TestGraph graph = scaled_convolution(side);
    const RuntimeHandle fresh = create_runtime(graph);
    EXPECT_TRUE(same_bits(invoke(reshaped, graph), invoke(fresh.get(), graph)));
    EXPECT_EQ(describe_plan(reshaped), describe_plan(fresh.get()));
  };
  EXPECT_EQ(describe_plan(runtime.get()).find("winograd"), std::string::npos);
  on_threads(2, [&](size_t /*thread*/) { expect_as_if_declared(clone_of(runtime.get()).get(), 16); });
  const size_t bytes = info_of(runtime.get()).weight_bytes;
  for (const size_t side : {16, 1, 20}) expect_as_if_declared(runtime.get(), side);
  EXPECT_NE(describe_plan(runtime.get()).find("winograd4"), std::string::npos);
  EXPECT_EQ(info_of(runtime.get()).weight_bytes, bytes);
}

TEST(Weights, AFilterThatIsGoneAfterCreateIsNotPackedForAPlaceholder) {
  const TestGraph real = scaled_convolution(16);
  for (const bool unknown : {false, true}) {
    const RuntimeHandle runtime = create_adjusted(scaled_convolution(1), {}, [&](weft_id id, weft_tensor& tensor) {
      if (id != 0) return;
      tensor.open_axes = 0b0110;
      if (unknown) tensor.shape.rank = WEFT_UNKNOWN_RANK;
    });
    EXPECT_TRUE(outputs_match(invoke(runtime.get(), real), real.reference_outputs(), kLayerTolerance));
    EXPECT_NE(describe_plan(runtime.get()).find("winograd4"), std::string::npos);
  }
}

TEST(Weights, APersistentTableStaysWhereItIs) {
  Random random(10);
  TestGraph graph;
  const weft_id stored = graph.constant(random.tensor({100, 4, 16}, WEFT_QI8));
  const weft_id table = graph.add({.op = WEFT_OP_RESHAPE, .dims = {2, {100, 64}}}, {stored});
  const weft_id floats = graph.add({.op = WEFT_OP_CONVERT}, {table}, Tensor{});
  graph.output(graph.add({.op = WEFT_OP_GATHER}, {floats, graph.input(make_tensor({2}, {99, 3}, {WEFT_I32}))}));
  const RuntimeHandle runtime =
      create_adjusted(graph, {}, [](weft_id /*id*/, weft_tensor& tensor) { tensor.persistent = true; });
  EXPECT_EQ(info_of(runtime.get()).weight_bytes, 0U);
  EXPECT_TRUE(outputs_match(invoke(runtime.get(), graph), graph.reference_outputs(), {}));
}

TEST(Weights, AMappedConstantCanBeReadAgainAfterItsPagesHaveGone) {
  const TestGraph declared = scaled_convolution(1), real = scaled_convolution(16);
  const std::vector<uint8_t>& filter = declared.tensors[1].tensor.bytes;
  const ScratchFolder folder;
  const auto mapping =
      os::File(folder.write("filter", {filter.begin(), filter.end()}), os::File::kRead).map(filter.size());
  ASSERT_TRUE(mapping);
  const RuntimeHandle runtime = create_adjusted(declared, {}, [&](weft_id id, weft_tensor& tensor) {
    if (id != 1) return;
    tensor.data = mapping.get();
    tensor.persistent = tensor.mapped = true;
  });
  EXPECT_TRUE(same_bits(invoke(runtime.get(), real), run(real)));
}

}  // namespace
}  // namespace weft::test
