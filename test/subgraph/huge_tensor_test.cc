// Tensors past 4 GiB, which for 8 bits is past 2^32 elements too. They take 9 GB and about a minute, so they run only
// with --gtest_also_run_disabled_tests.
#include <sys/mman.h>

#include <cstring>
#include <map>

#include "subgraph/host.h"
#include "support/layers.h"

namespace weft::test {
namespace {

constexpr uint64_t kFourGibibytes = uint64_t{1} << 32;

// Reads as zeros, and takes memory only where it is written.
class HugeBuffer {
 public:
  explicit HugeBuffer(size_t bytes)
      : bytes_(bytes),
        data_(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (data_ == MAP_FAILED) throw std::bad_alloc();
    madvise(data_, bytes, MADV_HUGEPAGE);
  }
  ~HugeBuffer() { munmap(data_, bytes_); }
  HugeBuffer(const HugeBuffer&) = delete;
  HugeBuffer& operator=(const HugeBuffer&) = delete;

  uint8_t* data() const { return static_cast<uint8_t*>(data_); }

 private:
  size_t bytes_;
  void* data_;
};

// The graph's one input is tensor 0, and its one output is its last tensor.
void invoke_on(const TestGraph& graph, const Dims& dims, uint8_t* input, uint8_t* output) {
  const RuntimeHandle runtime = create_runtime(graph);
  const weft_shape shape = to_shape(dims);
  require_ok(weft_reshape_input(runtime.get(), 0, &shape));
  require_ok(weft_reshape_runtime(runtime.get()));
  const weft_binding bindings[] = {{0, input}, {static_cast<weft_id>(graph.tensors.size() - 1), output}};
  require_ok(weft_setup_runtime(runtime.get(), 2, bindings));
  require_ok(weft_invoke_runtime(runtime.get()));
}

// Runs a graph of one image on a batch whose input and output both pass 4 GiB. The images on either side of each point
// where 32 bits would wrap round are random, and must match the reference.
void expect_right_in_a_huge_batch(TestGraph graph, Random& random, const HugeBuffer& input, const HugeBuffer& output) {
  graph.output(graph.tensors.size() - 1);
  SCOPED_TRACE(describe_plan(create_runtime(graph).get()));
  Tensor& image = graph.tensors[0].tensor;
  const size_t in_bytes = image.bytes.size(), out_bytes = graph.reference_outputs()[0].bytes.size();
  Dims dims = image.dims;
  dims[0] = kFourGibibytes / std::min(in_bytes, out_bytes) + 3;
  std::map<size_t, Tensor> wanted;
  for (const uint64_t edge : {kFourGibibytes / 2, kFourGibibytes}) {
    for (const size_t n : {size_t{0}, size_t(edge / in_bytes), size_t(edge / out_bytes), dims[0] - 2}) {
      for (const size_t neighbour : {n, n + 1}) {
        image = random.fill(image, image.dims);
        std::memcpy(input.data() + neighbour * in_bytes, image.bytes.data(), in_bytes);
        wanted[neighbour] = graph.reference_outputs()[0];
      }
    }
  }
  invoke_on(graph, dims, input.data(), output.data());
  for (const auto& [n, tensor] : wanted) {
    Tensor got = tensor;
    std::memcpy(got.bytes.data(), output.data() + n * out_bytes, out_bytes);
    EXPECT_TRUE(outputs_match({got}, {tensor}, {2e-4, 2e-5})) << "image " << n;
  }
}

TEST(DISABLED_HugeTensors, WorkInOperatorsOfEveryFamily) {
  if (sizeof(size_t) < 8) GTEST_SKIP() << "a 32-bit host refuses them";
  const HugeBuffer input(2 * kFourGibibytes), output(2 * kFourGibibytes);
  Random random(1);
  for (const weft_type type : {WEFT_QU8, WEFT_F32}) {
    TestGraph start;
    start.input(random.tensor({1, 30, 20, 16}, type));
    const auto check = [&](const std::function<void(TestGraph&)>& build) {
      TestGraph graph = start;
      build(graph);
      expect_right_in_a_huge_batch(graph, random, input, output);
    };
    for (const weft_node& node : {weft_node{.op = WEFT_OP_MAX_POOLING_2D, .window = {{2, 2}}},
                                  {.op = WEFT_OP_RESIZE_BILINEAR_2D, .resize = {{31, 20}}},
                                  {.op = WEFT_OP_TRANSPOSE, .axes = {4, {0, 3, 1, 2}}},
                                  {.op = WEFT_OP_PAD, .pad = {{0, 1}}}}) {
      check([&](TestGraph& graph) { graph.add(node, {0}); });
    }
    check([&](TestGraph& graph) { add_convolution(graph, random, 0, 16, 16, type == WEFT_F32 ? 3 : 1); });
    check([&](TestGraph& graph) { add_convolution(graph, random, 0, 16, 0, 3); });
    // With a tensor of that size in the workspace too.
    check([&](TestGraph& graph) {
      const weft_id sum = graph.add({.op = WEFT_OP_ADD}, {0, graph.constant(random.tensor({20, 16}, type))});
      graph.add({.op = type == WEFT_F32 ? WEFT_OP_SOFTMAX : WEFT_OP_NEGATE}, {sum});
    });
  }
}

TEST(DISABLED_HugeTensors, AreReducedAndGatheredFrom) {
  if (sizeof(size_t) < 8) GTEST_SKIP() << "a 32-bit host refuses them";
  const Dims dims{5, 1 << 30};
  const HugeBuffer input(count_of(dims));
  input.data()[3] = 5;
  input.data()[kFourGibibytes + 3] = 70;
  input.data()[count_of(dims) - 1] = 100;
  const auto result_of = [&](const weft_node& node, const std::vector<double>& indices) {
    TestGraph graph;
    std::vector<weft_id> inputs{graph.input(Tensor{WEFT_QU8}.resize({5, 4}))};
    if (!indices.empty()) inputs.push_back(graph.constant(make_tensor({indices.size()}, indices, {WEFT_I32})));
    graph.output(graph.add(node, inputs));
    uint8_t code = 0;
    invoke_on(graph, dims, input.data(), &code);
    return code;
  };
  EXPECT_EQ(result_of({.op = WEFT_OP_REDUCE_SUM}, {}), 175);
  EXPECT_EQ(result_of({.op = WEFT_OP_REDUCE_MAX}, {}), 100);
  EXPECT_EQ(result_of({.op = WEFT_OP_GATHER_ND}, {4, 3}), 70);
  EXPECT_EQ(result_of({.op = WEFT_OP_SLICE, .slice = {2, {-1, -1}, {INT64_MAX, INT64_MAX}}}, {}), 100);
}

}  // namespace
}  // namespace weft::test
