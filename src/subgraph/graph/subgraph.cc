#include "subgraph/graph/subgraph.h"

#include <algorithm>

#include "base/float_mode.h"
#include "subgraph/graph/infer.h"
#include "subgraph/graph/node_kind.h"

namespace weft {
namespace {

// Far above real models, and it keeps ids and counts within 32 bits.
constexpr size_t kMaxValues = size_t{1} << 24;

bool has_initial_value(weft_role role) { return role != WEFT_INTERNAL && role != WEFT_OUTPUT; }

Result<Value> declare_value(const weft_tensor& tensor) {
  if (!is_valid_type(tensor.type)) return invalid("the type ", int{tensor.type}, " is unknown");
  if (tensor.role < WEFT_INTERNAL || tensor.role > WEFT_STATE) {
    return invalid("the role ", int{tensor.role}, " is unknown");
  }
  if (tensor.pixel_stride != 0) return unsupported("only a stand-alone operator's buffers may have a pixel stride");
  Value value;
  value.type = tensor.type;
  value.constant = tensor.role == WEFT_CONSTANT;
  value.shape = has_initial_value(tensor.role) ? Shape(tensor.shape) : Shape::unknown();
  if (value.constant || value.shape.known()) WEFT_TRY(check_limits(value.shape));
  if (!value.constant) {
    if (tensor.data || tensor.loader.load) return invalid("it has data, but its role is not WEFT_CONSTANT");
    // An internal tensor may turn out to be a moved constant, whose quantisation it then inherits.
    const bool is_narrow = is_sub_byte(tensor.type) && tensor.role != WEFT_INTERNAL;
    if (is_narrow || (is_quantized(tensor.type) && tensor.quantization.scales)) {
      return unsupported("only a constant may have under 8 bits or several scales");
    }
  } else if (tensor.data && tensor.loader.load) {
    return invalid("the constant has both data and a loader");
  } else if (!tensor.data && !tensor.loader.load && value.bytes() != 0) {
    return invalid("the constant has no data");
  } else if (reinterpret_cast<uintptr_t>(tensor.data) % element_size(tensor.type) != 0) {
    return invalid("its data is not aligned for ", tensor.type);
  }
  WEFT_TRY_LET(quantization, make_quantization(tensor.type, value.shape, tensor.quantization));
  if (quantization.scale <= 0 && tensor.role != WEFT_INTERNAL && !value.constant) {
    return invalid("the scale ", quantization.scale, " is not positive, as only a constant's may be");
  }
  value.quantization = std::move(quantization);
  value.data = tensor.data;
  value.loader = tensor.loader;
  value.persistent = tensor.persistent;
  value.mapped = tensor.mapped && tensor.data;
  value.key = value.constant ? tensor.key : 0;
  value.exclusive = tensor.exclusive && (tensor.role == WEFT_INPUT || tensor.role == WEFT_OUTPUT);
  value.hinted = tensor.role == WEFT_INPUT && tensor.open_axes != 0;
  return value;
}

// Grows geometrically, so that a push that follows cannot throw.
template <class T>
void reserve_one_more(std::vector<T>& items) {
  if (items.size() == items.capacity()) items.reserve(2 * items.size() + 8);
}

// Takes back the values that were added during its life, unless told to keep them.
class ValueRollback {
 public:
  explicit ValueRollback(Graph& graph) : graph_(graph), count_(graph.values.size()) {}
  ~ValueRollback() {
    while (graph_.values.size() > count_) graph_.values.pop_back();
  }
  void keep() { count_ = graph_.values.size(); }

 private:
  Graph& graph_;
  size_t count_;
};

}  // namespace

Result<weft_id> Subgraph::define_tensor(const weft_tensor& tensor) {
  const FloatMode float_mode(FloatMode::kDefault);
  const auto id = static_cast<weft_id>(tensors_.size());
  if (id >= kMaxValues) return unsupported("a subgraph holds at most ", kMaxValues, " tensors");
  const std::string label = tensor.name ? text("tensor ", id, " (\"", tensor.name, "\")") : text("tensor ", id);
  Result<Value> value = declare_value(tensor);
  if (!value.ok()) return value.status().about(label);

  const bool external = tensor.role >= WEFT_INPUT;
  if (external) value->external = static_cast<uint32_t>(graph_.externals.size());
  Tensor defined{tensor.role, label, *value};
  External slot{id, tensor.role, label};
  reserve_one_more(tensors_);
  reserve_one_more(graph_.externals);
  if (has_initial_value(tensor.role)) {
    defined.latest = graph_.add_value(*value);
    slot.initial = slot.latest = defined.latest;
  }
  if (external) graph_.externals.push_back(std::move(slot));
  tensors_.push_back(std::move(defined));
  return id;
}

Status Subgraph::check_id(weft_id id) const {
  if (id < tensors_.size()) return {};
  return invalid("there is no tensor ", id, "; the subgraph has ", tensors_.size());
}

Result<ValueId> Subgraph::written_value(weft_id id) const {
  WEFT_TRY(check_id(id));
  if (tensors_[id].latest == kNoValue) return invalid(tensors_[id].label, " is read before any node writes it");
  return tensors_[id].latest;
}

Status Subgraph::attach_operands(Node& node, std::span<const weft_id> inputs, std::span<const weft_id> outputs) {
  if (inputs.size() > kMaxValues || outputs.size() > kMaxValues - std::min(kMaxValues, graph_.values.size())) {
    return unsupported("a subgraph holds at most ", kMaxValues, " operands");
  }
  bool constant = true;
  for (const weft_id id : inputs) {
    node.inputs.push_back(kNoValue);
    if (id == WEFT_NO_ID) continue;
    WEFT_TRY_LET(value, written_value(id));
    node.inputs.back() = value;
    constant &= graph_.values[value].constant;
  }
  for (const weft_id id : outputs) {
    WEFT_TRY(check_id(id));
    const Tensor& tensor = tensors_[id];
    if (tensor.role == WEFT_CONSTANT || tensor.role == WEFT_INPUT) {
      return invalid(tensor.label, " is ", tensor.role == WEFT_INPUT ? "an input" : "a constant",
                     " and cannot be written");
    }
    if (tensor.declared.exclusive && tensor.latest != kNoValue) {
      return invalid(tensor.label, " is exclusive, and written twice");
    }
    node.outputs.push_back(graph_.add_value(tensor.declared));
  }
  std::vector<weft_id> sorted(outputs.begin(), outputs.end());
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    return invalid(tensors_[*twice].label, " is named as two of its outputs");
  }
  constant &= !graph_.writes_external(node) && node.params.op != WEFT_OP_CUSTOM;
  for (const ValueId id : node.outputs) graph_.values[id].constant = constant;
  return {};
}

Status Subgraph::define_node(const weft_node& params, std::span<const weft_id> inputs,
                             std::span<const weft_id> outputs) {
  const FloatMode float_mode(FloatMode::kDefault);
  Node node{.kind = kind_of(params.op),
            .name = params.name ? params.name : "",
            .index = graph_.nodes.size(),
            .epoch = epoch_,
            .params = params};
  node.params.name = nullptr;
  if (!node.kind) return invalid("the operation ", int{params.op}, " is unknown").about(node.label());

  ValueRollback rollback(graph_);
  if (const Status status = attach_operands(node, inputs, outputs); !status.ok()) return status.about(node.label());
  WEFT_TRY(check_node(graph_, node));
  WEFT_TRY_LET(fits, infer_on_hints(graph_, node));
  reserve_one_more(graph_.nodes);

  rollback.keep();
  graph_.hints_fit &= fits;
  for (size_t i = 0; i < outputs.size(); ++i) {
    Tensor& tensor = tensors_[outputs[i]];
    tensor.latest = node.outputs[i];
    if (tensor.declared.is_external()) graph_.externals[tensor.declared.external].latest = tensor.latest;
  }
  epoch_ += graph_.writes_overlapping(node);
  graph_.nodes.push_back(std::move(node));
  return {};
}

Result<Shape> Subgraph::shape_of(weft_id id) const {
  WEFT_TRY(check_id(id));
  return tensors_[id].latest == kNoValue ? Shape::unknown() : graph_.values[tensors_[id].latest].shape;
}

Status Subgraph::pin_shape(weft_id id, uint32_t axes) {
  WEFT_TRY_LET(latest, written_value(id));
  const Value& value = graph_.values[latest];
  if (!value.shape.known()) return invalid_state(tensors_[id].label, " has no shape yet");
  if (!value.constant) graph_.pins.push_back({latest, tensors_[id].label, value.shape, axes});
  return {};
}

Result<const Value*> Subgraph::pin_values(weft_id id) {
  WEFT_TRY_LET(latest, written_value(id));
  const Value& value = graph_.values[latest];
  if (value.data && !value.constant) {
    const auto* bytes = static_cast<const std::byte*>(value.data);
    graph_.pins.push_back({latest, tensors_[id].label, value.shape, kAllAxes, {bytes, bytes + value.bytes()}});
  }
  return &value;
}

}  // namespace weft
