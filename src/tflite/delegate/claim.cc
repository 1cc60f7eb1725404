#include "tflite/delegate/claim.h"

#include <set>

namespace weft::tflite {
namespace {

bool touches_resource(const Graph& graph, const Operator& op) {
  const auto is_resource = [&](int tensor) {
    return tensor != kAbsent && graph.tensors[tensor].type == Type::RESOURCE;
  };
  return std::ranges::any_of(op.inputs, is_resource) || std::ranges::any_of(op.outputs, is_resource);
}

// Weft keeps the resource variables only if the host never needs one. Otherwise the host keeps every operator that
// reaches a variable, even through calls.
class VariableCheck {
 public:
  VariableCheck(const Description& description, model::Claim& claim)
      : graphs_(description.graphs), claim_(claim), reaches_(graphs_.size()) {}

  void run() {
    if (!host_may_need_one()) return;
    for (size_t graph = 0; graph < graphs_.size(); ++graph) leave_what_reaches_one(graph);
  }

 private:
  bool host_may_need_one() const {
    for (size_t graph = 0; graph < graphs_.size(); ++graph) {
      for (size_t index = 0; index < graphs_[graph].operators.size(); ++index) {
        const Operator& op = graphs_[graph].operators[index];
        // Another delegate's node may hide any operator.
        if (op.code == Builtin::DELEGATE) return true;
        if (!claim_.takes(graph, index) && touches_resource(graphs_[graph], op)) return true;
      }
    }
    return false;
  }

  // Returns whether the graph has such an operator. The depth of calls has been checked.
  bool leave_what_reaches_one(size_t graph) {
    if (reaches_[graph]) return *reaches_[graph];
    bool any = false;
    for (size_t index = 0; index < graphs_[graph].operators.size(); ++index) {
      const Operator& op = graphs_[graph].operators[index];
      bool reaches = touches_resource(graphs_[graph], op);
      for (const int32_t callee : op.options.graphs) reaches |= leave_what_reaches_one(callee);
      if (reaches) claim_.leave(graph, index, "the host keeps the variables, since a node that it runs may need one");
      any |= reaches;
    }
    reaches_[graph] = any;
    return any;
  }

  const std::vector<Graph>& graphs_;
  model::Claim& claim_;
  std::vector<std::optional<bool>> reaches_;
};

// Cuts one graph into parts. What follows from constants alone, such as dequantised weights, never passes between them:
// each part has the operators behind those that it reads.
class GraphCutter {
 public:
  GraphCutter(const Network& network, size_t index, const HostGraph& host_graph, model::Claim& claim)
      : network_(network),
        index_(index),
        graph_(network.description().graphs[index]),
        host_graph_(host_graph),
        claim_(claim),
        outputs_(graph_.outputs.begin(), graph_.outputs.end()) {
    for (size_t op = 0; op < host_graph.nodes.size(); ++op) operator_of_[host_graph.nodes[op]] = op;
    find_constant_operators();
  }

  // Appends to `parts`.
  std::map<int, HostPart> cut(std::vector<model::Part>& parts) {
    leave_what_the_host_needs();
    if (!can_pass_every_tensor()) {
      leave_odd_tensors();
      leave_what_the_host_needs();
    }
    std::map<int, HostPart> host_parts;
    for (const host::Partition& partition : preview()) {
      HostPart part = host_part_of(partition, parts.size());
      parts.push_back(part_of(part));
      host_parts.emplace(part.nodes.at(0), part);
    }
    return host_parts;
  }

 private:
  bool takes(size_t op) const { return claim_.takes(index_, op); }
  bool is_constant(int tensor) const { return graph_.tensors[tensor].constant || constant_writers_.contains(tensor); }

  // A resource and a recurrent operator's state carry no data from one operator to the next.
  bool carries_data(int tensor) const { return network_.index_of(index_, tensor) != model::kNoTensor; }
  bool is_odd(int tensor) const {
    return carries_data(tensor) && !network_.tensors[network_.index_of(index_, tensor)].declared;
  }

  void find_constant_operators() {
    for (size_t op = 0; op < graph_.operators.size(); ++op) {
      const std::vector<int>& inputs = graph_.operators[op].inputs;
      const model::Operator& neutral = network_.graphs[index_].operators[op];
      if (!takes(op) || neutral.has_effects || neutral.control != model::Control::kNone) continue;
      if (inputs.empty() || !std::ranges::all_of(inputs, [&](int i) { return i == kAbsent || is_constant(i); })) {
        continue;
      }
      for (const int output : graph_.operators[op].outputs) {
        if (output != kAbsent) constant_writers_[output] = op;
      }
    }
  }

  // The host keeps the nodes behind the constants that its own nodes read. It also keeps a node that it has evaluated
  // while preparing, since its readers may count on that.
  void leave_what_the_host_needs() {
    std::set<int> read_by_host;
    const auto is_needed = [&](int tensor) {
      if (tensor == kAbsent) return false;
      if (host_graph_.context->tensors[tensor].allocation_type == host::kComputedInPrepare) return true;
      return is_constant(tensor) && (read_by_host.contains(tensor) || (outputs_.contains(tensor) && is_odd(tensor)));
    };
    for (size_t op = graph_.operators.size(); op-- > 0;) {
      const Operator& described = graph_.operators[op];
      if (std::ranges::any_of(described.outputs, is_needed)) {
        claim_.leave(index_, op, "the host needs its result as a constant");
      }
      if (!takes(op)) read_by_host.insert(described.inputs.begin(), described.inputs.end());
    }
  }

  std::span<const host::Partition> preview() const {
    std::vector<int> nodes;
    for (size_t op = 0; op < graph_.operators.size(); ++op) {
      if (takes(op)) nodes.push_back(host_graph_.nodes[op]);
    }
    return preview_parts(*host_graph_.context, nodes);
  }

  bool can_pass_every_tensor() const {
    const auto odd = [&](int tensor) { return is_odd(tensor); };
    return std::ranges::none_of(preview(), [&](const host::Partition& partition) {
      const HostPart part = host_part_of(partition, 0);
      return std::ranges::any_of(part.inputs, odd) || std::ranges::any_of(part.outputs, odd);
    });
  }

  // Weft holds some types in another form than the host does.
  void leave_odd_tensors() {
    for (size_t op = 0; op < graph_.operators.size(); ++op) {
      for (const std::vector<int>* list : {&graph_.operators[op].inputs, &graph_.operators[op].outputs}) {
        for (const int tensor : *list) {
          if (is_odd(tensor) && !is_constant(tensor)) claim_.leave(index_, op, explain_unusable(graph_, tensor));
        }
      }
    }
  }

  HostPart host_part_of(const host::Partition& partition, size_t signature) const {
    const std::span<const int> nodes = host::elements(partition.nodes);
    HostPart part{signature, {nodes.begin(), nodes.end()}};
    for (const int tensor : host::elements(partition.inputs)) {
      if (carries_data(tensor) && !is_constant(tensor)) part.inputs.push_back(tensor);
    }
    for (const int tensor : host::elements(partition.outputs)) {
      if (carries_data(tensor) && (!is_constant(tensor) || outputs_.contains(tensor))) part.outputs.push_back(tensor);
    }
    return part;
  }

  // Also adds the state of recurrent operators to `host_part`. It stays in the host's tensors, where users reset it.
  model::Part part_of(HostPart& host_part) const {
    model::Part part{.graph = index_};
    for (const int tensor : host_part.inputs) part.inputs.push_back(network_.index_of(index_, tensor));
    for (const int tensor : host_part.outputs) part.outputs.push_back(network_.index_of(index_, tensor));

    std::set<size_t> operators;
    std::set<int> state;
    for (const int node : host_part.nodes) operators.insert(operator_of_.at(node));
    // What is inserted comes before the operator at hand, so it is reached in its turn.
    for (auto op = operators.end(); op != operators.begin();) {
      for (const int tensor : graph_.operators[*--op].inputs) {
        if (constant_writers_.contains(tensor)) operators.insert(constant_writers_.at(tensor));
        if (tensor != kAbsent && graph_.tensors[tensor].variable) state.insert(tensor);
      }
    }
    part.operators.assign(operators.begin(), operators.end());

    for (const int tensor : state) {
      const std::optional<size_t> variable = network_.links().variable_of(index_, tensor);
      if (!variable || !network_.variables[*variable].zeros) refuse(explain_unusable(graph_, tensor));
      part.borrowed.push_back({*variable, *network_.variables[*variable].zeros});
      host_part.inputs.push_back(tensor);
      host_part.outputs.push_back(tensor);
    }
    return part;
  }

  const Network& network_;
  const size_t index_;
  const Graph& graph_;
  const HostGraph& host_graph_;
  model::Claim& claim_;
  const std::set<int> outputs_;
  std::map<int, size_t> operator_of_;       // By the host's node.
  std::map<int, size_t> constant_writers_;  // By tensor.
};

// The graphs that run only as pieces of other graphs' parts.
std::set<size_t> graphs_within_parts(const Description& description, const model::Claim& claim) {
  std::set<size_t> within, called_by_host;
  for (size_t graph = 0; graph < description.graphs.size(); ++graph) {
    for (size_t op = 0; op < description.graphs[graph].operators.size(); ++op) {
      const std::vector<int32_t>& callees = description.graphs[graph].operators[op].options.graphs;
      (claim.takes(graph, op) ? within : called_by_host).insert(callees.begin(), callees.end());
    }
  }
  for (const size_t graph : called_by_host) within.erase(graph);
  return within;
}

}  // namespace

// A graph that Weft calls itself is claimed too. That costs nothing unless the host runs it, and then its variables are
// the right ones.
ClaimedModel claim_model(std::span<const HostGraph> graphs) {
  const std::shared_ptr<const Network> network = describe_model(graphs);
  model::Claim claim(*network);
  VariableCheck(network->description(), claim).run();

  ClaimedModel claimed;
  std::vector<model::Part> parts;
  for (size_t graph = 0; graph < graphs.size(); ++graph) {
    claimed.graphs.push_back({graphs[graph], GraphCutter(*network, graph, graphs[graph], claim).cut(parts)});
  }
  const std::set<size_t> unreported = graphs_within_parts(network->description(), claim);
  for (size_t graph = 0; graph < graphs.size(); ++graph) {
    if (unreported.contains(graph)) continue;
    claimed.graphs[graph].report = claim.report(graph, graphs[graph].nodes, claimed.graphs[graph].parts.size());
  }
  if (!parts.empty()) claimed.network = model::network_of_parts(network, std::move(parts));
  return claimed;
}

}  // namespace weft::tflite
