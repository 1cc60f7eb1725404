#include "operators/layout_cases.h"

#include <algorithm>

#include "base/float_mode.h"
#include "subgraph/api/handles.h"
#include "subgraph/graph/lowering.h"
#include "ukernels/levels.h"

namespace weft::test {
namespace {

// A node lowered for the best level, with gaps between pixels if `random` is given and its kind takes them.
struct LoweredNode {
  LoweredNode(const TestGraph& given, Random* random) : defined(given), graph(defined.subgraph->graph()) {
    for (Value& value : graph.values) {
      if (random && value.is_external() && value.shape.rank > 1 && graph.nodes.at(0).kind->takes_pixel_strides) {
        value.pixel_stride = value.shape.channels() + random->between(0, 2);
      }
    }
    steps = Lowering::lower_graph(graph, Target{*select_kernels(host_cpu(), nullptr)});
  }

  // Whether one step does all the work, on the node's own operands.
  bool direct() const {
    const auto own = [&](ValueId id) { return graph.values[id].is_external(); };
    return steps.size() == 1 && std::ranges::all_of(steps[0].inputs, own) && std::ranges::all_of(steps[0].outputs, own);
  }

  DefinedGraph defined;
  Graph graph;
  std::vector<LoweredStep> steps;
};

// Some pixels of a tensor as they lie in memory, with 0xFF in the gaps.
std::vector<uint8_t> spread_pixels(const Tensor& tensor, const TensorInfo& layout, Range pixels) {
  const size_t bytes = layout.shape.channels() * tensor.element_bytes();
  std::vector<uint8_t> spread;
  for (size_t p = pixels.begin; p < pixels.end && bytes > 0; ++p) {
    spread.resize((p - pixels.begin) * layout.pixel_bytes(), 0xFF);
    spread.insert(spread.end(), tensor.bytes.data() + p * bytes, tensor.bytes.data() + (p + 1) * bytes);
  }
  return spread;
}

// Runs some rows on buffers that hold only the pixels concerned. `tensors` has every operand's contents, by id.
void expect_rows_match(const LoweredNode& node, const std::vector<Tensor>& tensors, Range rows, Guard guard) {
  const LoweredStep& step = node.steps[0];
  const bool chains = step.op->reads(0, rows).has_value();
  std::vector<GuardedBuffer> buffers;
  std::vector<std::vector<uint8_t>> wanted;
  std::vector<void*> bases;
  for (size_t i = 0; i < step.inputs.size() + step.outputs.size(); ++i) {
    const bool input = i < step.inputs.size();
    const Value& value = node.graph.values[input ? step.inputs[i] : step.outputs[i - step.inputs.size()]];
    const Range all{0, value.shape.pixels()}, pixels = !chains ? all
                                                       : input ? step.op->reads(i, rows).value_or(all)
                                                               : rows;
    wanted.push_back(spread_pixels(tensors[node.graph.externals[value.external].id], value, pixels));
    buffers.push_back(input ? GuardedBuffer(wanted[i], guard) : GuardedBuffer(wanted[i].size(), guard));
    bases.push_back(buffers[i].data() - pixels.begin * value.pixel_bytes());
  }
  const GuardedBuffer scratch(step.op->scratch_bytes(), Guard::kBefore);
  const KernelFloatMode float_mode;
  const Call call{bases.data(), bases.data() + step.inputs.size(), scratch.data<std::byte>()};
  ASSERT_FALSE(step.op->run({rows, {0, step.op->work().columns}}, call));
  for (size_t i = 0; i < buffers.size(); ++i) {
    ASSERT_TRUE(buffers[i].contents() == wanted[i]) << "operand " << i << ", rows " << rows.begin << " to " << rows.end;
  }
}

}  // namespace

TestGraph node_graph(const weft_node& node, const std::vector<Tensor>& inputs, std::vector<Tensor> outputs) {
  if (outputs.empty()) outputs = {inputs.at(0)};
  TestGraph graph;
  graph.operations = {{node}};
  for (const Tensor& input : inputs) graph.operations[0].inputs.push_back(graph.input(input));
  for (const Tensor& like : outputs) {
    graph.operations[0].outputs.push_back(graph.define({like.type, {}, like.scale, like.zero_point}, WEFT_OUTPUT));
  }
  return graph;
}

TestGraph with_known_input(TestGraph graph, const std::vector<double>& values, weft_type type) {
  const weft_id id = graph.constant(make_tensor({values.size()}, values, {type}));
  graph.operations.at(0).inputs.push_back(id);
  return graph;
}

Tensor movable_tensor(Random& random, const Dims& dims) {
  const weft_type type = any_type(random);
  return random.tensor(dims, type, type == WEFT_I32 || type == WEFT_I64 ? 2e9 : 120);
}

Dims ragged_dims(Random& random, size_t rank) {
  Dims dims = random.dims(rank, rank > 4 ? 3 : 5);
  if (rank > 0) dims[random.one_in(2) ? rank - 1 : random.bits() % rank] = random.between(1, rank > 3 ? 20 : 70);
  if (rank > 0 && random.one_in(12)) dims[random.bits() % rank] = 0;
  return dims;
}

void expect_node_matches(const TestGraph& graph, Random& random, Tolerance tolerance) {
  expect_matches_reference(graph, tolerance);
  const LoweredNode node(graph, &random);
  if (testing::Test::HasFailure() || !node.direct()) return;
  std::vector<Tensor> tensors;
  const std::vector<Tensor> outputs = run(graph);
  auto next_output = outputs.begin();
  for (const auto& [tensor, role] : graph.tensors) tensors.push_back(role == WEFT_OUTPUT ? *next_output++ : tensor);

  const Operator& op = *node.steps[0].op;
  const size_t count = op.work().rows;
  Range earlier;
  for (Range rows{0, 0}; rows.end < count;) {
    const bool chains = op.reads(0, {0, count}).has_value();
    rows = {rows.end, chains ? std::min<size_t>(count, rows.end + 1 + random.bits() % divide_up(count, 2)) : count};
    expect_rows_match(node, tensors, rows, random.pick({Guard::kAfter, Guard::kBefore}));
    const Range read = op.reads(0, rows).value_or(earlier);
    ASSERT_TRUE(read.begin >= earlier.begin && read.end >= earlier.end) << "later rows read earlier pixels";
    earlier = read;
  }
}

bool answers_reads(const TestGraph& graph) {
  const LoweredNode node(graph, nullptr);
  return node.direct() && node.steps[0].op->reads(0, {0, 1}).has_value();
}

}  // namespace weft::test
