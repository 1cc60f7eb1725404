// Support queries and stand-alone operators.
#include <cstring>

#include "subgraph/heap_probe.h"
#include "subgraph/host.h"

namespace weft::test {
namespace {

using OperatorHandle = std::unique_ptr<weft_operator, decltype(&weft_delete_operator)>;

// The operands of a graph's only node, with `gap` unused elements after each pixel of every buffer.
struct Alone {
  Alone(TestGraph given, size_t gap) : graph(std::move(given)), node(graph.operations[0].node) {
    wanted = graph.reference_values();
    for (size_t id = 0; id < wanted.size(); ++id) {
      const weft_role role = graph.tensors[id].role;
      weft_tensor& tensor = tensors.emplace_back(wanted[id].describe(role));
      tensor.data = role == WEFT_CONSTANT ? wanted[id].bytes.data() : nullptr;
      if (role != WEFT_CONSTANT && gap != 0) tensor.pixel_stride = wanted[id].dims.back() + gap;
    }
    for (const weft_id id : graph.operations[0].inputs) inputs.push_back(id == WEFT_NO_ID ? nullptr : &tensors[id]);
    for (const weft_id id : graph.operations[0].outputs) outputs.push_back(&tensors[id]);
  }

  weft_status check(weft_shape* shapes = nullptr) const {
    return weft_check_node(&node, inputs.size(), inputs.data(), outputs.size(), outputs.data(), shapes);
  }
  OperatorHandle create(const weft_operator_options& options = {}) const {
    weft_operator* op = nullptr;
    require_ok(
        weft_create_operator(&node, inputs.size(), inputs.data(), outputs.size(), outputs.data(), &options, &op));
    return {op, weft_delete_operator};
  }
  OperatorHandle reshape(const OperatorHandle& source) const {
    weft_operator* op = nullptr;
    require_ok(weft_reshape_operator(source.get(), inputs.size(), inputs.data(), outputs.size(), outputs.data(), &op));
    return {op, weft_delete_operator};
  }

  // Calls visit(dense offset, strided offset, bytes) for each pixel, and returns where the last one ends.
  size_t for_each_pixel(weft_id id, const std::function<void(size_t, size_t, size_t)>& visit) const {
    const size_t bytes = wanted[id].dims.back() * wanted[id].element_bytes();
    const size_t stride = std::max(bytes, tensors[id].pixel_stride * wanted[id].element_bytes());
    size_t end = 0;
    for (size_t pixel = 0; pixel * bytes < wanted[id].bytes.size(); ++pixel) {
      if (visit) visit(pixel * bytes, pixel * stride, bytes);
      end = pixel * stride + bytes;
    }
    return end;
  }

  void expect_right(const OperatorHandle& op, weft_operator_call call = {}) const {
    std::vector<GuardedBuffer> buffers;
    for (weft_id id = 0; id < wanted.size(); ++id) {
      uint8_t* data = buffers.emplace_back(for_each_pixel(id, nullptr), Guard::kAfter).data();
      if (tensors[id].role != WEFT_INPUT) continue;
      for_each_pixel(id, [&](size_t from, size_t to, size_t n) { std::memcpy(data + to, &wanted[id].bytes[from], n); });
    }
    std::vector<void*> in, out;
    for (const weft_id id : graph.operations[0].inputs) {
      in.push_back(id != WEFT_NO_ID && tensors[id].role == WEFT_INPUT ? buffers[id].data() : nullptr);
    }
    for (const weft_id id : graph.operations[0].outputs) out.push_back(buffers[id].data());
    weft_runtime_info info;
    require_ok(weft_get_operator_info(op.get(), &info));
    const GuardedBuffer workspace(info.workspace_bytes, Guard::kAfter);
    call = {in.size(),        in.data(),        out.size(),      out.data(),
            workspace.size(), workspace.data(), call.threadpool, call.scheduler};
    require_ok(weft_run_operator(op.get(), &call));

    for (size_t i = 0; i < out.size(); ++i) {
      const weft_id id = graph.operations[0].outputs[i];
      weft_shape shape;
      require_ok(weft_get_operator_shape(op.get(), i, &shape));
      Tensor got = Tensor(wanted[id]).resize(to_dims(shape));
      ASSERT_EQ(got.dims, wanted[id].dims);
      for_each_pixel(id, [&](size_t to, size_t from, size_t n) {
        std::memcpy(&got.bytes[to], buffers[id].data() + from, n);
        std::memset(buffers[id].data() + from, 0xFF, n);
      });
      EXPECT_TRUE(outputs_match({got}, {wanted[id]}, {1e-4, 1e-4}));
      EXPECT_TRUE(buffers[id].contents() == std::vector<uint8_t>(buffers[id].size(), 0xFF)) << "a gap was written";
    }
  }

  TestGraph graph;
  weft_node node;
  std::vector<Tensor> wanted;
  std::vector<weft_tensor> tensors;
  std::vector<const weft_tensor*> inputs, outputs;
};

// `node` on an input of shape `dims` and then constants of the other shapes.
TestGraph one_node(const weft_node& node, const Dims& dims, const std::vector<Dims>& constants = {}) {
  Random random(1);
  TestGraph graph;
  std::vector<weft_id> inputs{graph.input(Random(2).tensor(dims))};
  for (const Dims& shape : constants) inputs.push_back(graph.constant(random.tensor(shape, WEFT_F32, 0.5)));
  graph.output(graph.add(node, inputs));
  return graph;
}

TestGraph lone_convolution(const Dims& dims) {
  return one_node({.op = WEFT_OP_CONVOLUTION_2D, .window = {.padding = WEFT_PADDING_SAME}}, dims,
                  {{20, 3, 3, 16}, {20}});
}

TEST(Standalone, MatchesTheReferenceWithAnyPixelStride) {
  const Dims image{2, 7, 6, 16};
  TestGraph split = one_node({.op = WEFT_OP_SPLIT, .axis = 1}, {3, 4, 5});
  split.operations[0].outputs.push_back(split.define({}, WEFT_OUTPUT));
  TestGraph no_bias = lone_convolution(image);
  no_bias.operations[0].inputs[2] = WEFT_NO_ID;
  for (const TestGraph& graph :
       {lone_convolution(image), no_bias, split, lone_convolution({0, 7, 6, 16}),
        one_node({.op = WEFT_OP_CONVOLUTION_2D}, image, {{5, 1, 1, 16}}),
        one_node({.op = WEFT_OP_DEPTHWISE_CONVOLUTION_2D}, image, {{1, 3, 3, 16}}),
        one_node({.op = WEFT_OP_FULLY_CONNECTED}, image, {{9, 16}}), one_node({.op = WEFT_OP_ADD}, image, {{6, 1}}),
        one_node({.op = WEFT_OP_SIGMOID}, image), one_node({.op = WEFT_OP_SOFTMAX}, image),
        one_node({.op = WEFT_OP_REDUCE_MEAN, .axes = {2, {1, 2}}}, image),
        one_node({.op = WEFT_OP_MAX_POOLING_2D, .window = {.size = {2, 3}}}, image),
        one_node({.op = WEFT_OP_RESIZE_BILINEAR_2D, .resize = {{9, 4}}}, image),
        one_node({.op = WEFT_OP_TRANSPOSE, .axes = {4, {0, 3, 1, 2}}}, image),
        one_node({.op = WEFT_OP_RESHAPE, .dims = {2, {-1, 3}}}, image)}) {
    for (const size_t gap : {0, 3}) {
      SCOPED_TRACE(std::string(weft_op_name(graph.operations[0].node.op)) + " with gap " + std::to_string(gap));
      const Alone alone(graph, gap);
      EXPECT_EQ(alone.check(), WEFT_OK);
      alone.expect_right(alone.create());
    }
  }
}

TEST(Standalone, RunsOnManyThreadsAtOnceEachWithItsOwnHelpers) {
  const Alone alone(lone_convolution({1, 64, 64, 16}), 1);
  const OperatorHandle op = alone.create({.thread_count = 3});
  size_t launches = 0;
  const auto launch = [](void* counter, weft_task task, void* argument, size_t count) {
    ++*static_cast<size_t*>(counter);
    EXPECT_EQ(count, 3U);
    on_threads(count, [&](size_t index) { task(argument, index); });
  };
  on_threads(4, [&](size_t i) {
    const PoolHandle pool = make_pool(2 * i + 1 - (i == 1));
    const weft_operator_call call =
        i < 3 ? weft_operator_call{.threadpool = pool.get()} : weft_operator_call{.scheduler = {launch, &launches, 8}};
    for (int round = 0; round < 3; ++round) alone.expect_right(op, call);
  });
  EXPECT_EQ(launches, 3U);
}

TEST(Standalone, IsReshapedWithoutPackingOrItsConstants) {
  HostAllocator allocator;
  OperatorHandle first = [&] {
    Alone unshaped(lone_convolution({1, 3, 3, 16}), 0);
    unshaped.tensors[0].shape.rank = WEFT_UNKNOWN_RANK;
    return unshaped.create({.allocator = allocator.functions()});
  }();
  weft_shape shape;
  EXPECT_TRUE(
      failed_with(weft_get_operator_shape(first.get(), 0, &shape), WEFT_INVALID_STATE, "weft_reshape_operator"));
  const size_t before = allocator.held;
  Alone other(lone_convolution({2, 5, 9, 16}), 2);
  other.inputs[1] = other.inputs[2] = nullptr;
  const OperatorHandle second = other.reshape(first);
  weft_runtime_info info;
  require_ok(weft_get_operator_info(second.get(), &info));
  EXPECT_EQ(allocator.held, before + info.table_bytes);
  first.reset();
  other.expect_right(second);

  other.tensors[0].shape.dims[3] = 15;
  EXPECT_THROW(other.reshape(second), StatusError);
}

TEST(Standalone, RunsInPlaceAllocatesNothingAndChecksItsCall) {
  WEFT_NEEDS_HEAP_PROBE();
  const OperatorHandle op = Alone(one_node({.op = WEFT_OP_NEGATE}, {2}), 0).create();
  alignas(WEFT_ALIGNMENT) char workspace[1024];
  float values[] = {1, 2};
  void *buffer = values, *null = nullptr;
  const weft_operator_call good{1, &buffer, 1, &buffer, sizeof workspace, workspace};
  const size_t before = heap::allocations_made();
  require_ok(weft_run_operator(op.get(), &good));
  EXPECT_EQ(heap::allocations_made(), before);

  const std::pair<weft_operator_call, const char*> cases[] = {
      {{0, &buffer, 1, &buffer, 1024, workspace}, "0 inputs and 1 outputs are given"},
      {{1, nullptr, 1, &buffer, 1024, workspace}, "inputs is null"},
      {{1, &buffer, 1, &null, 1024, workspace}, "the buffer for tensor 1 is null"},
      {{1, &buffer, 1, &buffer, 8, workspace}, "the workspace has 8 bytes"},
      {{1, &buffer, 1, &buffer, 1000, workspace + 8}, "not aligned"}};
  for (const auto& [call, words] : cases) {
    EXPECT_TRUE(failed_with(weft_run_operator(op.get(), &call), WEFT_INVALID_ARGUMENT, words));
  }
  EXPECT_EQ(std::vector(values, values + 2), (std::vector<float>{-1, -2}));
}

TEST(SupportQuery, GivesShapesWithoutReadingWeights) {
  Alone alone(lone_convolution({2, 7, 6, 16}), 0);
  const GuardedBuffer unreadable(0, Guard::kAfter);
  alone.tensors[1].data = unreadable.data();
  alone.tensors[2].data = nullptr;
  weft_shape shape{};
  require_ok(alone.check(&shape));
  EXPECT_EQ(to_dims(shape), (Dims{2, 7, 6, 20}));
  alone.tensors[0].shape.rank = WEFT_UNKNOWN_RANK;
  require_ok(alone.check(&shape));
  EXPECT_EQ(shape.rank, WEFT_UNKNOWN_RANK);
}

TEST(SupportQuery, GivesTheSameReasonAsDefine) {
  Alone alone(lone_convolution({2, 7, 6, 16}), 0);
  alone.tensors[0].shape.dims[3] = 15;
  const weft_status status = alone.check();
  const std::string reason = std::strchr(weft_last_error(), ':');
  ASSERT_NE(status, WEFT_OK);
  EXPECT_TRUE(failed_with(DefinedGraph(lone_convolution({2, 7, 6, 15})).status, status, "weft_define_node" + reason));
}

TEST(SupportQuery, RefusesBadStrides) {
  Alone alone(one_node({.op = WEFT_OP_NEGATE}, {3, 4}), 0);
  alone.tensors[1].pixel_stride = 3;
  EXPECT_TRUE(failed_with(alone.check(), WEFT_INVALID_ARGUMENT, "the pixel stride 3 is below"));
  EXPECT_THROW(alone.create(), StatusError);
  alone.tensors[1].pixel_stride = SIZE_MAX;
  EXPECT_TRUE(failed_with(alone.check(), WEFT_UNSUPPORTED, "with its pixel stride"));
}

}  // namespace
}  // namespace weft::test
