#include "onnx/graph.h"

namespace weft::onnx {

const Attribute* attribute_named(const std::vector<Attribute>& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

bool casts_to_float(const Node& node) {
  const Attribute* to = attribute_named(node.attributes, "to");
  return node.op_type == "Cast" && to && to->integers == Integers{static_cast<int64_t>(DataType::kFloat)};
}

}  // namespace weft::onnx
