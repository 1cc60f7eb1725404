#include "tflite/mapping/network.h"

#include <set>

#include "tflite/mapping/constants.h"
#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

using model::Control;

// Each branch needs its own copies, so a small file could otherwise ask for very many.
constexpr size_t kMaxCaseOperands = 1 << 18;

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
  for (size_t graph = 0; graph < description_.graphs.size(); ++graph) {
    const std::vector<Operator>& operators = description_.graphs[graph].operators;
    for (size_t op = 0; op < operators.size(); ++op) {
      if (operators[op].code == Builtin::STABLEHLO_CASE) lower_case(graph, op);
    }
  }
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
    const bool is_random = op.code == Builtin::RANDOM_UNIFORM || op.code == Builtin::RANDOM_STANDARD_NORMAL;
    converted.has_effects = is_random || std::ranges::any_of(op.inputs, is_variable);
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

void Network::lower_case(size_t graph, size_t index) {
  const Operator& op = description_.graphs[graph].operators[index];
  const std::vector<int32_t>& branches = op.options.graphs;
  model::Operator converted = graphs[graph].operators[index];
  const size_t operands = op.inputs.size() + op.outputs.size();
  if (op.version > 1 || branches.empty() || op.inputs.empty() || converted.inputs[0] == model::kNoTensor) {
    converted.refusal = "it has a later version, or lacks its index or its branches";
  } else if (case_operands_ += branches.size() * (operands + 1); case_operands_ > kMaxCaseOperands) {
    converted.refusal = sentence("the branches of all cases have over ", kMaxCaseOperands, " operands");
  } else {
    converted.refusal.clear();
    converted.control = Control::kCall;
    converted.graphs[0] = add_case_graph(converted, branches, 0, branches.size());
  }
  graphs[graph].operators[index] = std::move(converted);
}

// A graph with the operands of `outer` that runs one of the branches [first, last).
size_t Network::add_case_graph(const model::Operator& outer, std::span<const int32_t> branches, size_t first,
                               size_t last) {
  const auto copies_of = [&](std::vector<model::TensorIndex> list) {
    for (model::TensorIndex& tensor : list) {
      if (tensor == model::kNoTensor) continue;
      tensors.push_back({.declared = tensors[tensor].declared});
      tensor = static_cast<model::TensorIndex>(tensors.size() - 1);
    }
    return list;
  };
  model::Graph graph{copies_of(outer.inputs), copies_of(outer.outputs)};
  model::Operator call{.name = outer.name, .inputs = graph.inputs, .outputs = graph.outputs};
  if (last - first == 1) {
    call.inputs.erase(call.inputs.begin());
    call.control = Control::kCall;
    call.graphs[0] = branches[first];
  } else {
    const size_t split = (first + last) / 2;
    const auto condition = static_cast<model::TensorIndex>(tensors.size());
    tensors.push_back({.declared = model::TensorType{WEFT_BOOL, {}}});
    graph.operators.push_back({.name = outer.name, .inputs = {graph.inputs[0]}, .outputs = {condition}});
    call.inputs.insert(call.inputs.begin(), condition);
    call.control = Control::kBranch;
    call.graphs = {add_case_graph(outer, branches, first, split), add_case_graph(outer, branches, split, last)};
    case_splits_[graphs.size()] = split;
  }
  graph.operators.push_back(std::move(call));
  graphs.push_back(std::move(graph));
  return graphs.size() - 1;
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
  if (graph < description_.graphs.size()) {
    apply_rule(description_, links_, graph, op, site);
    return;
  }
  // An index that is out of range on either side picks the last branch.
  const Value index = site.input(0);
  site.set_output(0, logical_and(greater_equal(index, 0.0), less(index, static_cast<double>(case_splits_.at(graph)))));
}

model::Value Network::constant(model::TensorIndex tensor, model::Builder& builder) const {
  const size_t graph = std::ranges::upper_bound(first_tensors_, tensor) - first_tensors_.begin() - 1;
  return define_constant(description_.graphs[graph], tensor - first_tensors_[graph], description_.use, builder);
}

}  // namespace weft::tflite
