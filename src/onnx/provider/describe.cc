#include "onnx/provider/describe.h"

#include <bit>
#include <deque>
#include <set>

#include "onnx/provider/calls.h"

namespace weft::onnx {
namespace {

using Names = std::set<std::string>;
using Infos = std::vector<const host::ValueInfo*>;

std::string text_of(const char* text) { return text ? text : ""; }

std::string name_of(const host::ValueInfo* info) { return info ? text_of(ask(ort().GetValueInfoName, info)) : ""; }

std::vector<std::string> names_of(const Infos& infos) {
  std::vector<std::string> names(infos.size());
  std::ranges::transform(infos, names.begin(), name_of);
  return names;
}

ValueInfo describe_value(const host::ValueInfo* info) {
  ValueInfo value{.name = name_of(info)};
  const host::TypeInfo* type = nullptr;
  // The host fails where it has inferred no type.
  if (host::Status* untyped = ort().GetValueInfoTypeInfo(info, &type)) ort().ReleaseStatus(untyped);
  const host::TensorInfo* tensor = type ? ask(ort().CastTypeInfoToTensorInfo, type) : nullptr;
  if (!tensor) return value;
  value.type = static_cast<DataType>(ask(ort().GetTensorElementType, tensor));
  if (!ort().TensorTypeAndShape_HasShape(tensor)) return value;
  value.dims.emplace();
  for (const int64_t size : ask_list(ort().GetDimensionsCount, ort().GetDimensions, tensor)) {
    value.dims->push_back({size});
  }
  return value;
}

template <class Element>
std::vector<Element> read_attribute(const host::Attribute* attribute, host::AttributeType type) {
  // With no room the call fails, and tells how much it needs.
  size_t bytes = 0;
  if (host::Status* no_room = ort().ReadOpAttr(attribute, type, nullptr, 0, &bytes)) ort().ReleaseStatus(no_room);
  std::vector<Element> elements(bytes / sizeof(Element));
  if (bytes != 0) require_ort(ort().ReadOpAttr(attribute, type, elements.data(), bytes, &bytes));
  return elements;
}

// Each string ends with a zero, though the last may lack it.
std::vector<std::string> split_strings(const std::vector<char>& text) {
  std::vector<std::string> strings;
  for (auto first = text.begin(); first != text.end();) {
    const auto last = std::find(first, text.end(), '\0');
    strings.emplace_back(first, last);
    first = last == text.end() ? last : last + 1;
  }
  return strings;
}

class Describer {
 public:
  Describer(const std::function<Keeping(const std::string&)>& keeping, Keeping in_bodies)
      : keeping_(keeping), in_bodies_(in_bodies) {}

  Description run(const host::Graph& graph) {
    const size_t count = ask(ort().Graph_GetNumOperatorSets, &graph);
    std::vector<const char*> domains(count);
    Integers versions(count);
    require_ort(ort().Graph_GetOperatorSets(&graph, domains.data(), versions.data(), count));
    for (size_t i = 0; i < count; ++i) result_.model.opsets[text_of(domains[i])] = versions[i];
    for (const auto& [domain, version] : result_.model.opsets) note(domain, version);

    Scope scope{.is_top = true};
    fill(graph, scope);
    result_.model.graphs.push_back(std::move(scope.graph));
    result_.model.sources.push_back(copy_of({reinterpret_cast<const uint8_t*>(structure_.data()), structure_.size()}));
    result_.model.owner = copies_;
    return std::move(result_);
  }

 private:
  struct Scope {
    bool is_top = false;
    Names visible;
    Graph graph;
    bool has_foreign_node = false;
  };

  template <class... Parts>
  void note(const Parts&... parts) {
    ((structure_ += model::sentence(parts, ";")), ...);
  }

  Bytes copy_of(Bytes bytes) { return copies_->emplace_back(bytes.begin(), bytes.end()); }

  Tensor describe_tensor(std::string name, const host::Value& value, Keeping keeping) {
    int type = 0;
    const int64_t* dims = nullptr;
    size_t rank = 0;
    require_ort(ort().GetTensorElementTypeAndShapeDataReference(&value, &type, &dims, &rank));
    Tensor tensor{std::move(name), static_cast<DataType>(type), Integers(dims, dims + rank)};
    note(tensor.name, type, rank);
    for (const int64_t size : tensor.dims) note(size);
    if (tensor.type == DataType::kString || keeping == Keeping::kLeaveEmpty) return tensor;
    tensor.data = keeping == Keeping::kCopy ? copy_of(bytes_of(value)) : bytes_of(value);
    result_.model.sources.push_back(tensor.data);
    return tensor;
  }

  // A name that nothing has given yet is a constant, or else an input.
  void read(const host::ValueInfo* info, Scope& scope) {
    const std::string name = name_of(info);
    if (name.empty() || !scope.visible.insert(name).second) return;
    // An initialiser of a body cannot be overridden, whatever the host calls it.
    const bool constant = !scope.is_top || ask(ort().ValueInfo_IsConstantInitializer, info);
    const host::Value* value = constant ? ask(ort().ValueInfo_GetInitializerValue, info) : nullptr;
    if (value) {
      scope.graph.initializers.push_back(describe_tensor(name, *value, scope.is_top ? keeping_(name) : in_bodies_));
    } else if (scope.is_top) {
      scope.graph.inputs.push_back(describe_value(info));
    }
  }

  void add_attribute(const host::Attribute* source, Node& node) {
    using enum host::AttributeType;
    const host::AttributeType type = ask(ort().OpAttr_GetType, source);
    if (type == kGraph) return;
    Attribute& attribute = node.attributes.emplace_back();
    attribute.name = text_of(ask(ort().OpAttr_GetName, source));
    if (type == kInt || type == kInts) {
      attribute.integers = read_attribute<int64_t>(source, type);
    } else if (type == kFloat || type == kFloats) {
      attribute.reals = read_attribute<float>(source, type);
    } else if (type == kString || type == kStrings) {
      attribute.strings = split_strings(read_attribute<char>(source, type));
      if (type == kString) attribute.strings.resize(1);
    } else if (type == kTensor) {
      host::Value* value = ask(ort().OpAttr_GetTensorAttributeAsOrtValue, source);
      const std::unique_ptr<host::Value, void (*)(host::Value*)> owner(value, ort().ReleaseValue);
      attribute.tensor = describe_tensor({}, *value, Keeping::kCopy);
    }
    note(attribute.name);
    for (const int64_t integer : attribute.integers) note(integer);
    for (const float real : attribute.reals) note(std::bit_cast<uint32_t>(real));
    for (const std::string& text : attribute.strings) note(text);
  }

  // Returns whether another provider has a node in one of them.
  bool add_bodies(const host::Node* source, const std::vector<std::string>& outer_names, Node& node) {
    const size_t count = ask(ort().Node_GetNumSubgraphs, source);
    if (count == 0) return false;
    std::vector<const host::Graph*> bodies(count);
    std::vector<const char*> names(count);
    require_ort(ort().Node_GetSubgraphs(source, bodies.data(), count, names.data()));
    bool has_foreign_node = false;
    for (size_t i = 0; i < count; ++i) {
      Scope scope{.visible = {outer_names.begin(), outer_names.end()}};
      for (const host::ValueInfo* input : ask_list(ort().Graph_GetNumInputs, ort().Graph_GetInputs, bodies[i])) {
        scope.graph.inputs.push_back(describe_value(input));
        scope.visible.insert(name_of(input));
      }
      fill(*bodies[i], scope);
      has_foreign_node |= scope.has_foreign_node;
      node.attributes.push_back({.name = text_of(names[i]), .graph = std::make_shared<Graph>(std::move(scope.graph))});
    }
    return has_foreign_node;
  }

  void add_node(const host::Node* source, Scope& scope) {
    Node node{.op_type = text_of(ask(ort().Node_GetOperatorType, source)),
              .domain = text_of(ask(ort().Node_GetDomain, source)),
              .name = text_of(ask(ort().Node_GetName, source)),
              .inputs = input_names(*source),
              .outputs = output_names(*source)};
    // The domain of another provider's fused node is not among the model's.
    result_.model.opsets.emplace(node.domain, 1);
    note(node.op_type, node.domain);

    Infos reads = ask_list(ort().Node_GetNumInputs, ort().Node_GetInputs, source);
    const Infos outer = ask_list(ort().Node_GetNumImplicitInputs, ort().Node_GetImplicitInputs, source);
    reads.insert(reads.end(), outer.begin(), outer.end());
    for (const host::ValueInfo* info : reads) read(info, scope);
    for (const std::string& name : node.inputs) note(name);

    // The host keeps attributes in a hash table, whose order need not last.
    std::vector attributes = ask_list(ort().Node_GetNumAttributes, ort().Node_GetAttributes, source);
    std::ranges::sort(attributes, {}, [](const host::Attribute* a) { return text_of(ask(ort().OpAttr_GetName, a)); });
    for (const host::Attribute* attribute : attributes) add_attribute(attribute, node);
    const bool foreign_inside = add_bodies(source, names_of(outer), node);
    const bool foreign = foreign_inside || !text_of(ask(ort().Node_GetEpName, source)).empty();

    for (const host::ValueInfo* info : ask_list(ort().Node_GetNumOutputs, ort().Node_GetOutputs, source)) {
      if (name_of(info).empty()) continue;
      scope.visible.insert(name_of(info));
      scope.graph.value_infos.push_back(describe_value(info));
    }
    scope.graph.nodes.push_back(std::move(node));
    scope.has_foreign_node |= foreign;
    if (!scope.is_top) return;
    result_.nodes.push_back(source);
    result_.reads.push_back(names_of(reads));
    result_.foreign.push_back(foreign);
  }

  void fill(const host::Graph& graph, Scope& scope) {
    for (const host::Node* node : ask_list(ort().Graph_GetNumNodes, ort().Graph_GetNodes, &graph)) {
      add_node(node, scope);
    }
    for (const host::ValueInfo* output : ask_list(ort().Graph_GetNumOutputs, ort().Graph_GetOutputs, &graph)) {
      read(output, scope);
      scope.graph.outputs.push_back(describe_value(output));
    }
  }

  const std::function<Keeping(const std::string&)>& keeping_;
  const Keeping in_bodies_;
  Description result_;
  std::shared_ptr<std::deque<std::vector<uint8_t>>> copies_ = std::make_shared<std::deque<std::vector<uint8_t>>>();
  // All that gives the constants their meaning. It is one of the sources, so that a cache of weights depends on it.
  std::string structure_;
};

}  // namespace

Description describe(const host::Graph& graph, const std::function<Keeping(const std::string&)>& keeping,
                     Keeping in_bodies) {
  return Describer(keeping, in_bodies).run(graph);
}

std::vector<std::string> input_names(const host::Node& node) {
  return names_of(ask_list(ort().Node_GetNumInputs, ort().Node_GetInputs, &node));
}

std::vector<std::string> output_names(const host::Node& node) {
  return names_of(ask_list(ort().Node_GetNumOutputs, ort().Node_GetOutputs, &node));
}

Bytes bytes_of(const host::Value& value) {
  return {static_cast<const uint8_t*>(ask(ort().GetTensorData, &value)), ask(ort().GetTensorSizeInBytes, &value)};
}

}  // namespace weft::onnx
