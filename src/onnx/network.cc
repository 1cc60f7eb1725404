#include "onnx/network.h"

#include <unordered_map>

#include "model/structure.h"
#include "onnx/dynamic_products.h"
#include "onnx/rules/layers.h"
#include "onnx/scan.h"
#include "onnx/spectra.h"
#include "onnx/tensors.h"

namespace weft::onnx {

void LinkedModel::translate(size_t graph, size_t op, Site& site) const {
  const Meaning& meaning = meanings[graph][op];
  if (meaning.translate) meaning.translate(Operation(site, *meaning.node, meaning.version, meaning.op));
}

Value LinkedModel::constant(TensorIndex tensor, Builder& builder) const {
  return define_constant(*origins[tensor].constant, static_cast<uint64_t>(tensor) + 1, builder);
}

namespace {

// Each call of a function copies its body. This bounds the copies, counted in nodes, operands and numbers.
constexpr size_t kMaxExpandedEntries = size_t{1} << 22;
// What else a node costs, in the same unit.
constexpr size_t kEntriesPerNode = 4;

bool is_standard(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

std::string full_name(const Node& node) {
  return is_standard(node.domain) ? node.op_type : node.domain + "." + node.op_type;
}

void check_attributes(const Node& node, std::string_view known) {
  const std::string words = sentence(" ", known, " ");
  for (const Attribute& attribute : node.attributes) {
    if (attribute.name.starts_with('_')) continue;  // A tool's own note.
    if (words.find(" " + attribute.name + " ") != std::string::npos) continue;
    refuse("Weft does not know its attribute ", quoted_name(attribute.name));
  }
}

const Rule* rule_for(const Node& node) {
  const std::string name = full_name(node);
  if (node.domain == kScanDomain) {
    const auto found = std::ranges::find_if(scan_rules(), [&](const Rule& rule) { return rule.name == name; });
    return found == scan_rules().end() ? nullptr : &*found;
  }
  const auto found = all_rules().find(name);
  return found == all_rules().end() ? nullptr : found->second;
}

size_t entries_of(const Node& node) {
  constexpr size_t kCharactersPerEntry = 64;
  size_t entries = kEntriesPerNode + node.inputs.size() + node.outputs.size();
  size_t characters = node.name.size() + node.op_type.size() + node.domain.size() + node.overload.size();
  for (const std::string& name : node.inputs) characters += name.size();
  for (const std::string& name : node.outputs) characters += name.size();
  for (const Attribute& attribute : node.attributes) {
    entries += 1 + attribute.integers.size() + attribute.reals.size() + attribute.strings.size();
    characters += attribute.name.size() + attribute.reference.size();
    for (const std::string& text : attribute.strings) characters += text.size();
    if (attribute.tensor) characters += attribute.tensor->name.size() + attribute.tensor->dims.size() * sizeof(int64_t);
  }
  return entries + characters / kCharactersPerEntry;
}

Port port_of(const ValueInfo& info) {
  const std::optional<TensorType> type = declared_type(info);
  Port port{info.name, type_name(info.type), type.has_value(), type.value_or(TensorType{})};
  if (!type && element_type(info.type)) port.type_name += " with a shape past Weft's limits";
  for (size_t axis = 0; type && info.dims && axis < info.dims->size(); ++axis) {
    port.axis_names.push_back((*info.dims)[axis].name);
  }
  return port;
}

// The names of one graph while it is linked, and what it inherits.
struct Scope {
  const Scope* outer = nullptr;
  const Opsets* opsets = nullptr;
  const Node* call = nullptr;  // Within a function: the node that calls it.
  const Function* function = nullptr;
  size_t depth = 0;
  std::unordered_map<std::string_view, TensorIndex> tensors;
  std::unordered_map<std::string_view, const ValueInfo*> declared;

  Scope inner() const { return {this, opsets, call, function, depth + 1}; }

  TensorIndex find(std::string_view name) const {
    if (name.empty()) return kNoTensor;
    for (const Scope* scope = this; scope; scope = scope->outer) {
      if (const auto found = scope->tensors.find(name); found != scope->tensors.end()) return found->second;
    }
    damaged("the tensor ", quoted_name(name), " is read before anything writes it");
  }

  int64_t version_of(std::string_view domain) const {
    auto found = opsets->find(is_standard(domain) ? "" : domain);
    if (found == opsets->end() && is_standard(domain)) found = opsets->find("ai.onnx");
    const int64_t version = found == opsets->end() ? 0 : found->second;
    if (is_standard(domain) && (version < kOldestOpset || version > kNewestOpset)) {
      refuse("it is of opset ", version, ", and Weft follows opsets ", kOldestOpset, " to ", kNewestOpset);
    }
    return version;
  }
};

class Linker {
 public:
  explicit Linker(LinkedModel& linked) : linked_(linked) {
    for (const Function& function : linked.source.functions) {
      functions_[{function.domain, function.name, function.overload}] = &function;
    }
  }

  void link() {
    const Model& source = linked_.source;
    for (size_t i = 0; i < source.graphs.size(); ++i) add_graph();
    for (size_t i = 0; i < source.graphs.size(); ++i) {
      Scope scope{.opsets = &source.opsets};
      Signature signature{.graph = i};
      link_graph(source.graphs[i], scope, i);
      for (const ValueInfo& input : source.graphs[i].inputs) {
        if (linked_.tensors[scope.tensors.at(input.name)].constant) continue;
        signature.inputs.emplace_back(port_of(input)).strict = true;
      }
      for (const ValueInfo& output : source.graphs[i].outputs) signature.outputs.push_back(port_of(output));
      linked_.signatures.push_back(std::move(signature));
    }
  }

 private:
  using Meaning = LinkedModel::Meaning;

  size_t add_graph() {
    linked_.graphs.emplace_back();
    linked_.meanings.emplace_back();
    return linked_.graphs.size() - 1;
  }

  TensorIndex add_tensor(std::string_view name = {}) {
    if (linked_.tensors.size() >= INT32_MAX) refuse("the model has over ", INT32_MAX, " tensors");
    linked_.tensors.push_back({std::string(name)});
    linked_.origins.emplace_back();
    return static_cast<TensorIndex>(linked_.tensors.size() - 1);
  }

  TensorIndex define(std::string_view name, Scope& scope) {
    if (name.empty()) return kNoTensor;
    const TensorIndex index = add_tensor(name);
    if (!scope.tensors.emplace(name, index).second) damaged("the tensor ", quoted_name(name), " is written twice");
    if (const auto info = scope.declared.find(name); info != scope.declared.end()) {
      linked_.tensors[index].declared = declared_type(*info->second);
      linked_.origins[index].type = info->second->type;
    }
    return index;
  }

  void define_constant(std::string_view name, const Tensor& tensor, Scope& scope) {
    const TensorIndex index = define(name, scope);
    if (index == kNoTensor) return;
    linked_.tensors[index].constant = true;
    linked_.origins[index] = {&tensor, tensor.type};
  }

  void charge(size_t entries, const Scope& scope) {
    if (scope.function) expanded_entries_ += entries;
    if (expanded_entries_ > kMaxExpandedEntries) {
      refuse("its functions expand to over ", kMaxExpandedEntries, " nodes and operands");
    }
  }

  void link_graph(const Graph& graph, Scope& scope, size_t index) {
    if (scope.depth >= kMaxGraphDepth) {
      refuse("functions call themselves, or graphs are nested over ", kMaxGraphDepth, " deep");
    }
    charge(graph.inputs.size() + graph.outputs.size() + graph.value_infos.size() + graph.initializers.size(), scope);
    for (const std::vector<ValueInfo>* infos : {&graph.value_infos, &graph.outputs, &graph.inputs}) {
      for (const ValueInfo& info : *infos) scope.declared[info.name] = &info;
    }
    for (const Tensor& initializer : graph.initializers) define_constant(initializer.name, initializer, scope);

    model::Graph linked;
    std::vector<Meaning> meanings(graph.nodes.size());
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      const std::string& name = graph.inputs[i].name;
      if (name.empty()) damaged("an input has no name");
      const auto known = scope.tensors.find(name);
      if (known != scope.tensors.end() && known->second != kNoTensor && linked_.tensors[known->second].constant) {
        continue;
      }
      const bool left_out =
          is_body_of(graph, scope) && (i >= scope.call->inputs.size() || scope.call->inputs[i].empty());
      linked.inputs.push_back(left_out ? scope.tensors[name] = kNoTensor : define(name, scope));
    }
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      linked.operators.push_back(link_node(graph.nodes[i], scope, meanings[i]));
    }
    for (const ValueInfo& output : graph.outputs) {
      if (output.name.empty()) damaged("an output has no name");
      linked.outputs.push_back(scope.find(output.name));
    }
    linked_.graphs[index] = std::move(linked);
    linked_.meanings[index] = std::move(meanings);
  }

  static bool is_body_of(const Graph& graph, const Scope& scope) {
    return scope.function && &scope.function->body == &graph;
  }

  size_t link_body(const Graph& body, Scope scope) {
    const size_t index = add_graph();
    link_graph(body, scope, index);
    return index;
  }

  // Within a function, a node is seen with the attributes and the optional inputs of one call.
  const Node& as_called(const Node& node, const Scope& scope) {
    if (!scope.function) return node;
    Node& copy = linked_.made_nodes.emplace_back(node);
    for (std::string& name : copy.inputs) {
      if (scope.find(name) == kNoTensor) name.clear();
    }
    copy.attributes.clear();
    for (const Attribute& attribute : node.attributes) {
      const Attribute* given =
          attribute.reference.empty() ? &attribute : attribute_named(scope.call->attributes, attribute.reference);
      if (!given) given = attribute_named(scope.function->defaults, attribute.reference);
      if (given) copy.attributes.emplace_back(*given).name = attribute.name;
      charge(attribute.reference.empty() ? 0 : scope.call->attributes.size() + scope.function->defaults.size(), scope);
      if (given && given != &attribute) charge(entries_of({.attributes = {*given}}), scope);
    }
    charge(entries_of(node), scope);
    return copy;
  }

  Operator link_node(const Node& written, Scope& scope, Meaning& meaning) {
    const Node& node = as_called(written, scope);
    Operator op{.name = full_name(node), .label = node.name};
    for (const std::string& name : node.inputs) op.inputs.push_back(scope.find(name));
    const bool standard = is_standard(node.domain);
    if (standard && node.op_type == "Constant" && node.outputs.size() == 1 && node.attributes.size() == 1) {
      if (const std::optional<Tensor>& value = node.attributes[0].tensor) {
        define_constant(node.outputs[0], *value, scope);
        return op;
      }
    }

    // Bodies are linked before the outputs are named, which they may not read.
    const Rule* rule = nullptr;
    meaning.node = &node;
    if (const auto function = functions_.find({node.domain, node.op_type, node.overload});
        function != functions_.end()) {
      link_call(node, *function->second, scope, op);
    } else if (standard && (node.op_type == "If" || node.op_type == "Loop" || node.op_type == "Scan")) {
      link_control(node, scope, op);
    } else {
      rule = rule_for(node);
      if (!rule) op.refusal = "Weft has no such operator";
    }
    for (const std::string& name : node.outputs) op.outputs.push_back(define(name, scope));
    if (op.control == Control::kCall) {
      op.outputs.resize(std::max(op.outputs.size(), linked_.graphs[op.graphs[0]].outputs.size()), kNoTensor);
    }

    refusing(op, [&] {
      if (!op.refusal.empty()) return;
      check_types(node, op);
      if (rule) link_rule(*rule, scope, op, meaning);
    });
    return op;
  }

  // A node that cannot run does not keep the model from opening.
  template <class Attempt>
  static void refusing(Operator& op, Attempt attempt) {
    try {
      attempt();
    } catch (const Error& error) {
      op.refusal = error.what();
      op.control = Control::kNone;
    }
  }

  void check_types(const Node& node, const Operator& op) const {
    for (const std::vector<TensorIndex>* operands : {&op.inputs, &op.outputs}) {
      for (const TensorIndex tensor : *operands) {
        if (tensor == kNoTensor) continue;
        const LinkedModel::Origin& origin = linked_.origins[tensor];
        if (origin.type == DataType::kUndefined || element_type(origin.type)) continue;
        if (origin.constant && (code_type(origin.type) || (origin.type == DataType::kDouble && casts_to_float(node)))) {
          continue;
        }
        refuse("its tensor ", quoted_name(linked_.tensors[tensor].name), " has the unsupported type ",
               type_name(origin.type));
      }
    }
  }

  void link_rule(const Rule& rule, const Scope& scope, Operator& op, Meaning& meaning) {
    const Node& node = *meaning.node;
    check_attributes(node, rule.attributes);
    meaning = {&node, rule.translate, rule.op, scope.version_of(node.domain)};
    op.has_effects = rule.is_random;
    if (rule.trim) return link_trimmed(rule, op, meaning);
    if (!is_standard(node.domain)) return;

    // Patterns look no further than this.
    constexpr size_t kMostInputsNoted = 5;
    for (size_t i = 0; i < op.outputs.size() && op.inputs.size() <= kMostInputsNoted; ++i) {
      if (op.outputs[i] == kNoTensor) continue;
      LinkedModel::Origin& origin = linked_.origins[op.outputs[i]];
      origin = {.type = origin.type, .writer = &node, .inputs = op.inputs, .output = i};
    }
    if (node.op_type == "Mul") {
      const std::optional<DynamicProduct> found = find_dynamic_product(linked_, op.inputs);
      if (found) stand_for_pattern(*found->product, found->inputs, dynamic_product, op, meaning);
    } else if (node.op_type == "Where") {
      const std::optional<std::vector<TensorIndex>> parts = find_phase(linked_, op.inputs);
      if (parts) stand_for_pattern(node, *parts, phase_of_spectrum, op, meaning);
    }
  }

  // The last operator of a pattern reads the pattern's inputs instead, with the attributes of `node`.
  void stand_for_pattern(const Node& node, const std::vector<TensorIndex>& inputs, void (*translate)(const Operation&),
                         Operator& op, Meaning& meaning) {
    op.inputs = inputs;
    Node& fused = linked_.made_nodes.emplace_back(node);
    fused.inputs.clear();
    for (const TensorIndex tensor : inputs) fused.inputs.emplace_back(tensor == kNoTensor ? "" : "operand");
    meaning.node = &fused;
    meaning.translate = translate;
  }

  // The two halves of the rule become a graph of two operators, which the interpreter can cut between.
  void link_trimmed(const Rule& rule, Operator& op, const Meaning& meaning) {
    model::Graph halves;
    for (const TensorIndex tensor : op.inputs) halves.inputs.push_back(tensor == kNoTensor ? kNoTensor : add_tensor());
    for (const TensorIndex tensor : op.outputs) {
      halves.outputs.push_back(tensor == kNoTensor ? kNoTensor : add_tensor());
    }
    const std::vector<TensorIndex> between{add_tensor(), add_tensor()};
    halves.operators = {{op.name, op.label, halves.inputs, between}, {op.name, op.label, between, halves.outputs}};

    Meaning first = meaning, second = meaning;
    Node& padded = linked_.made_nodes.emplace_back(*meaning.node);
    Node& trimmed = linked_.made_nodes.emplace_back(*meaning.node);
    padded.outputs = trimmed.inputs = {"padded", "count"};
    first.node = &padded;
    second.node = &trimmed;
    second.translate = rule.trim;
    op.control = Control::kCall;
    op.graphs[0] = add_graph();
    linked_.graphs.back() = std::move(halves);
    linked_.meanings.back() = {first, second};
  }

  void link_call(const Node& node, const Function& function, const Scope& caller, Operator& op) {
    if (node.inputs.size() > function.body.inputs.size()) {
      op.refusal = "it has more inputs than its function";
      return;
    }
    const Opsets* opsets = function.opsets.empty() ? &linked_.source.opsets : &function.opsets;
    op.graphs[0] = link_body(function.body, {nullptr, opsets, &node, &function, caller.depth + 1});
    op.inputs.resize(function.body.inputs.size(), kNoTensor);
    op.control = Control::kCall;
  }

  void link_control(const Node& node, const Scope& scope, Operator& op) {
    std::vector<const Graph*> bodies;
    const auto add_body = [&](const char* name) {
      const Attribute* attribute = attribute_named(node.attributes, name);
      if (!attribute || !attribute->graph) invalid("it lacks the graph ", name);
      bodies.push_back(attribute->graph.get());
    };
    refusing(op, [&] {
      const int64_t version = scope.version_of("");
      if (node.op_type == "If") {
        check_attributes(node, "then_branch else_branch");
        add_body("then_branch");
        add_body("else_branch");
        op.control = Control::kBranch;
      } else if (node.op_type == "Loop") {
        check_attributes(node, "body");
        add_body("body");
        op.inputs.resize(std::max<size_t>(op.inputs.size(), 2), kNoTensor);
        bodies[0] = &linked_.made_graphs.emplace_back(fit_loop_body(*bodies[0], op.inputs.size() - 2));
        op.control = Control::kLoop;
      } else {
        if (version < 9) refuse("it is the batched Scan of opset 8");
        check_attributes(
            node, "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions");
        bodies.push_back(&linked_.made_graphs.emplace_back(scan_as_loop(node)));
        op.control = Control::kCall;
      }
    });
    for (size_t i = 0; op.refusal.empty() && i < bodies.size(); ++i) {
      op.graphs.at(i) = link_body(*bodies[i], scope.inner());
    }
  }

  LinkedModel& linked_;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const Function*> functions_;
  size_t expanded_entries_ = 0;
};

}  // namespace

std::shared_ptr<const model::Network> make_network(Model source) {
  auto linked = std::make_shared<LinkedModel>(std::move(source));
  linked->format = "onnx";
  linked->metadata = linked->source.metadata;
  linked->sources = linked->source.sources;
  Linker(*linked).link();
  return linked;
}

}  // namespace weft::onnx
