// The one graph builder of all front ends. A rule gets Values, makes new ones with nodes.h and the recipes, and may
// look at any shape or content. Looking pins: when what was seen changes, the rule runs again. So a rule that can hand
// a size on without looking, with shape_of() and known(), keeps a new length a cheap reshape.
//
// The builder keeps a record of what it was told, and a draft subgraph that infers shapes as it goes. finish() writes
// the real subgraph from the record, once it is clear which tensors are outputs.
#pragma once

#include <functional>
#include <string>
#include <utility>

#include "model/allowance.h"

namespace weft::model {

class Builder;

// Thrown when a rule looks at contents that only a run can tell. Whoever runs the model catches it, computes everything
// before that operator, and translates it again with its inputs at hand. To others it is a refusal.
struct NeedsValue : Error {
  NeedsValue() : Error(WEFT_UNSUPPORTED, "it needs a value that is only known when the model runs") {}
};

// A tensor of a Builder, or none for an operand that is left out. Asking anything of none is a failure, not a crash.
class Value {
 public:
  Value() = default;
  Value(Builder& builder, weft_id id) : builder_(&builder), id_(id) {}

  explicit operator bool() const { return builder_ != nullptr; }
  bool is(Value other) const { return id_ == other.id_; }
  weft_id id() const { return id_; }
  Builder& builder() const;

  // These are the same for every shape, and pin nothing.
  Encoding encoding() const;
  weft_type type() const { return encoding().type; }
  size_t rank() const;
  size_t axis(int64_t axis) const { return resolve_axis(axis, rank()); }
  bool is_constant() const;  // It follows from constants alone.
  bool is_known() const;     // It is small and follows from constants and shapes, so a node takes it as "known".

  // These pin what they return.
  int64_t size(int64_t axis) const;
  weft_shape shape() const;
  Integers dims() const { return to_integers(shape()); }
  size_t elements() const { return element_count(shape()); }

  // Pins nothing. Only for a choice that is right for every shape, or that a node refuses where it is wrong.
  weft_shape peek_shape() const;
  Integers peek_integers() const;  // Of a value that is_known().

  // The contents, pinned. They may throw NeedsValue, but never for a constant. The bytes are aligned and last as long
  // as the builder.
  Bytes bytes() const;
  Integers integers() const;         // Of any integer or bool type. A quantised tensor gives its codes.
  std::vector<float> reals() const;  // Of any type.
  int64_t integer() const;           // These two want one element.
  float real() const;

 private:
  Builder* builder_ = nullptr;
  weft_id id_ = WEFT_NO_ID;
};

using Values = std::vector<Value>;

// A node that plain code computes: for operators too rare to deserve a kind. Both functions may throw an Error, and
// must not refer to the builder or its Values.
struct HostFunction {
  std::function<void(std::span<const weft_shape> inputs, std::span<weft_shape> outputs)> infer;
  std::function<void(const weft_custom_call& call)> run;
};

class Builder {
 public:
  explicit Builder(const Allowance& allowance = {});
  ~Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  // ---- For rules

  // The role is set here. Data and scales must outlive the builder, or come from allocate(). Data that is not aligned
  // is copied, if it is large only while it is packed.
  Value constant(weft_tensor tensor);
  // Copies the elements.
  template <class T>
  Value constant(const Encoding& encoding, const weft_shape& shape, const std::vector<T>& elements) {
    return copy_constant(encoding, shape, elements.data(), elements.size() * sizeof(T));
  }
  // A vector of WEFT_I64, or saturated to WEFT_I32.
  Value integers(const Integers& values, weft_type type = WEFT_I64);
  // A scalar with the nearest real value.
  Value scalar(double value, const Encoding& encoding = WEFT_F32);

  // Zeroed and aligned for any type, for as long as the builder lives. It counts against the allowance.
  uint8_t* allocate(size_t bytes);
  // Files pack codes of under 8 bits without regard to rows, and Weft starts each row on a byte. This copies them if
  // that makes a difference.
  const void* rows_on_bytes(const void* packed, weft_type type, const weft_shape& shape);

  // Defines a node. Without an encoding the result has its first input's, except that a comparison gives WEFT_BOOL and
  // arithmetic on 16-bit floats gives WEFT_F32.
  Value node(const weft_node& node, const Values& inputs);
  Value node(const weft_node& node, const Values& inputs, const Encoding& result);
  Values nodes(const weft_node& node, const Values& inputs, const std::vector<Encoding>& results);
  Values host(HostFunction function, const Values& inputs, const std::vector<Encoding>& results);

  // The same integers, fit for an input that weft.h calls "known". This pins nothing where they follow from shapes or
  // from small inputs of the segment. It may throw NeedsValue.
  Value known(Value integers);

  // The same codes under another encoding of the same width, such as WEFT_U8 as WEFT_QU8 with a scale. It costs nothing
  // for a constant, or where it undoes an earlier call.
  Value reinterpret(Value x, const Encoding& encoding);

  // A stored constant's description, with its key. It may have a loader in place of data. Null for anything else. Valid
  // until the next tensor is made.
  const weft_tensor* stored(Value x) const;

  // The node that made a value, for the few rules that span operators. Null for a constant or an input. Valid until the
  // next node is made.
  struct Step {
    weft_node node;
    std::string name;
    Values inputs, outputs;
  };
  const Step* producer(Value x) const;

  // ---- For whoever drives the rules

  // `data`, if not null, is what the input holds in the run at hand; see known() and allow_looking(). With open axes
  // the shape is only a hint. The rank is pinned.
  Value input(const Encoding& encoding, const weft_shape& shape, const void* data = nullptr, uint32_t open_axes = 0,
              const std::string& name = {});

  // For a front end whose caller orders writes to memory itself. A place keeps the role that it is given and pins
  // nothing, and write() defines a node into places, however often they have been written. Rules do not see them.
  Value place(const weft_tensor& tensor, const std::string& name);
  void write(const weft_node& node, const Values& inputs, const Values& places);

  // Names the nodes that follow, in messages and profiles.
  void set_label(std::string label) { label_ = std::move(label); }
  std::string exchange_label(std::string label) { return std::exchange(label_, std::move(label)); }

  // Read-only mappings of files. The pages of a constant in one of them leave the process once it is packed.
  void set_mapped(std::span<const Bytes> mappings) { mappings_ = mappings; }

  // Lets rules look at whatever follows from the inputs' `data`. The subgraph is then good only for that data.
  void allow_looking() { may_look_ = true; }

  // Whether known() has failed only because an input came without its `data`.
  bool lacked_data() const { return lacked_data_; }

  // rewind() takes back the nodes, pins and uses of data since the mark, as after a rule that failed. Constants and
  // inputs stay valid.
  struct Mark {
    size_t steps, pins, carriers, looked_at, hosts;
  };
  Mark mark() const { return {steps_.size(), pins_.size(), carriers_.size(), looked_at_.size(), hosts_.size()}; }
  void rewind(const Mark& mark);

  // An empty input whose shape, carrier_shape(), brings one element of a real input to the nodes that need it "known".
  struct Carrier {
    weft_id id, source;
    size_t element;
  };
  static bool can_carry(int64_t value);
  static weft_shape carrier_shape(int64_t value);

  struct Finished {
    SubgraphHandle subgraph;       // Values keep their ids in it. Its constants need the builder.
    std::vector<weft_id> outputs;  // All different, even for one value that is named twice.
    std::vector<Carrier> carriers;
    std::vector<weft_id> looked_at;                    // The inputs whose data it was built for.
    std::vector<std::shared_ptr<HostFunction>> hosts;  // Must outlive its runtimes.
    // For each output: the input that it is an update of and may share a buffer with, or WEFT_NO_ID.
    std::vector<weft_id> updated;
  };
  // Frees the draft, which for a large model is tens of megabytes. After this, nothing may be defined or looked at.
  void close() { draft_.reset(); }
  // kApart promises that an output's buffer overlaps no other, except that of the input which it is an update of.
  enum class Buffers { kMayOverlap, kApart };
  // `replaced`, if given, has for each output the input that it will stand for in the next run, or none.
  Finished finish(const Values& outputs, Buffers buffers = Buffers::kMayOverlap, const Values& replaced = {}) const;

 private:
  friend class Value;
  static constexpr size_t kNoStep = SIZE_MAX;

  struct Entry {
    weft_tensor tensor;  // Its shape is the present one, also for a result.
    std::string name;
    const void* contents = nullptr;  // An input's data, or what a rule has seen of a result.
    size_t step = kNoStep;
    bool constant = false, known = false, is_place = false;
    Value known_twin;
  };
  struct Pin {
    weft_id id;
    uint32_t axes;
    bool contents;
  };

  Value define(const weft_tensor& tensor, const std::string& name = {});
  Value copy_constant(const Encoding& encoding, const weft_shape& shape, const void* data, size_t bytes);
  void pin(Value x, uint32_t axes);
  void pin_open_rank(const Step& step);
  bool is_small(Value x) const;
  void charge_folding(const Step& step);
  static SubgraphHandle make_subgraph();
  static weft_id define_tensor(weft_subgraph* subgraph, weft_tensor tensor, const std::string& name);
  static void define_step(weft_subgraph* subgraph, const Step& step);

  // In finish.cc.
  std::vector<weft_id> updated_inputs(const Values& outputs, const std::vector<weft_id>& ids,
                                      const Values& replaced) const;
  void define_pins(weft_subgraph* subgraph) const;

  // In contents.cc.
  struct Ancestry {
    std::vector<size_t> steps;  // In order.
    Values leaves;              // Known values, stored constants and inputs.
  };
  Ancestry ancestry(Value x, bool stop_at_twins) const;
  const void* contents(Value x);
  const void* evaluate(Value x);
  Value carry(Value input);
  bool can_carry(const Ancestry& ancestry);

  SubgraphHandle draft_;
  std::vector<Entry> entries_;  // By id.
  std::vector<Step> steps_;
  std::vector<Pin> pins_;
  std::vector<Carrier> carriers_;
  std::vector<weft_id> looked_at_;
  std::vector<weft_id> remembered_;  // Those with a twin, or with contents that a rule has seen.
  std::vector<std::shared_ptr<HostFunction>> hosts_;
  std::vector<std::vector<uint64_t>> owned_;
  std::span<const Bytes> mappings_;
  Allowance allowance_;
  std::string label_;
  bool may_look_ = false, lacked_data_ = false;
};

// Element `index` of an array of WEFT_I32 or WEFT_I64.
inline int64_t index_at(weft_type type, const void* data, size_t index) {
  return type == WEFT_I64 ? static_cast<const int64_t*>(data)[index] : static_cast<const int32_t*>(data)[index];
}

}  // namespace weft::model
