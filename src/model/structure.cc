#include "model/structure.h"

#include <unordered_set>

namespace weft::model {

using Need = GraphStructure::Need;

bool GraphStructure::is_read_from(TensorIndex tensor, size_t op) const {
  const auto found = last_reader.find(tensor);
  return found != last_reader.end() && found->second >= op;
}

std::span<const size_t> called_graphs(const Operator& op) {
  const bool two = op.control == Control::kBranch || op.control == Control::kWhile;
  return std::span(op.graphs).first(op.control == Control::kNone ? 0 : two ? 2 : 1);
}

std::span<const TensorIndex> arguments_of(const Operator& op) {
  const size_t skipped = op.control == Control::kBranch ? 1 : 0;
  return std::span(op.inputs).subspan(std::min(skipped, op.inputs.size()));
}

Structure::Structure(const Network& network)
    : network_(network), graphs_(network.graphs.size()), constant_sources_(network.tensors.size()) {}

std::string Structure::describe(Place place) const {
  const Operator& op = network_.graphs[place.graph].operators[place.op];
  constexpr size_t kLongestName = 80;
  const std::string label = op.label.empty() ? "" : " " + quoted_name(op.label);
  const std::string graph = place.graph == 0 ? "" : sentence(" of graph ", place.graph);
  return sentence("operator ", place.op, graph, " (", op.name.substr(0, kLongestName), label, ")");
}

std::string Structure::describe_tensor(TensorIndex tensor) const {
  const std::string& name = network_.tensors[tensor].name;
  return name.empty() ? sentence("tensor ", tensor) : "tensor " + quoted_name(name);
}

const GraphStructure& Structure::of(const Signature& signature) {
  const GraphStructure& found = of(signature.graph);
  const Graph& graph = network_.graphs[signature.graph];
  for (const TensorIndex tensor : found.captures) {
    if (!is_constant(tensor)) damaged(describe_tensor(tensor), " is read before anything writes it");
  }
  const bool complete = std::ranges::count(graph.outputs, kNoTensor) == 0;
  if (signature.inputs.size() != graph.inputs.size() || signature.outputs.size() != graph.outputs.size() || !complete) {
    damaged("the signature ", quoted_name(signature.name), " does not fit its graph");
  }
  return found;
}

void Structure::check_indices(std::span<const TensorIndex> tensors) const {
  for (const TensorIndex tensor : tensors) {
    if (tensor != kNoTensor && static_cast<size_t>(tensor) >= network_.tensors.size()) {
      damaged("there is no tensor ", tensor);
    }
  }
}

void Structure::check_call(Place place) const {
  const Operator& op = network_.graphs[place.graph].operators[place.op];
  const size_t arguments = arguments_of(op).size(), results = op.outputs.size();
  const auto has_ports = [&](size_t which, size_t inputs, size_t outputs) {
    const Graph& graph = network_.graphs[op.graphs[which]];
    return graph.inputs.size() == inputs && graph.outputs.size() == outputs;
  };
  const auto fits = [&] {
    switch (op.control) {
      case Control::kNone: return true;
      case Control::kCall:
      case Control::kComposite: return has_ports(0, arguments, results);
      case Control::kBranch:
        return !op.inputs.empty() && has_ports(0, arguments, results) && has_ports(1, arguments, results);
      case Control::kWhile:
        return arguments == results && has_ports(0, arguments, 1) && has_ports(1, arguments, results);
      case Control::kLoop: return arguments >= 2 && results + 2 >= arguments && has_ports(0, arguments, results + 1);
      case Control::kOnce: return arguments == 0 && results == 0 && network_.graphs[op.graphs[0]].inputs.empty();
    }
    return false;
  };
  if (!fits()) damaged("the operands of ", describe(place), " do not fit the graph that it calls");
}

bool Structure::has_effects(const Operator& op) const {
  const auto graph_has_effects = [&](size_t graph) { return graphs_[graph]->has_effects; };
  return op.has_effects || std::ranges::any_of(called_graphs(op), graph_has_effects);
}

const GraphStructure& Structure::examine(size_t index, size_t depth) {
  if (index >= graphs_.size()) damaged("there is no graph ", index);
  if (depth > kMaxGraphDepth) refuse("graphs call themselves, or each other over ", kMaxGraphDepth, " deep");
  if (graphs_[index]) return *graphs_[index];

  const Graph& graph = network_.graphs[index];
  auto found = std::make_unique<GraphStructure>();
  check_indices(graph.inputs);
  check_indices(graph.outputs);
  for (size_t i = 0; i < graph.operators.size(); ++i) {
    const Operator& op = graph.operators[i];
    check_indices(op.inputs);
    check_indices(op.outputs);
    found->needs.push_back(note_constants({index, i}) ? Need::kConstant : Need::kInOrder);
    ++found->expanded_operators;
    for (const size_t called : called_graphs(op)) {
      const GraphStructure& inner = examine(called, depth + 1);
      found->depth = std::max(found->depth, inner.depth + 1);
      found->expanded_operators += inner.expanded_operators;
    }
    if (found->depth > kMaxGraphDepth) refuse("graphs call each other over ", kMaxGraphDepth, " deep");
    if (found->expanded_operators > kMaxExpandedOperators) {
      refuse("a graph and those that it calls have over ", kMaxExpandedOperators, " operators");
    }
    check_call({index, i});
    found->has_effects |= has_effects(op);
  }
  find_lifetimes(index, *found);
  graphs_[index] = std::move(found);
  return *graphs_[index];
}

bool Structure::note_constants(Place place) {
  const Operator& op = network_.graphs[place.graph].operators[place.op];
  const auto is_given = [&](TensorIndex tensor) { return tensor == kNoTensor || is_constant(tensor); };
  if (op.control != Control::kNone || op.has_effects || !std::ranges::all_of(op.inputs, is_given)) return false;
  for (const TensorIndex tensor : op.outputs) {
    if (!is_given(tensor)) constant_sources_[tensor] = place;
  }
  return true;
}

// Goes backward, so a tensor's first reader here is its last, and what is still wanted at the start is captured.
void Structure::find_lifetimes(size_t index, GraphStructure& found) const {
  const Graph& graph = network_.graphs[index];
  const size_t count = graph.operators.size();
  std::unordered_map<TensorIndex, size_t> wanted;
  std::unordered_set<TensorIndex> written;
  const auto read = [&](std::span<const TensorIndex> tensors, size_t reader) {
    for (const TensorIndex tensor : tensors) {
      if (tensor == kNoTensor || network_.tensors[tensor].constant) continue;
      if (written.contains(tensor)) damaged(describe_tensor(tensor), " is read before anything writes it");
      wanted.try_emplace(tensor, reader);
    }
  };
  // Returns whether anything reads one of them.
  const auto write = [&](std::span<const TensorIndex> tensors) {
    bool any_read = false;
    for (const TensorIndex tensor : tensors) {
      if (tensor == kNoTensor) continue;
      if (!written.insert(tensor).second) damaged(describe_tensor(tensor), " is written twice");
      const auto reader = wanted.find(tensor);
      if (reader == wanted.end()) continue;
      any_read = true;
      if (reader->second < count) found.dying[reader->second].push_back(tensor);
      found.last_reader.insert(wanted.extract(reader));
    }
    return any_read;
  };

  found.dying.resize(count);
  read(graph.outputs, count);
  for (size_t i = count; i-- > 0;) {
    const Operator& op = graph.operators[i];
    if (!write(op.outputs) && !has_effects(op)) {
      found.needs[i] = Need::kNever;
      continue;
    }
    read(op.inputs, i);
    for (const size_t called : called_graphs(op)) read(graphs_[called]->captures, i);
  }
  write(graph.inputs);
  for (const auto& [tensor, reader] : wanted) found.captures.push_back(tensor);
  std::ranges::sort(found.captures);
}

}  // namespace weft::model
