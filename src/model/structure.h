// What follows from a network's wiring alone: which operators matter, which work on constants, and how long each tensor
// lives. Working it out also checks the wiring, so the later stages can trust every index.
#pragma once

#include <unordered_map>

#include "model/network.h"

namespace weft::model {

// How deeply graphs may call each other, and how many operators one may have with every call counted in full.
constexpr size_t kMaxGraphDepth = 64;
constexpr size_t kMaxExpandedOperators = size_t{1} << 22;

struct Place {
  size_t graph, op;
  auto operator<=>(const Place&) const = default;
};

struct GraphStructure {
  enum class Need : uint8_t {
    kNever,     // Nothing uses its results.
    kConstant,  // It works on constants alone, so each segment that reads a result translates it anew.
    kInOrder,
  };
  std::vector<Need> needs;                      // For each operator.
  std::vector<std::vector<TensorIndex>> dying;  // For each operator: the graph's own tensors that it reads last.
  // For each of the graph's own tensors that is read: its last reader, or the operator count for an output.
  std::unordered_map<TensorIndex, size_t> last_reader;
  std::vector<TensorIndex> captures;  // What it reads of the graphs that call it.
  bool has_effects = false;
  size_t depth = 1, expanded_operators = 0;

  bool is_read_from(TensorIndex tensor, size_t op) const;
};

// The graphs that an operator calls.
std::span<const size_t> called_graphs(const Operator& op);
// Those of its inputs that become their inputs.
std::span<const TensorIndex> arguments_of(const Operator& op);

class Structure {
 public:
  explicit Structure(const Network& network);

  const Network& network() const { return network_; }

  // Each graph is examined when it is first asked for, together with those that it calls.
  const GraphStructure& of(size_t graph) {
    return graph < graphs_.size() && graphs_[graph] ? *graphs_[graph] : examine(graph, 1);
  }
  const GraphStructure& of(const Signature& signature);

  // The operator that computes a tensor from constants alone, if there is one.
  const std::optional<Place>& constant_source(TensorIndex tensor) const { return constant_sources_[tensor]; }
  bool is_constant(TensorIndex tensor) const { return network_.tensors[tensor].constant || constant_sources_[tensor]; }

  // Such as `operator 3 (Conv "stem")`.
  std::string describe(Place place) const;
  std::string describe_tensor(TensorIndex tensor) const;

 private:
  const GraphStructure& examine(size_t graph, size_t depth);
  void check_indices(std::span<const TensorIndex> tensors) const;
  void check_call(Place place) const;
  bool note_constants(Place place);  // Returns whether the operator works on constants alone.
  void find_lifetimes(size_t graph, GraphStructure& found) const;
  bool has_effects(const Operator& op) const;

  const Network& network_;
  std::vector<std::unique_ptr<const GraphStructure>> graphs_;
  std::vector<std::optional<Place>> constant_sources_;
};

}  // namespace weft::model
