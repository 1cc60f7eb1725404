// Random graphs of all operations and types. Through a floor, an argmax or a quantisation, a last bit can change a
// graph's results entirely, so each graph is checked in two steps. With all its tensors copied out, every node must
// match the reference on the inputs that it really had. With them hidden, and all optimisations on that round alike,
// the graph must then give those very values.
#include "subgraph/random_graph.h"

#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "reference/reference.h"
#include "subgraph/host.h"
#include "support/operations.h"
#include "support/partition.h"

namespace weft::test {
namespace {

// Every block, the workspace among them, is poisoned and lies against a no-access page.
class GuardingAllocator {
 public:
  explicit GuardingAllocator(Guard guard) : guard_(guard) {}

  weft_allocator functions() {
    const auto allocate = [](void* context, size_t bytes) -> void* {
      auto& self = *static_cast<GuardingAllocator*>(context);
      const GuardedBuffer block((bytes + WEFT_ALIGNMENT - 1) / WEFT_ALIGNMENT * WEFT_ALIGNMENT, self.guard_);
      return self.blocks_.emplace(block.data(), block).first->first;
    };
    return {allocate,
            [](void* self, void* block, size_t) { static_cast<GuardingAllocator*>(self)->blocks_.erase(block); }, this};
  }

 private:
  Guard guard_;
  std::map<void*, GuardedBuffer> blocks_;
};

std::string describe_graph(const TestGraph& graph, const std::vector<Tensor>& values) {
  testing::Message lines;
  for (const auto& [node, inputs, outputs] : graph.operations) {
    lines << "\n" << weft_op_name(node.op);
    for (const auto* ids : {&inputs, &outputs}) {
      lines << (ids == &inputs ? "" : " ->");
      for (const weft_id id : *ids) {
        if (id == WEFT_NO_ID) continue;
        lines << " "
              << "tcio"[graph.tensors[id].role] << id << ":" << weft_type_name(values[id].type)
              << testing::PrintToString(values[id].dims);
      }
    }
  }
  return lines.GetString();
}

// Nothing if the documented error has no useful bound on these inputs, or the reference does not cover them.
std::optional<Tolerance> tolerance_for(const Evaluation& e, size_t results) {
  const Tensor& x = e.input(0);
  // A long product leaves the range of fp32 on the way.
  if (e.node.op == WEFT_OP_REDUCE_PRODUCT && x.is_float() && x.size() > 16 * results) return std::nullopt;
  if (e.node.op == WEFT_OP_TAN && x.is_float()) return Tolerance{1e-5, 1e-3};  // Steep near its poles.
  if (x.size() == 0 && e.node.op == WEFT_OP_TRANSPOSED_CONVOLUTION_2D) return std::nullopt;
  if (x.size() == 0 && x.is_quantized() && is_among(e.node.op, {WEFT_OP_REDUCE_MIN, WEFT_OP_REDUCE_MAX})) {
    return std::nullopt;
  }
  double largest = 1;
  for (const Tensor* input : e.inputs) {
    const bool bias = family_of(e.node.op) == Family::kProduct && input && input->type == WEFT_I32;
    if (!input || bias) continue;
    if (!is_tame(*input)) return std::nullopt;
    for (size_t i = 0, size = input->is_float() ? input->size() : 0; i < size; ++i) {
      largest = std::max(largest, std::abs(input->get(i)));
    }
  }
  return Tolerance{(is_elementwise(e.node.op) ? 3e-6 : 2e-4) * largest, 2e-5};
}

class GraphCheck {
 public:
  GraphCheck(TestGraph graph, Random& random, pthreadpool* pool)
      : random_(random),
        graph_(std::move(graph)),
        guard_(random.pick({Guard::kAfter, Guard::kBefore})),
        allocator_(guard_) {
    const std::vector<const char*> levels = runnable_levels();
    options_ = {.max_isa = random.one_in(2) ? levels.back() : levels[random.bits() % levels.size()],
                .disabled_optimizations = WEFT_OPTIMIZE_ALGEBRA,
                .allocator = allocator_.functions()};
    weft_runtime_options plain = options_;
    plain.disabled_optimizations = WEFT_OPTIMIZE_ALL & ~WEFT_OPTIMIZE_WINOGRAD;
    opened_ = create_runtime(opened_graph(), plain, guard_);
    values_ = all_values(graph_);
    choose_overwrites();
    graph_.exclusive_bits = random.pick({0U, UINT32_MAX, static_cast<uint32_t>(random.bits())});
    hidden_.push_back(create_runtime(hidden_graph(), options_, guard_));
    hidden_.push_back(clone_of(
        hidden_[0].get(), {.threadpool = pool, .spin_microseconds = WEFT_NO_SPIN, .allocator = options_.allocator}));
  }

  void check_declared_shapes() {
    check();
    // From scratch, so only for the shapes that decided how the weights are packed.
    EXPECT_TRUE(outputs_match(run_in_random_pieces(hidden_graph(), options_, random_), hidden_outputs(), kExact))
        << "in pieces" << describe_graph(graph_, values_);
  }

  // Replaces one size by another in all inputs, and returns whether the graph takes that.
  bool check_other_shapes() {
    const TestGraph before = graph_;
    std::vector<size_t> sizes;
    for (const auto& [tensor, role] : graph_.tensors) {
      if (role == WEFT_INPUT) sizes.insert(sizes.end(), tensor.dims.begin(), tensor.dims.end());
    }
    if (sizes.empty()) return false;
    const size_t old_size = sizes[random_.bits() % sizes.size()];
    const size_t new_size = random_.one_in(10) ? 0 : random_.between(1, old_size + 3);
    const bool only_batch = old_size == 1;
    for (auto& [tensor, role] : graph_.tensors) {
      if (role != WEFT_INPUT) continue;
      Dims dims = tensor.dims;
      std::replace(dims.begin(), only_batch && !dims.empty() ? dims.begin() + 1 : dims.end(), old_size, new_size);
      const bool index = tensor.type == WEFT_I32 || tensor.type == WEFT_I64;
      if (dims != tensor.dims) tensor = random_.fill(tensor, dims, index && random_.one_in(2) ? 0 : 2);
    }
    try {
      values_ = all_values(graph_);
    } catch (const StatusError& error) {
      EXPECT_TRUE(error.status != WEFT_INVALID_STATE && error.status != WEFT_OUT_OF_MEMORY) << error.what();
      graph_ = before;
      return false;
    }
    if (std::ranges::any_of(overwrites_,
                            [&](auto pair) { return values_[pair.first].dims != values_[pair.second].dims; })) {
      return false;
    }
    check();
    return new_size != old_size;
  }

  std::string plan() const { return describe_plan(hidden_[0].get()); }
  bool threads_share_a_step() const {
    weft_operator_profile step{};
    for (size_t i = 0; step.tile_count < 2 && weft_get_operator_profile(hidden_[1].get(), i, &step) == WEFT_OK;) ++i;
    return step.tile_count > 1;
  }

  std::set<weft_op> compared_operations;
  std::set<weft_type> compared_types;

 private:
  // Each result is copied to an output of its own, in order.
  TestGraph opened_graph() const {
    TestGraph opened = graph_;
    opened.operations.clear();
    for (const TestGraph::Operation& operation : graph_.operations) {
      opened.operations.push_back(operation);
      for (const weft_id id : operation.outputs) {
        opened.tensors[id].role = WEFT_INTERNAL;
        opened.output(opened.add({.op = WEFT_OP_COPY}, {id}));
      }
    }
    return opened;
  }

  std::vector<Tensor> all_values(const TestGraph& graph) const {
    std::vector<Tensor> values, results = invoke(opened_.get(), opened_graph(), guard_);
    values.reserve(graph.tensors.size());
    for (const TestGraph::Entry& entry : graph.tensors) values.push_back(entry.tensor);
    auto next = results.begin();
    for (const TestGraph::Operation& operation : graph.operations) {
      for (const weft_id id : operation.outputs) values[id] = std::move(*next++);
    }
    return values;
  }

  // Some outputs go into an input that no later node reads, so that the order of reads and writes matters.
  void choose_overwrites() {
    std::vector<bool> busy(graph_.tensors.size());
    for (size_t n = graph_.operations.size(); n-- > 0;) {
      for (const weft_id id : graph_.operations[n].outputs) {
        for (weft_id input = 0; input < id && graph_.tensors[id].role == WEFT_OUTPUT; ++input) {
          const Tensor &a = values_[input], &b = values_[id];
          if (graph_.tensors[input].role != WEFT_INPUT || busy[input] || a.dims != b.dims || a.type != b.type ||
              a.scale != b.scale || a.zero_point != b.zero_point || random_.one_in(2)) {
            continue;
          }
          overwrites_[id] = input;
          busy[input] = true;
          break;
        }
      }
      for (const weft_id id : graph_.operations[n].inputs) {
        if (id != WEFT_NO_ID) busy[id] = true;
      }
    }
  }

  TestGraph hidden_graph() const {
    TestGraph hidden = graph_;
    for (const auto& [output, input] : overwrites_) {
      hidden.tensors[output].role = WEFT_INTERNAL;
      hidden.tensors[input].role = WEFT_INPUT_OUTPUT;
      for (TestGraph::Operation& operation : hidden.operations) {
        std::ranges::replace(operation.inputs, output, input);
        std::ranges::replace(operation.outputs, output, input);
      }
    }
    return hidden;
  }

  std::vector<Tensor> hidden_outputs() const {
    std::map<weft_id, weft_id> sources;
    for (weft_id id = 0; id < values_.size(); ++id) {
      if (graph_.tensors[id].role == WEFT_OUTPUT) sources[overwrites_.contains(id) ? overwrites_.at(id) : id] = id;
    }
    std::vector<Tensor> outputs;
    outputs.reserve(sources.size());
    for (const auto& [id, source] : sources) outputs.push_back(values_[source]);
    return outputs;
  }

  void check_node(const TestGraph::Operation& operation) {
    std::vector<Tensor> got, wanted;
    Evaluation evaluation{.node = operation.node, .multiplies_shorts = multiplies_shorts(options_.max_isa)};
    for (const weft_id id : operation.inputs) evaluation.inputs.push_back(id == WEFT_NO_ID ? nullptr : &values_[id]);
    for (const weft_id id : operation.outputs) {
      got.push_back(values_[id]);
      wanted.push_back(graph_.tensors[id].tensor);
    }
    for (Tensor& tensor : wanted) evaluation.outputs.push_back(&tensor);
    const std::optional<Tolerance> tolerance = tolerance_for(evaluation, got[0].size());
    if (!tolerance) return;
    evaluate(evaluation);
    ASSERT_TRUE(outputs_match(got, wanted, *tolerance))
        << weft_op_name(operation.node.op) << " that writes tensor " << operation.outputs[0];
    compared_operations.insert(operation.node.op);
    for (const Tensor* input : evaluation.inputs) {
      if (input) compared_types.insert(input->type);
    }
  }

  void check() {
    SCOPED_TRACE(std::string("at level ") + options_.max_isa + describe_graph(graph_, values_));
    for (const TestGraph::Operation& operation : graph_.operations) check_node(operation);
    const TestGraph hidden = hidden_graph();
    const std::vector<Tensor> alone = invoke(hidden_[0].get(), hidden, guard_);
    ASSERT_TRUE(outputs_match(alone, hidden_outputs(), kExact)) << "with optimisations\n" << plan();
    ASSERT_TRUE(same_bits(invoke(hidden_[1].get(), hidden, guard_), alone)) << "on several threads\n"
                                                                            << describe_plan(hidden_[1].get());
  }

  Random& random_;
  TestGraph graph_;
  Guard guard_;
  GuardingAllocator allocator_;
  weft_runtime_options options_;
  RuntimeHandle opened_{nullptr, weft_delete_runtime};
  std::vector<RuntimeHandle> hidden_;      // On one thread, and on several.
  std::vector<Tensor> values_;             // By id, as the library computed them.
  std::map<weft_id, weft_id> overwrites_;  // From an output to the input that receives it.
};

TEST(RandomGraphs, MatchTheReferenceThroughReshapes) {
  const PoolHandle pool = make_pool(3);
  std::set<weft_op> operations;
  std::set<weft_type> types;
  size_t graphs = 0, reshapes = 0;
  for_each_seed(400, [&](Random& random) {
    GraphCheck check(random_graph(random, random.between(2, 12)), random, pool.get());
    check.check_declared_shapes();
    for (int i = 0; i < 4 && !HasFailure(); ++i) reshapes += check.check_other_shapes();
    operations.merge(check.compared_operations);
    types.merge(check.compared_types);
    ++graphs;
  });
  RecordProperty("reshapes", static_cast<int>(reshapes));
  if (!runs_all_seeds() || HasFailure()) return;
  for (const weft_op op : all_operations()) {
    EXPECT_TRUE(operations.contains(op)) << weft_op_name(op) << " was never compared";
  }
  for (const weft_type type : all_types()) {
    EXPECT_TRUE(types.contains(type)) << weft_type_name(type) << " was never compared";
  }
  EXPECT_GT(reshapes, graphs);
}

// Large enough for threads to share each step, and for chains to form where a core's cache is of the usual size.
TEST(RandomGraphs, MatchTheReferenceOnLargeImages) {
  const PoolHandle pool = make_pool(2);
  int chained = 0, shared = 0;
  for_each_seed(3, [&](Random& random) {
    const weft_type type = random.pick({WEFT_F32, WEFT_F32, WEFT_F32, WEFT_QI8});
    const uint32_t side = type == WEFT_F32 ? 72 : 140;
    const Tensor image = random.tensor({1, random.between(side, side + 8), random.between(side, side + 8), 16}, type);
    GraphCheck check(random_graph(random, 6, &image), random, pool.get());
    chained += check.plan().find("chain(") != std::string::npos;
    shared += check.threads_share_a_step();
    check.check_declared_shapes();
    check.check_other_shapes();
  });
  RecordProperty("chained", chained);
  EXPECT_TRUE(shared > 0 || !runs_all_seeds());
}

}  // namespace
}  // namespace weft::test
