#include "tflite/mapping/links.h"

namespace weft::tflite {
namespace {

constexpr int kMaxCallDepth = 32;
constexpr size_t kSeveralVariables = SIZE_MAX;

class CallChecker {
 public:
  explicit CallChecker(const Description& description)
      : graphs_(description.graphs), heights_(graphs_.size(), kUnseen) {}

  // The longest chain of calls that starts in a graph.
  int height(size_t graph, int depth) {
    if (heights_[graph] == kOnStack) damaged("subgraph ", graph, " calls itself");
    if (depth + std::max(heights_[graph], 0) > kMaxCallDepth) refuse("calls nest over ", kMaxCallDepth, " deep");
    if (heights_[graph] != kUnseen) return heights_[graph];
    heights_[graph] = kOnStack;
    int longest = 0;
    for (const Operator& op : graphs_[graph].operators) {
      for (const int32_t callee : op.options.graphs) {
        if (static_cast<size_t>(callee) >= graphs_.size()) {
          damaged("it calls subgraph ", callee, " but has ", graphs_.size());
        }
        longest = std::max(longest, 1 + height(callee, depth + 1));
      }
    }
    return heights_[graph] = longest;
  }

 private:
  static constexpr int kUnseen = -1, kOnStack = -2;

  const std::vector<Graph>& graphs_;
  std::vector<int> heights_;
};

using Handle = std::pair<size_t, int>;
using Flows = std::multimap<Handle, Handle>;

// Adds the ways in which a call passes handles on: into the graphs that it calls, and back out.
void add_flows(const Description& description, size_t graph, const Operator& op, Flows& flows) {
  const auto connect = [&](size_t from, std::span<const int> sources, size_t to, std::span<const int> targets) {
    for (size_t i = 0; i < std::min(sources.size(), targets.size()); ++i) {
      if (sources[i] == kAbsent || description.graphs[from].tensors[sources[i]].type != Type::RESOURCE) continue;
      flows.emplace(Handle{from, sources[i]}, Handle{to, targets[i]});
    }
  };
  std::span<const int> arguments = op.inputs;
  const bool chooses = op.code == Builtin::IF || op.code == Builtin::STABLEHLO_CASE;
  if (chooses && !arguments.empty()) arguments = arguments.subspan(1);
  for (const int32_t callee : op.options.graphs) {
    const Graph& called = description.graphs[callee];
    connect(graph, arguments, callee, called.inputs);
    connect(callee, called.outputs, graph, op.outputs);
  }
  if (op.code != Builtin::WHILE) return;
  connect(graph, arguments, graph, op.outputs);
  for (const int32_t callee : op.options.graphs) connect(graph, op.outputs, callee, description.graphs[callee].inputs);
}

}  // namespace

Links::Links(const Description& description) {
  CallChecker calls(description);
  for (size_t graph = 0; graph < description.graphs.size(); ++graph) {
    calls.height(graph, 0);
    find_state(description.graphs[graph], graph);
  }
  follow_handles(description);
}

std::optional<size_t> Links::variable_of(size_t graph, int tensor) const {
  const auto found = variable_of_.find({graph, tensor});
  if (found == variable_of_.end() || found->second == kSeveralVariables) return std::nullopt;
  return found->second;
}

void Links::find_state(const Graph& graph, size_t index) {
  for (int i = 0; i < std::ssize(graph.tensors); ++i) {
    const Tensor& tensor = graph.tensors[i];
    if (!tensor.variable) continue;
    const std::optional<Encoding> encoding = encoding_of(tensor);
    if (!encoding) continue;
    variable_of_[{index, i}] = variables_.size();
    variables_.push_back({tensor.name, model::TensorType{*encoding, declared_shape(tensor)}});
  }
}

// A handle changes at most twice, to one variable and then to several, so the time is linear.
void Links::follow_handles(const Description& description) {
  std::map<std::pair<std::string, std::string>, size_t> by_name;
  std::vector<std::pair<Handle, size_t>> arrivals;
  Flows flows;
  for (size_t graph = 0; graph < description.graphs.size(); ++graph) {
    for (const Operator& op : description.graphs[graph].operators) {
      add_flows(description, graph, op, flows);
      if (op.code != Builtin::VAR_HANDLE || op.outputs.size() != 1) continue;
      const Options& options = op.options;
      const auto [entry, is_new] = by_name.try_emplace({options.container, options.variable_name}, variables_.size());
      if (is_new) variables_.push_back({options.variable_name});
      arrivals.emplace_back(Handle{graph, op.outputs[0]}, entry->second);
    }
  }
  while (!arrivals.empty()) {
    const auto [handle, variable] = arrivals.back();
    arrivals.pop_back();
    const auto [entry, is_new] = variable_of_.try_emplace(handle, variable);
    if (!is_new && (entry->second == variable || entry->second == kSeveralVariables)) continue;
    if (!is_new) entry->second = kSeveralVariables;
    const auto [first, last] = flows.equal_range(handle);
    for (auto flow = first; flow != last; ++flow) arrivals.emplace_back(flow->second, entry->second);
  }
}

}  // namespace weft::tflite
