#include "tflite/delegate/claim.h"

#include <algorithm>
#include <set>

#include "tflite/delegate/describe.h"

namespace weft::tflite {
namespace {

std::vector<int> varying_tensors(const HostGraph& graph, const host::IntArray* indices) {
  std::vector<int> varying;
  for (const int index : host::elements(indices)) {
    if (index == kAbsent) continue;
    if (!graph.described().tensors[index].constant && !graph.folded_by.contains(index)) varying.push_back(index);
  }
  return varying;
}

std::span<const host::Partition> preview(host::Context& context, const std::vector<int>& nodes) {
  const host::OwnedArray list(host::new_int_array(nodes));
  host::Partition* partitions = nullptr;
  int count = 0;
  require_host(context.preview_partitions(&context, list.get(), &partitions, &count), "partition the graph");
  return {partitions, static_cast<size_t>(count)};
}

void try_partition(const HostGraph& graph, const host::Partition& partition, Claim& claim) {
  PartTranslator translator(graph);
  for (const int node : host::elements(partition.nodes)) {
    if (auto reason = translator.add_node(graph.operator_of.at(node))) claim.left[node] = std::move(*reason);
  }
}

// Weft never writes a folded constant out, so the host keeps the nodes behind those that it needs itself. It also
// keeps a node that it has evaluated while preparing, since its readers may count on that.
void leave_what_the_host_needs(const host::Context& context, const HostGraph& graph, std::set<int> needed,
                               Claim& claim) {
  std::vector<int> nodes(graph.operator_of.size());
  for (const auto& [node, index] : graph.operator_of) nodes[index] = node;
  const auto prepared = [&](int i) {
    return i != kAbsent && context.tensors[i].allocation_type == host::kComputedInPrepare;
  };
  for (size_t index = nodes.size(); index-- > 0;) {
    const Operator& op = graph.described().operators[index];
    const bool folded = !op.outputs.empty() && graph.folded_by.contains(op.outputs[0]);
    if (folded ? needed.contains(op.outputs[0]) : std::ranges::any_of(op.outputs, prepared)) {
      claim.left.emplace(nodes[index], "the host needs its result as a constant");
    }
    if (claim.left.contains(nodes[index])) needed.insert(op.inputs.begin(), op.inputs.end());
  }
}

}  // namespace

void HostGraph::set_description(Graph graph) {
  for (size_t i = 0; i < graph.operators.size(); ++i) {
    const Operator& op = graph.operators[i];
    if (op.code != Builtin::DEQUANTIZE && op.code != Builtin::DENSIFY) continue;
    if (op.inputs.size() != 1 || op.outputs.size() != 1 || op.inputs[0] == kAbsent) continue;
    if (graph.tensors[op.inputs[0]].constant || folded_by.contains(op.inputs[0])) folded_by[op.outputs[0]] = i;
  }
  network = std::make_unique<Network>(Description{.graphs = {std::move(graph)}, .use = Use::kSubgraph});
  for (size_t i = 0; i < network->tensors.size(); ++i) network->tensors[i].constant = described().tensors[i].constant;
}

PartTranslator::PartTranslator(const HostGraph& graph)
    : Flattener(*graph.network, model::Builder::kDefaultAllowance), graph_(graph) {}

std::optional<std::string> PartTranslator::add_node(size_t index) {
  if (!added_.insert(index).second) return std::nullopt;
  const Operator& op = graph_.described().operators[index];
  if (!has_known_parameters(op.code)) return "the delegate cannot read its parameters";
  for (const int input : op.inputs) {
    const auto folded = graph_.folded_by.find(input);
    if (folded == graph_.folded_by.end()) continue;
    if (auto reason = add_node(folded->second)) return reason;
  }
  return add_operator(0, index);
}

Part::Part(const HostGraph& graph, const host::Partition& partition)
    : inputs(varying_tensors(graph, partition.inputs)), outputs(varying_tensors(graph, partition.outputs)) {
  for (const int node : host::elements(partition.nodes)) operators.push_back(graph.operator_of.at(node));
}

Claim claim_nodes(host::Context& context, const HostGraph& graph) {
  Claim claim;
  for (const auto& entry : graph.operator_of) claim.nodes.push_back(entry.first);
  // The context does not list the graph's outputs, but they are those of a partition of everything.
  std::set<int> outputs;
  for (const host::Partition& partition : preview(context, claim.nodes)) {
    std::ranges::copy(host::elements(partition.outputs), std::inserter(outputs, outputs.end()));
  }
  // Leaving a node cuts the graph, which can cut another node off from a shape or a constant. So repeat.
  for (;;) {
    const std::span<const host::Partition> partitions = preview(context, claim.nodes);
    claim.part_count = partitions.size();
    for (const host::Partition& partition : partitions) try_partition(graph, partition, claim);
    leave_what_the_host_needs(context, graph, outputs, claim);
    if (std::erase_if(claim.nodes, [&](int node) { return claim.left.contains(node); }) == 0) return claim;
  }
}

}  // namespace weft::tflite
