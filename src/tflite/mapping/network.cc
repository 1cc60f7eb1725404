#include "tflite/mapping/network.h"

#include <set>

#include "tflite/mapping/constants.h"
#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

using model::Control;

std::optional<model::TensorType> declared_type(const Tensor& tensor) {
  const std::optional<Encoding> encoding = encoding_of(tensor);
  const bool negative = std::ranges::any_of(tensor.dims, [](int32_t size) { return size < 0; });
  if (!encoding || negative || tensor.dims.size() > WEFT_MAX_RANK) return std::nullopt;
  if (tensor.open_rank) return model::TensorType{*encoding};
  const uint32_t existing_axes = (1U << tensor.dims.size()) - 1;
  return model::TensorType{*encoding, declared_shape(tensor), tensor.open_axes & existing_axes};
}

// How an operator calls graphs, and how many.
std::pair<Control, size_t> control_of(Builtin code) {
  switch (code) {
    case Builtin::IF: return {Control::kBranch, 2};
    case Builtin::WHILE: return {Control::kWhile, 2};
    case Builtin::CALL_ONCE: return {Control::kOnce, 1};
    case Builtin::STABLEHLO_COMPOSITE: return {Control::kComposite, 1};
    default: return {Control::kNone, 0};
  }
}

}  // namespace

Network::Network(Description description, std::shared_ptr<const void> owner)
    : owner_(std::move(owner)), description_(std::move(description)), links_(description_) {
  format = "tflite";
  variables = links_.variables();
  for (size_t graph = 0; graph < description_.graphs.size(); ++graph) add_graph(graph);
  for (const Signature& signature : description_.signatures) {
    signatures.push_back({signature.name, signature.graph, ports(signature.graph, signature.inputs, true),
                          ports(signature.graph, signature.outputs, false)});
  }
}

model::TensorIndex Network::index_of(size_t graph, int tensor) const {
  if (tensor == kAbsent) return model::kNoTensor;
  const Tensor& described = description_.graphs[graph].tensors[tensor];
  if (described.type == Type::RESOURCE || described.variable) return model::kNoTensor;
  return first_tensors_[graph] + tensor;
}

std::vector<model::TensorIndex> Network::indices_of(size_t graph, std::span<const int> list) const {
  std::vector<model::TensorIndex> indices(list.size());
  std::ranges::transform(list, indices.begin(), [&](int tensor) { return index_of(graph, tensor); });
  return indices;
}

void Network::add_graph(size_t index) {
  const Graph& graph = description_.graphs[index];
  if (tensors.size() + graph.tensors.size() > INT32_MAX) refuse("the model has too many tensors");
  first_tensors_.push_back(static_cast<model::TensorIndex>(tensors.size()));
  // What has no other source counts as a constant, which is refused when something reads it.
  for (const Tensor& tensor : graph.tensors) tensors.push_back({tensor.name, true, declared_type(tensor)});
  const auto mark_written = [&](const std::vector<model::TensorIndex>& written) {
    for (const model::TensorIndex tensor : written) {
      if (tensor != model::kNoTensor) tensors[tensor].constant = false;
    }
  };
  model::Graph converted{indices_of(index, graph.inputs), indices_of(index, graph.outputs)};
  mark_written(converted.inputs);
  for (size_t op = 0; op < graph.operators.size(); ++op) {
    mark_written(converted.operators.emplace_back(convert_operator(index, op)).outputs);
  }
  graphs.push_back(std::move(converted));
}

model::Operator Network::convert_operator(size_t graph, size_t index) const {
  const Operator& op = description_.graphs[graph].operators[index];
  model::Operator converted{
      .name = operator_name(op), .inputs = indices_of(graph, op.inputs), .outputs = indices_of(graph, op.outputs)};
  const auto [control, graph_count] = control_of(op.code);
  if (control == Control::kNone) {
    const auto is_variable = [&](int tensor) {
      return tensor != kAbsent && index_of(graph, tensor) == model::kNoTensor;
    };
    converted.has_effects = std::ranges::any_of(op.inputs, is_variable);
    converted.refusal = why_no_rule(op);
    return converted;
  }
  if (op.options.graphs.size() != graph_count) {
    converted.refusal = "it does not say which subgraphs it calls";
  } else if (op.version > 1) {
    converted.refusal = sentence("it has version ", op.version, ", and Weft knows 1");
  } else {
    converted.control = control == Control::kComposite && !why_no_rule(op).empty() ? Control::kCall : control;
    std::ranges::copy(op.options.graphs, converted.graphs.begin());
  }
  return converted;
}

std::vector<model::Port> Network::ports(size_t graph, const std::vector<std::string>& names, bool are_inputs) const {
  const Graph& described = description_.graphs[graph];
  const std::vector<int>& list = are_inputs ? described.inputs : described.outputs;
  std::vector<model::Port> result;
  std::set<std::string> taken;
  for (size_t i = 0; i < list.size(); ++i) {
    const Tensor& tensor = described.tensors[list[i]];
    model::Port port{.name = i < names.size() ? names[i] : "", .type_name = type_name(tensor.type)};
    if (port.name.empty()) port.name = tensor.name;
    if (port.name.empty()) port.name = sentence(are_inputs ? "input_" : "output_", i);
    while (!taken.insert(port.name).second) port.name += sentence("_", i);
    const std::optional<model::TensorType> type = declared_type(tensor);
    port.supported = type && !tensor.variable && tensor.type != Type::COMPLEX64;
    port.type = type.value_or(model::TensorType{});
    // A file that opens some dimensions fixes the others on purpose.
    port.strict = are_inputs && port.type.open_axes != 0;
    result.push_back(std::move(port));
  }
  return result;
}

void Network::translate(size_t graph, size_t op, model::Site& site) const {
  apply_rule(description_, links_, graph, op, site);
}

model::Value Network::constant(model::TensorIndex tensor, model::Builder& builder) const {
  const size_t graph = std::ranges::upper_bound(first_tensors_, tensor) - first_tensors_.begin() - 1;
  return define_constant(description_.graphs[graph], tensor - first_tensors_[graph], description_.use, builder);
}

}  // namespace weft::tflite
