#include "subgraph/plan/prepare.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/float_mode.h"
#include "subgraph/graph/evaluate.h"
#include "subgraph/graph/last_error.h"
#include "subgraph/simplify/simplify.h"
#include "ukernels/fp16.h"
#include "ukernels/levels.h"

namespace weft {
namespace {

// Which nodes are computed now. Those that lead to a filter must be, even with rewrites off.
std::vector<bool> nodes_to_fold(const Graph& graph, const Target& target) {
  std::vector<bool> wanted(graph.values.size(), target.allows(WEFT_OPTIMIZE_REWRITES)), folded(graph.nodes.size());
  for (size_t n = graph.nodes.size(); n-- > 0;) {
    const Node& node = graph.nodes[n];
    folded[n] = std::ranges::any_of(node.outputs, [&](ValueId id) { return graph.values[id].constant && wanted[id]; });
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != kNoValue && (folded[n] || (node.kind->pack && i > 0))) wanted[node.inputs[i]] = true;
    }
  }
  return folded;
}

// Goes through the nodes in order, so that a folded constant is freed as soon as its last reader has packed it.
class ModelBuilder {
 public:
  explicit ModelBuilder(Model& model) : model_(model), graph_(model.graph), constants_(graph_.values.size()) {
    for (const Node& node : graph_.nodes) {
      for (const ValueId id : node.inputs) {
        if (id != kNoValue) ++constants_[id].readers_left;
      }
    }
  }

  Status build() {
    const std::vector<bool> folded = nodes_to_fold(graph_, model_.target);
    for (size_t n = 0; n < graph_.nodes.size(); ++n) {
      Node& node = graph_.nodes[n];
      const std::vector<ValueId> inputs = node.inputs;
      WEFT_TRY(build_node(node, folded[n]));
      node.removed = folded[n];
      for (const ValueId id : inputs) {
        if (id != kNoValue && --constants_[id].readers_left == 0) release(id);
      }
    }
    for (ValueId id = 0; id < constants_.size(); ++id) release(id);
    graph_.drop_removed_nodes();
    return {};
  }

 private:
  struct Constant {
    size_t readers_left = 0;
    bool kept = false;
    ValueId widened = kNoValue;
  };

  bool reads(const Node& node, size_t input) const {
    const ValueId id = node.inputs[input];
    return id != kNoValue && (!node.shape_only || !graph_.values[id].constant ||
                              graph_.values[id].shape.elements() <= WEFT_MAX_KNOWN_ELEMENTS);
  }

  Status build_node(Node& node, bool folded) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!reads(node, i)) continue;
      if (const Status status = load(graph_.values[node.inputs[i]]); !status.ok()) {
        return status.about(text(node.label(), ": loading input ", i));
      }
    }
    Target target = model_.target;
    target.fp16_arithmetic &= !folded;  // A constant is computed once, so it may as well be precise.
    // What define has computed may have decided shapes, so it must come out the same again.
    if (folded && graph_.values[node.outputs[0]].data) target.kernels = &all_levels()[0].kernels;
    pack(node, target);
    if (folded) return evaluate_node(graph_, node, target);
    keep_constants(node);
    return {};
  }

  Status load(Value& value) const {
    const weft_loader loader = std::exchange(value.loader, {});
    if (!loader.load || value.bytes() == 0) return {};
    value.storage = model_.target.allocator.allocate(value.bytes());
    value.data = value.storage.data();
    const Fault fault = call_host(loader.load, loader.context, value.storage.data(), value.bytes());
    return fault ? Status(fault.code, {fault.cause}) : Status();
  }

  void pack(Node& node, const Target& target) const {
    if (!node.kind->pack || node.shape_only) return;
    Packing packing = node.kind->pack(NodeView(graph_, node), target);
    node.packed = std::move(packing.weights);
    node.packed_inputs = packing.inputs;
  }

  // Makes the model own the constants that a node reads as they are. What a node that stays will write is left alone.
  void keep_constants(Node& node) {
    if (node.packed) model_.weight_bytes += node.packed->bytes();
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      ValueId& id = node.inputs[i];
      if (!reads(node, i) || node.is_packed(i) || !graph_.values[id].data) continue;
      if (is_half(graph_.values[id].type) && !node.kind->takes_halves) {
        id = widen(id);
      } else if (!std::exchange(constants_[id].kept, true)) {
        own(graph_.values[id]);
      }
    }
    for (const ValueId id : node.outputs) graph_.values[id].data = nullptr;
  }

  void own(Value& value) {
    if (value.data != value.storage.data()) {
      if (value.persistent) return;
      value.storage = model_.target.allocator.allocate(value.bytes());
      value.data = std::memcpy(value.storage.data(), value.data, value.bytes());
    }
    model_.weight_bytes += value.bytes();
  }

  ValueId widen(ValueId id) {
    if (constants_[id].widened != kNoValue) return constants_[id].widened;
    const Value& half = graph_.values[id];
    Value wide = half;
    wide.type = WEFT_F32;
    wide.storage = model_.target.allocator.allocate(wide.bytes());
    wide.data = wide.storage.data();
    widen_floats(half.type, half.data, 0, half.shape.elements(), wide.storage.as<float>());
    own(wide);
    return constants_[id].widened = graph_.add_value(std::move(wide));
  }

  void release(ValueId id) {
    if (constants_[id].kept) return;
    Value& value = graph_.values[id];
    value.data = nullptr;
    value.storage = {};
    // An empty filter is never packed, so lowering still needs its scales.
    if (value.quantization.scales && value.bytes() != 0) value.quantization.scales = nullptr;
  }

  Model& model_;
  Graph& graph_;
  std::vector<Constant> constants_;
};

}  // namespace

Result<Target> make_target(const char* max_isa, const weft_allocator& allocator, uint32_t disabled_optimizations,
                           bool fp16_arithmetic) {
  WEFT_TRY_LET(kernels, select_kernels(host_cpu(), max_isa));
  return Target{kernels, Allocator(allocator), disabled_optimizations,
                fp16_arithmetic && host_cpu().neon_fp16 && kernels->fp16.gemm.run};
}

Result<Model> build_model(Graph graph, const Target& target) {
  const FloatMode float_mode(FloatMode::kDefault);
  for (const External& external : graph.externals) {
    if (external.latest == kNoValue) return invalid(external.label, " is an output, but no node writes it");
  }
  if (target.allows(WEFT_OPTIMIZE_REWRITES)) simplify(graph, target);
  Model model{std::move(graph), target};
  WEFT_TRY(ModelBuilder(model).build());
  return model;
}

}  // namespace weft
