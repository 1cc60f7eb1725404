#include "subgraph/plan/prepare.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "base/float_mode.h"
#include "subgraph/graph/moved_filter.h"
#include "subgraph/plan/held_weights.h"
#include "subgraph/simplify/simplify.h"
#include "ukernels/fp16.h"
#include "ukernels/levels.h"
#include "ukernels/matrix.h"

namespace weft {

// What it takes to pack some nodes again, from constants that outlast create.
struct Repacking {
  struct Entry {
    size_t node;
    InputIdentities identities;
    bool filter_is_shared;
  };
  std::vector<Entry> entries;
  std::vector<Node> folds;  // Those that lead to their weights.
};

namespace {

// A constant this small is worth hashing to find its equals, and worth copying to repack a persistent filter.
constexpr size_t kSmallConstantBytes = size_t{16} << 10;
// With a shared store, more is hashed, since one unknown bias would keep its filter out of the store.
constexpr size_t kSmallSharedConstantBytes = size_t{1} << 20;

// A gather that reads a converted table reads the table itself, which is then never expanded.
void gather_from_stored_tables(Graph& graph) {
  std::vector<ValueId> stored_as(graph.values.size(), kNoValue);
  for (Node& node : graph.nodes) {
    const weft_op op = node.params.op;
    if (op == WEFT_OP_CONVERT && !node.params.bounds.enabled) {
      const Value &table = graph.values[node.inputs[0]], &converted = graph.values[node.outputs[0]];
      const bool is_narrow = is_quantized(table.type) || is_half(table.type);
      if (converted.constant && is_float(converted.type) && is_narrow) stored_as[node.outputs[0]] = node.inputs[0];
    } else if ((op == WEFT_OP_GATHER || op == WEFT_OP_GATHER_ND) && stored_as[node.inputs[0]] != kNoValue) {
      const bool same_type = graph.values[node.inputs[0]].type == graph.values[node.outputs[0]].type;
      if (same_type) node.inputs[0] = stored_as[node.inputs[0]];
    }
  }
}

// Takes the nodes that compute constants out of the graph. With rewrites off, only those go that must: what leads to a
// filter, or to an encoding that only a constant can have.
std::vector<Node> take_folds(Graph& graph, const Target& target) {
  std::vector<bool> wanted(graph.values.size(), target.allows(WEFT_OPTIMIZE_REWRITES));
  const auto is_folded = [&](ValueId id) {
    return graph.values[id].constant && (wanted[id] || has_filter_encoding(graph.values[id]));
  };
  std::vector<Node> folds;
  for (size_t n = graph.nodes.size(); n-- > 0;) {
    Node& node = graph.nodes[n];
    const bool folded = std::ranges::any_of(node.outputs, is_folded);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != kNoValue && (folded || (node.kind->pack && i > 0))) wanted[node.inputs[i]] = true;
    }
    if (folded) {
      folds.push_back(std::move(node));
      graph.nodes[n].removed = true;
    } else {
      // What define computed for the declared shapes is computed again for the real ones.
      for (const ValueId id : node.outputs) graph.values[id].data = nullptr;
    }
  }
  graph.drop_removed_nodes();
  std::ranges::reverse(folds);
  return folds;
}

// A reshaped constant is the same bytes, wherever they lie.
void view_reshaped_constants(Graph& graph, std::span<const Node> folds) {
  for (const Node& fold : folds) {
    if (!only_reshapes(fold.params.op)) continue;
    const Value& source = graph.values[fold.inputs[0]];
    Value& view = graph.values[fold.outputs[0]];
    const auto is_unpadded = [](const Value& value) {
      return value.shape.channels() * element_bits(value.type) % 8 == 0;
    };
    if (view.data || !source.data || !is_unpadded(source) || !is_unpadded(view)) continue;
    view.data = source.data;
    view.storage = source.storage;
    view.persistent = source.persistent;
    view.mapped = source.mapped;
  }
}

std::vector<const Node*> addresses_of(const std::vector<Node>& nodes) {
  std::vector<const Node*> addresses;
  addresses.reserve(nodes.size());
  for (const Node& node : nodes) addresses.push_back(&node);
  return addresses;
}

// The target that constants are made for. They come from the allocator of the store that will hold them.
Target target_for_constants(const PreparedGraph& prepared) {
  Target target = prepared.target;
  target.allocator = prepared.weights->allocator();
  return target;
}

// Returns whether the layout follows the shape.
bool pack_node(const Graph& graph, Node& node, NodePacker& packer) {
  Packing packing = node.kind->pack(NodeView(graph, node), packer);
  packer.done_reading();
  node.packed = std::move(packing.weights);
  node.packed_inputs = packing.inputs;
  return packing.follows_shape;
}

// Goes through the nodes in order, so that a loaded or folded constant is freed as soon as its last reader has packed
// it.
class Preparer {
 public:
  Preparer(PreparedGraph& prepared, std::vector<Node> folds, std::vector<Identity> identities)
      : prepared_(prepared),
        graph_(prepared.graph),
        target_(target_for_constants(prepared)),
        folds_(std::move(folds)),
        identities_(std::move(identities)),
        folder_(graph_, folds_, addresses_of(graph_.nodes), target_),
        constants_(graph_.values.size()) {
    survey_constants();
  }

  void run() {
    for (size_t n = 0; n < graph_.nodes.size(); ++n) {
      const std::vector<ValueId> inputs = graph_.nodes[n].inputs;
      if (graph_.nodes[n].kind->pack && !graph_.nodes[n].shape_only) pack(n);
      keep_unpacked_inputs(graph_.nodes[n]);
      folder_.finish(inputs);
    }
    retain_sources();
    for (ValueId id = 0; id < constants_.size(); ++id) let_go(id);
  }

 private:
  struct Constant {
    size_t filter_readers = 0;
    // Of all that it is computed from: whether each is persistent, owned or small, and whether any is persistent.
    bool can_last = false, has_persistent_source = false;
    bool kept = false;      // It keeps its data.
    bool retained = false;  // A repack may need it.
    ValueId widened = kNoValue;
  };

  void survey_constants() {
    for (ValueId id = 0; id < constants_.size(); ++id) {
      const Value& value = graph_.values[id];
      if (!value.data) continue;
      constants_[id].has_persistent_source = value.persistent;
      constants_[id].can_last = value.persistent || value.storage.data() || value.bytes() <= kSmallConstantBytes;
    }
    for (const Node& fold : folds_) {
      for (const ValueId id : fold.outputs) {
        if (!graph_.values[id].data) constants_[id] = combined_sources(fold.inputs);
      }
    }
    for (const Node& node : graph_.nodes) {
      if (node.kind->pack && !node.shape_only) ++constants_[node.inputs[1]].filter_readers;
    }
  }

  Constant combined_sources(std::span<const ValueId> inputs) const {
    Constant combined{.can_last = true};
    for (const ValueId id : inputs) {
      if (id == kNoValue) continue;
      combined.can_last &= constants_[id].can_last;
      combined.has_persistent_source |= constants_[id].has_persistent_source;
    }
    return combined;
  }

  void pack(size_t index) {
    Node& node = graph_.nodes[index];
    Repacking::Entry entry{.node = index, .filter_is_shared = constants_[node.inputs[1]].filter_readers > 1};
    for (size_t i = 1; i < std::min(node.inputs.size(), entry.identities.size()); ++i) {
      if (node.inputs[i] != kNoValue) entry.identities[i] = identities_[node.inputs[i]];
    }
    const std::span weights = std::span(node.inputs).subspan(1);
    const Constant sources = combined_sources(weights);

    NodePacker packer(node, entry.identities, target_, *prepared_.weights, [&]() -> Folder& { return folder_; });
    packer.can_repack = sources.can_last && sources.has_persistent_source;
    packer.filter_is_shared = entry.filter_is_shared;
    if (!pack_node(graph_, node, packer) || !packer.can_repack) return;
    repacking_.entries.push_back(entry);
    for (const ValueId id : weights) {
      if (id != kNoValue) constants_[id].retained = true;
    }
  }

  void keep_unpacked_inputs(Node& node) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      if (id == kNoValue || node.is_packed(i) || !folder_.can_supply(id)) continue;
      const Value& value = graph_.values[id];
      if (node.shape_only && value.shape.elements() > WEFT_MAX_KNOWN_ELEMENTS) continue;
      if (is_half(value.type) && !node.kind->takes_halves) {
        node.inputs[i] = widen(node, i);
      } else {
        keep(id, [&] { folder_.supply(node, i); });
      }
    }
  }

  // Makes the value's data last as long as the prepared graph.
  void keep(ValueId id, const std::function<void()>& supply) {
    Value& value = graph_.values[id];
    if (std::exchange(constants_[id].kept, true)) return;
    if (value.persistent && value.data && !value.storage.data()) return;
    value.storage = prepared_.weights->block(identity_for(id, "plain"), value.bytes(), [&] {
      supply();
      if (value.storage.data() && value.storage.size() == value.bytes()) return value.storage;
      Buffer copy = target_.allocator.allocate(value.bytes());
      std::copy_n(static_cast<const std::byte*>(value.data), value.bytes(), copy.data());
      return copy;
    });
    value.data = value.storage.data();
    value.mapped = false;
    folder_.keep(id);
  }

  ValueId widen(const Node& reader, size_t input) {
    const ValueId id = reader.inputs[input];
    if (constants_[id].widened != kNoValue) return constants_[id].widened;
    const Value& half = graph_.values[id];
    Value wide{{WEFT_F32, half.shape}};
    wide.constant = true;
    wide.storage = prepared_.weights->block(identity_for(id, "widened"), wide.bytes(), [&] {
      folder_.supply(reader, input);
      Buffer floats = target_.allocator.allocate(wide.bytes());
      widen_floats(half.type, half.data, 0, half.shape.elements(), floats.as<float>());
      return floats;
    });
    wide.data = wide.storage.data();
    return constants_[id].widened = graph_.add_value(std::move(wide));
  }

  // What is small and at hand is copied faster than it is found in a file, so it stays out of a shared store.
  Identity identity_for(ValueId id, const char* form) const {
    const Value& value = graph_.values[id];
    const bool is_trivial = value.data && value.bytes() <= WEFT_MAX_KNOWN_ELEMENTS * sizeof(int64_t);
    return {digest_of(form, identities_[id].digest), identities_[id].portable && !is_trivial};
  }

  // Keeps all that the retained values are computed from. By now only given and kept values have data.
  void retain_sources() {
    if (repacking_.entries.empty()) return;
    const auto is_needed = [&](ValueId id) { return constants_[id].retained && !graph_.values[id].data; };
    for (size_t n = folds_.size(); n-- > 0;) {
      if (std::ranges::none_of(folds_[n].outputs, is_needed)) continue;
      repacking_.folds.push_back(folds_[n]);
      for (const ValueId id : folds_[n].inputs) {
        if (id != kNoValue) constants_[id].retained = true;
      }
    }
    std::ranges::reverse(repacking_.folds);
    for (ValueId id = 0; id < constants_.size(); ++id) {
      if (constants_[id].retained && graph_.values[id].data) keep(id, [] {});
    }
    prepared_.repacking = std::make_shared<const Repacking>(std::move(repacking_));
  }

  void let_go(ValueId id) {
    Value& value = graph_.values[id];
    value.loader = {};
    if (constants_[id].kept) return;
    value.data = nullptr;
    value.storage = {};
    // An empty filter is never packed, so lowering still needs its scales.
    if (constants_[id].retained || !value.quantization.scales || value.bytes() == 0) return;
    value.quantization.scales = nullptr;
    value.quantization.zero_points = nullptr;
  }

  PreparedGraph& prepared_;
  Graph& graph_;
  const Target target_;
  const std::vector<Node> folds_;
  const std::vector<Identity> identities_;
  Folder folder_;
  std::vector<Constant> constants_;
  Repacking repacking_;
};

template <class Work>
Status catch_supply_failure(Work work) {
  try {
    work();
  } catch (const SupplyFailure& failure) {
    return failure.status;
  }
  return {};
}

}  // namespace

size_t PreparedGraph::weight_bytes() const { return weights->bytes(); }

Result<Target> make_target(const weft_runtime_options& options) {
  const weft_precision wanted = options.precision;
  if (static_cast<uint32_t>(wanted) > WEFT_PRECISION_BF16X3) {
    return invalid("the precision ", static_cast<uint32_t>(wanted), " is not a weft_precision");
  }
  WEFT_TRY_LET(kernels, select_kernels(host_cpu(), options.max_isa, wanted != WEFT_PRECISION_FP32));
  const MatrixKernel& for_precision = wanted == WEFT_PRECISION_BF16 ? kernels->matrix.bf16 : kernels->matrix.f32_split;
  return Target{.kernels = kernels,
                .allocator = Allocator(options.allocator),
                .disabled_optimizations = options.disabled_optimizations,
                .fp16_arithmetic = options.fp16_arithmetic && host_cpu().neon_fp16 && kernels->fp16.gemm.run,
                .precision = for_precision.gemm.run ? wanted : WEFT_PRECISION_FP32};
}

Result<PreparedGraph> prepare_graph(Graph graph, const Target& target, std::shared_ptr<WeightStore> store) {
  const FloatMode float_mode(FloatMode::kDefault);
  for (const External& external : graph.externals) {
    if (external.latest == kNoValue) return invalid(external.label, " is an output, but no node writes it");
  }
  const size_t most_content_bytes = store ? kSmallSharedConstantBytes : kSmallConstantBytes;
  PreparedGraph prepared{std::move(graph), target, std::make_shared<HeldWeights>(target.allocator, std::move(store))};
  if (target.allows(WEFT_OPTIMIZE_REWRITES)) {
    simplify(prepared.graph, target_for_constants(prepared));
    gather_from_stored_tables(prepared.graph);
  }
  std::vector<Node> folds = take_folds(prepared.graph, target);
  std::vector<Identity> identities = identify_constants(prepared.graph, folds, target, most_content_bytes);
  view_reshaped_constants(prepared.graph, folds);
  WEFT_TRY(catch_supply_failure([&] { Preparer(prepared, std::move(folds), std::move(identities)).run(); }));
  prepared.nodes = share_nodes(std::move(prepared.graph.nodes));
  return prepared;
}

Status repack_for_shapes(const PreparedGraph& prepared, Graph& inferred, Schedule& nodes) {
  if (!prepared.repacking) return {};
  const std::vector<Repacking::Entry>& entries = prepared.repacking->entries;
  const Target target = target_for_constants(prepared);
  // Most reshapes find every layout packed already, and need no folder.
  std::optional<Folder> folder;
  size_t next = 0;
  const auto get_folder = [&]() -> Folder& {
    if (folder) return *folder;
    std::vector<const Node*> readers;
    for (size_t i = next; i < entries.size(); ++i) readers.push_back(prepared.nodes[entries[i].node].get());
    return folder.emplace(inferred, prepared.repacking->folds, readers, target);
  };
  return catch_supply_failure([&] {
    for (; next < entries.size(); ++next) {
      const Node& node = *prepared.nodes[entries[next].node];
      NodePacker packer(node, entries[next].identities, target, *prepared.weights, get_folder);
      packer.can_repack = true;
      packer.filter_is_shared = entries[next].filter_is_shared;
      Node repacked = node;
      pack_node(inferred, repacked, packer);
      nodes[entries[next].node] = std::make_shared<const Node>(std::move(repacked));
      if (folder) folder->finish(node.inputs);
    }
  });
}

}  // namespace weft
