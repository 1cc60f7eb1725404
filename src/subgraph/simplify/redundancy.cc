// Rules that remove nodes which compute nothing new.
#include <algorithm>
#include <string>
#include <unordered_map>

#include "subgraph/simplify/rules.h"

namespace weft {
namespace {

template <class T>
void append_bytes(std::string& key, const T* items, size_t count = 1) {
  key.append(reinterpret_cast<const char*>(items), count * sizeof(T));
}

void append_encoding(std::string& key, const TensorInfo& tensor) {
  append_bytes(key, &tensor.type);
  append_bytes(key, &tensor.quantization.scale);
  append_bytes(key, &tensor.quantization.zero_point);
}

// Converters repeat small constants such as axes and dimensions, so those count by their contents.
void append_operand(std::string& key, const Rewriter& rewriter, ValueId id) {
  const Value* value = id == kNoValue ? nullptr : &rewriter.value(id);
  const bool by_contents = value && (value->constant || rewriter.shapes_are_final()) && value->data &&
                           !is_quantized(value->type) && value->shape.elements() <= WEFT_MAX_KNOWN_ELEMENTS;
  key += static_cast<char>(by_contents);
  if (!by_contents) return append_bytes(key, &id);
  append_encoding(key, *value);
  append_bytes(key, &value->shape.rank);
  append_bytes(key, value->shape.dims, value->shape.rank);
  append_bytes(key, static_cast<const char*>(value->data), value->bytes());
}

// Equal for nodes that compute the same. The parameters count by their bytes, so that a new field cannot be forgotten;
// at worst, padding keeps two equal nodes apart.
const std::string& write_key(const Rewriter& rewriter, const Node& node, std::string& key) {
  key.clear();
  append_bytes(key, &node.params);
  bool may_overlap = false;
  for (const ValueId id : node.inputs) {
    append_operand(key, rewriter, id);
    may_overlap |= id != kNoValue && rewriter.value(id).may_overlap();
  }
  if (may_overlap) append_bytes(key, &node.epoch);
  for (const ValueId id : node.outputs) append_encoding(key, rewriter.value(id));
  return key;
}

bool may_be_shared(const Rewriter& rewriter, const Node& node) {
  const auto is_plain = [&](ValueId id) {
    return !rewriter.value(id).is_external() && !rewriter.value(id).quantization.scales;
  };
  // For one plan, it is positions and masks that turn out equal, since each layer computes them from its own shapes.
  const bool is_about_positions =
      !is_real_valued(rewriter.value(node.outputs[0]).type) || node.params.op == WEFT_OP_GATHER;
  if (rewriter.shapes_are_final() && (!is_about_positions || node.packed || node.fusion)) return false;
  return node.params.op != WEFT_OP_CUSTOM && std::ranges::all_of(node.outputs, is_plain);
}

bool has_number(const Rewriter& rewriter, const Node& binary, size_t side, float wanted) {
  return rewriter.number(binary.inputs[side], binary.inputs[1 - side]) == wanted;
}

// The input that a node passes on unchanged, if any.
ValueId passed_input(const Rewriter& rewriter, const Node& node) {
  switch (node.params.op) {
    case WEFT_OP_COPY:
    case WEFT_OP_CONVERT:
    case WEFT_OP_CAST: return node.inputs[0];
    case WEFT_OP_MULTIPLY:
      if (has_number(rewriter, node, 0, 1)) return node.inputs[1];
      [[fallthrough]];
    case WEFT_OP_DIVIDE: return has_number(rewriter, node, 1, 1) ? node.inputs[0] : kNoValue;
    default: return kNoValue;
  }
}

}  // namespace

void drop_identity(Rewriter& rewriter, const Node& node) {
  const ValueId input = node.params.bounds.enabled ? kNoValue : passed_input(rewriter, node);
  // A bool may be any byte, and a cast makes it 0 or 1.
  if (input == kNoValue || rewriter.value(input).type == WEFT_BOOL) return;
  if (!rewriter.value(input).is_external() && !rewriter.value(node.outputs[0]).is_external()) rewriter.replace(input);
}

void simplify_square(Rewriter& rewriter, const Node& power) {
  if (power.params.op != WEFT_OP_POWER || !has_number(rewriter, power, 1, 2)) return;
  const weft_node square{.op = WEFT_OP_SQUARE, .bounds = power.params.bounds};
  rewriter.replace(rewriter.add(square, {power.inputs[0]}, rewriter.value(power.outputs[0])));
}

Rewriter::Rule repeated_node_remover() {
  // By the hash of the key, which is far longer.
  using Seen = std::unordered_map<size_t, const Node*>;
  return
      [seen = Seen(), key = std::string(), earlier_key = std::string()](Rewriter& rewriter, const Node& node) mutable {
        if (!may_be_shared(rewriter, node)) return;
        const Node*& earlier = seen[std::hash<std::string>()(write_key(rewriter, node, key))];
        const bool repeats = earlier && rewriter.is_live(*earlier) && write_key(rewriter, *earlier, earlier_key) == key;
        if (repeats && rewriter.replace(earlier->outputs)) return;
        earlier = &node;
      };
}

}  // namespace weft
