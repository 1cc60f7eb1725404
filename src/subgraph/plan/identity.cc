#include "subgraph/plan/identity.h"

#include <cstring>

namespace weft {
namespace {

Digest encoding_digest(const TensorInfo& tensor) {
  const Quantization& quantization = tensor.quantization;
  Digest digest =
      digest_of(tensor.type, quantization.scale, quantization.zero_point, quantization.axis, quantization.block_size);
  return digest.add_bytes(tensor.shape.dims, tensor.shape.rank * sizeof(size_t));
}

template <class Entry>
void add_entries(Digest& digest, const std::shared_ptr<const std::vector<Entry>>& entries) {
  digest.add_bytes(entries ? entries->data() : nullptr, entries ? entries->size() * sizeof(Entry) : 0);
}

// Of the parameters' very bytes, so that no field can be forgotten. Whatever a caller left in the padding can only
// cause a miss, and is cleared where possible.
Digest parameters_digest(const weft_node& given) {
  weft_node params;
  std::memcpy(&params, &given, sizeof params);
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&params);
#else
  std::memset(&params.bounds, 0, sizeof params.bounds);
  params.bounds.enabled = given.bounds.enabled;
  params.bounds.min = given.bounds.min;
  params.bounds.max = given.bounds.max;
#endif
  return Digest().add_bytes(&params, sizeof params);
}

class Identifier {
 public:
  Identifier(const Graph& graph, size_t most_content_bytes)
      : graph_(graph),
        most_content_bytes_(most_content_bytes),
        identities_(graph.values.size()),
        done_(graph.values.size()) {}

  void identify_inputs(const Node& node) {
    for (const ValueId id : node.inputs) {
      if (id != kNoValue && !done_[id] && graph_.values[id].constant) set(id, given_identity(id));
    }
  }

  // Kernels round differently at each level, so the level is a part of the result.
  void identify_fold(const Node& node, const char* isa) {
    identify_inputs(node);
    Identity fold{digest_of("fold", isa, parameters_digest(node.params), node.inputs.size(), node.outputs.size())};
    if (node.fusion) fold.add(place_identity(node.outputs[0]));
    for (const ValueId id : node.inputs) fold.add(id == kNoValue ? Identity() : identities_[id]);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const ValueId id = node.outputs[i];
      const Value& output = graph_.values[id];
      set(id, output.data ? given_identity(id)
                          : Identity{digest_of(fold.digest, i, encoding_digest(output)), fold.portable});
    }
  }

  std::vector<Identity> take() { return std::move(identities_); }

 private:
  static Identity place_identity(ValueId id) { return {digest_of("place", id), false}; }

  Identity given_identity(ValueId id) const {
    const Value& value = graph_.values[id];
    if (value.key != 0) return {digest_of("key", value.key, encoding_digest(value))};
    if (!value.data || value.bytes() > most_content_bytes_) return place_identity(id);
    Digest digest = digest_of("contents", encoding_digest(value)).add_bytes(value.data, value.bytes());
    add_entries(digest, value.quantization.scales);
    add_entries(digest, value.quantization.zero_points);
    return {digest};
  }

  void set(ValueId id, const Identity& identity) {
    identities_[id] = identity;
    done_[id] = true;
  }

  const Graph& graph_;
  size_t most_content_bytes_;
  std::vector<Identity> identities_;
  std::vector<bool> done_;
};

}  // namespace

std::vector<Identity> identify_constants(const Graph& graph, std::span<const Node> folds, const Target& target,
                                         size_t most_content_bytes) {
  Identifier identifier(graph, most_content_bytes);
  for (const Node& fold : folds) identifier.identify_fold(fold, target.kernels->isa);
  for (const Node& node : graph.nodes) identifier.identify_inputs(node);
  return identifier.take();
}

}  // namespace weft
