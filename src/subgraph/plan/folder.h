// Loads and computes constants when their bytes are first needed, and frees them after their last reader. A constant
// whose packed form is in the store is thus never touched, and the others pass through memory one at a time.
#pragma once

#include <span>

#include "subgraph/graph/node_kind.h"

namespace weft {

// Thrown where a loader or a folded node fails, through the kind that was packing.
struct SupplyFailure {
  Status status;
};

class Folder {
 public:
  // `folds` are the nodes that compute constants, in order. `readers` are all the others that may ask for one.
  Folder(Graph& graph, std::span<const Node> folds, std::span<const Node* const> readers, const Target& target);

  // The fold that computes a value, if there is one.
  const Node* producer(ValueId id) const;
  // Whether the value has data, or can be given some.
  bool can_supply(ValueId id) const;
  // Gives an input of the node its data, if it is such a value.
  void supply(const Node& reader, size_t input);
  // Says that these bytes were just read for the last time in a while.
  void done_reading(ValueId id) const;

  // The value keeps whatever data it has.
  void keep(ValueId id) { uses_[id].is_temporary = false; }
  // The reader will ask for nothing more. `inputs` are those that it had at the start.
  void finish(std::span<const ValueId> inputs);

 private:
  static constexpr uint32_t kNoFold = UINT32_MAX;
  struct Use {
    size_t readers_left = 0;
    uint32_t fold = kNoFold;
    bool is_temporary = false;  // Its data was supplied here, and goes with its last reader.
  };

  void load(const Node& reader, size_t input);
  std::vector<uint32_t> claim_folds_for(ValueId id);
  void evaluate(const Node& fold);
  bool has_readers(const Node& fold) const;
  void release(ValueId id);

  Graph& graph_;
  std::span<const Node> folds_;
  Target target_;
  std::vector<Use> uses_;
  std::vector<bool> pending_;  // By fold: it still counts as a reader of its inputs, and nobody is computing it.
};

}  // namespace weft
