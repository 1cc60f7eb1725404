#include "onnx/reader/order.h"

#include <unordered_map>
#include <unordered_set>

namespace weft::onnx {
namespace {

using Names = std::vector<std::string_view>;

void add_names_read(const Node& node, Names& names);

// What a body reads of the graphs around it.
void add_captures(const Graph& body, Names& names) {
  std::unordered_set<std::string_view> own;
  Names read;
  for (const ValueInfo& input : body.inputs) own.insert(input.name);
  for (const Tensor& initializer : body.initializers) own.insert(initializer.name);
  for (const ValueInfo& output : body.outputs) read.push_back(output.name);
  for (const Node& node : body.nodes) {
    own.insert(node.outputs.begin(), node.outputs.end());
    add_names_read(node, read);
  }
  std::ranges::copy_if(read, std::back_inserter(names), [&](std::string_view name) { return !own.contains(name); });
}

void add_names_read(const Node& node, Names& names) {
  names.insert(names.end(), node.inputs.begin(), node.inputs.end());
  for (const Attribute& attribute : node.attributes) {
    if (attribute.graph) add_captures(*attribute.graph, names);
  }
}

// Depth first, with a stack of its own, since a graph may be one long chain.
std::vector<size_t> sorted_positions(const std::vector<Node>& nodes) {
  std::unordered_map<std::string_view, size_t> writers;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].outputs) writers.try_emplace(name, i);
  }
  writers.erase("");

  struct Visit {
    size_t node;
    Names unread;
  };
  std::vector<Visit> visits;
  std::vector<bool> seen(nodes.size());
  const auto visit = [&](size_t node) {
    if (seen[node]) return;
    seen[node] = true;
    add_names_read(nodes[node], visits.emplace_back(Visit{node}).unread);
  };
  std::vector<size_t> order;
  for (size_t root = 0; root < nodes.size(); ++root) {
    visit(root);
    while (!visits.empty()) {
      Names& unread = visits.back().unread;
      if (unread.empty()) {
        order.push_back(visits.back().node);
        visits.pop_back();
        continue;
      }
      const auto writer = writers.find(unread.back());
      unread.pop_back();
      if (writer != writers.end()) visit(writer->second);
    }
  }
  return order;
}

}  // namespace

void put_in_order(Graph& graph) {
  const std::vector<size_t> order = sorted_positions(graph.nodes);
  if (std::ranges::is_sorted(order)) return;
  std::vector<Node> nodes;
  nodes.reserve(order.size());
  for (const size_t position : order) nodes.push_back(std::move(graph.nodes[position]));
  graph.nodes = std::move(nodes);
}

}  // namespace weft::onnx
