// A model in a form that no format owns. A reader or a host's plug-in fills in the structure, and gives the meaning of
// its operators and constants through two callbacks. These are called late, at the real shapes, and perhaps many times.
#pragma once

#include <array>
#include <optional>

#include "model/builder.h"

namespace weft::model {

// Tensors are numbered across all graphs. Each has one source: it is a constant, a graph's input or one operator's
// output. A graph may read the tensors of a graph that calls it.
using TensorIndex = int32_t;
constexpr TensorIndex kNoTensor = -1;  // An operand that is left out.

struct TensorType {
  Encoding encoding;
  weft_shape shape = kUnknownShape;
  uint32_t open_axes = 0;  // As bits: where `shape` is only a hint.
};

struct Tensor {
  std::string name;
  bool constant = false;  // Then Network::constant() gives it.
  // What the file says, if anything. It only lets a survey go on past an operator that fails.
  std::optional<TensorType> declared;
};

// In the lists below, `graphs` are called with `arguments` as their inputs.
enum class Control {
  kNone,       // Network::translate() gives its meaning.
  kCall,       // (arguments...) -> the outputs of graphs[0].
  kComposite,  // As kNone, or as kCall if the rule refuses.
  kBranch,     // (condition, arguments...) -> the outputs of graphs[0] if it holds, else of graphs[1].
  kWhile,      // (arguments...), replaced by the outputs of graphs[1] for as long as graphs[0] gives true.
  // (turn limit?, condition?, carried...) -> (carried..., collected...). graphs[0] maps (WEFT_I64 turn, condition,
  // carried...) to (condition, carried..., parts...), and each part is collected along a new first axis.
  kLoop,
  kOnce,  // () -> (). Calls graphs[0] if it has not been called since the last reset.
};

struct Operator {
  std::string name;   // Of the operation, such as "CONV_2D" or "Conv".
  std::string label;  // Tells it from others in messages and profiles. If empty, its index does.
  std::vector<TensorIndex> inputs, outputs;
  Control control = Control::kNone;
  std::array<size_t, 2> graphs{};
  bool has_effects = false;  // It touches a variable or draws random numbers, so it is neither dropped nor moved.
  std::string refusal;       // Why it can never run, if that is clear without shapes.
};

// Writers come before readers. No graph calls itself, even through others.
struct Graph {
  std::vector<TensorIndex> inputs, outputs;  // kNoTensor stands for an argument or result that carries no data.
  std::vector<Operator> operators;
};

struct Port {
  std::string name;
  std::string type_name;  // The format's.
  bool supported = true;  // If not, `type.encoding` means nothing.
  TensorType type;
  std::vector<std::string> axis_names;  // For the first axes, or for none.
  bool strict = false;                  // An input's rank and its dimensions that are not open must be as declared.
};

// The ports stand for the graph's inputs and outputs, in their order. A result of another encoding is converted.
struct Signature {
  std::string name;
  size_t graph = 0;
  std::vector<Port> inputs, outputs;
};

// A tensor that lasts from run to run, and that all signatures share.
struct Variable {
  std::string name;
  std::optional<TensorType> zeros;  // It starts as real zeros of this type. Otherwise it must be assigned first.
};

struct Metadata {
  std::string name;
  Bytes bytes;
};

// One operator while it is translated.
class Site {
 public:
  virtual Builder& builder() = 0;
  // None if the operator leaves that input out, or has fewer. Constants are defined only when they are asked for.
  virtual Value input(size_t index) = 0;
  // Every output that the operator names must be set. Others are ignored.
  virtual void set_output(size_t index, Value value) = 0;
  virtual Value read_variable(size_t variable) = 0;
  virtual void assign_variable(size_t variable, Value value) = 0;

 protected:
  ~Site() = default;
};

class Network {
 public:
  virtual ~Network() = default;

  // Both throw an Error for what they cannot do, and let NeedsValue pass. A constant should have a key that no other
  // constant of this network has, unless they are equal, and be persistent if its data lasts as long as the network.
  virtual void translate(size_t graph, size_t op, Site& site) const = 0;
  virtual Value constant(TensorIndex tensor, Builder& builder) const = 0;

  std::string format;  // Such as "tflite".
  std::vector<Tensor> tensors;
  std::vector<Graph> graphs;
  std::vector<Signature> signatures;
  std::vector<Variable> variables;
  std::vector<Metadata> metadata;
  // All the bytes that constants come from. Their hash names the cache of weights, and their size bounds how far
  // constants may expand.
  std::vector<Bytes> sources;
};

}  // namespace weft::model
