// The graph that every stage works on: values that are written once, and nodes in the order that they take effect.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/memory.h"
#include "base/stable_vector.h"
#include "base/tensor.h"
#include "operators/operator.h"
#include "weights/packed.h"

namespace weft {

using ValueId = uint32_t;
constexpr ValueId kNoValue = UINT32_MAX;
constexpr uint32_t kNotExternal = UINT32_MAX;

// A tensor as one node wrote it. A tensor that is written twice is two values.
struct Value : TensorInfo {
  uint32_t external = kNotExternal;  // Its index in Graph::externals.
  bool constant = false;             // Given as one, or computed from constants alone.
  const void* data = nullptr;        // The contents, where they are known before invoke and were not packed away.
  Buffer storage;                    // Holds `data`, unless that is still the caller's.

  // Set on a view: it lies `offset` bytes into its home. If its owner is a view too, that one's offset is 0.
  ValueId owner = kNoValue;
  size_t offset = 0;

  weft_loader loader{};     // Gives a constant its `data` at create. Until then `check` and `infer` see none.
  bool persistent = false;  // The caller's `data` outlives the runtimes.
  bool mapped = false;      // It lies in a read-only mapping of a file.
  bool hinted = false;      // Its shape at define follows from an open dimension, so it is only a hint.
  bool exclusive = false;   // As in weft_tensor.
  uint64_t key = 0;         // The caller's name for a constant, if it gave one.

  bool is_external() const { return external != kNotExternal; }
  bool may_overlap() const { return is_external() && !exclusive; }
};

struct Fusion;
struct NodeKind;

// What every pass over the graph reads comes first, and ends with `params.op`, to touch few cache lines.
struct Node {
  const NodeKind* kind = nullptr;
  std::vector<ValueId> inputs, outputs;  // An input that is left out is kNoValue.
  std::string name;
  size_t index = 0;  // In the order of definition.
  // How many earlier nodes write an external tensor that may overlap another. A read of such a tensor must stay within
  // its epoch.
  size_t epoch = 0;

  std::shared_ptr<const Fusion> fusion;  // What rewrites merged into it, if anything.
  std::shared_ptr<const PackedWeights> packed;
  unsigned packed_inputs = 0;  // As bits: the inputs that `packed` replaces.
  bool removed = false;
  // Only its outputs' shapes are still needed, by a shape node or a pin. It is inferred, but neither packed nor
  // lowered, and reads no constant of more than WEFT_MAX_KNOWN_ELEMENTS.
  bool shape_only = false;

  weft_node params;  // Without its name.

  bool is_packed(size_t input) const { return input < 32 && (packed_inputs >> input & 1); }
  // For messages: node 3 (add "sum").
  std::string label() const;
};

// Nodes in the order that they take effect. Plans share those that they do not change, since a node is large.
using SharedNode = std::shared_ptr<const Node>;
using Schedule = std::vector<SharedNode>;

Schedule share_nodes(std::vector<Node> nodes);
std::vector<Node> copy_nodes(const Schedule& nodes);

// A tensor whose buffer comes from outside the workspace.
struct External {
  weft_id id;
  weft_role role;
  std::string label;
  ValueId initial = kNoValue;  // What the caller puts there, if it is an input.
  ValueId latest = kNoValue;   // What invoke leaves there.
};

// Something that the nodes were built for, and that every reshape must therefore leave as it is.
struct Pin {
  ValueId value;
  std::string label;
  Shape shape;
  uint32_t axes = 0;                // As bits. The rank always counts.
  std::vector<std::byte> contents;  // Empty if only the shape counts.
};

struct Graph {
  StableVector<Value> values;
  std::vector<Node> nodes;
  std::vector<External> externals;  // By rising id.
  std::vector<Pin> pins;
  bool hints_fit = true;  // False if some node cannot run on the hints for open dimensions.

  ValueId add_value(Value value);
  // The value whose memory holds this one.
  ValueId home(ValueId id) const {
    while (values[id].owner != kNoValue) id = values[id].owner;
    return id;
  }
  bool reads_overlapping(const Node& node) const;
  bool writes_overlapping(const Node& node) const;
  bool writes_external(const Node& node) const;
  void drop_removed_nodes();
};

// A node together with its values, as its kind sees it.
class NodeView {
 public:
  NodeView(const Graph& graph, const Node& node) : params(node.params), node(node), graph_(graph) {}

  size_t input_count() const { return node.inputs.size(); }
  size_t output_count() const { return node.outputs.size(); }
  ValueId input_id(size_t i) const { return i < input_count() ? node.inputs[i] : kNoValue; }
  ValueId output_id(size_t i = 0) const { return node.outputs[i]; }
  bool has_input(size_t i) const { return input_id(i) != kNoValue; }
  const Value& input(size_t i) const { return graph_.values[node.inputs[i]]; }
  const Value& output(size_t i = 0) const { return graph_.values[node.outputs[i]]; }
  Bounds bounds() const { return Bounds::of(params.bounds); }
  bool is_all_f32() const;

  // The elements of an input that must be known before invoke; `what` names it in the failure.
  Result<std::vector<int64_t>> known_integers(size_t i, const char* what) const;
  // Input `i` as a list, if the node has that input; otherwise `field`.
  Result<weft_list> known_list(size_t i, const char* what, const weft_list& field) const;

  const weft_node& params;
  const Node& node;

 private:
  const Graph& graph_;
};

}  // namespace weft
