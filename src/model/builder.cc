// Recording tensors, nodes and pins. What reads contents is in contents.cc, and what writes the subgraph in finish.cc.
#include "model/builder.h"

#include <climits>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/system/system.h"
#include "model/keys.h"

namespace weft::model {
namespace {

constexpr uint32_t kEveryAxis = (1U << WEFT_MAX_RANK) - 1;

std::vector<weft_id> ids_of(const Values& values) {
  std::vector<weft_id> ids(values.size());
  std::ranges::transform(values, ids.begin(), &Value::id);
  return ids;
}

constexpr weft_op kComparisons[] = {WEFT_OP_EQUAL,      WEFT_OP_NOT_EQUAL, WEFT_OP_LESS,
                                    WEFT_OP_LESS_EQUAL, WEFT_OP_GREATER,   WEFT_OP_GREATER_EQUAL};
// Products and host functions wait for a run, however small.
constexpr weft_op kNeverComputedAtDefine[] = {
    WEFT_OP_CONVOLUTION_2D,  WEFT_OP_DEPTHWISE_CONVOLUTION_2D, WEFT_OP_TRANSPOSED_CONVOLUTION_2D,
    WEFT_OP_FULLY_CONNECTED, WEFT_OP_MATRIX_MULTIPLY,          WEFT_OP_CUSTOM};

bool compares(weft_op op) { return std::ranges::count(kComparisons, op) != 0; }
bool is_computed_at_define(weft_op op) { return std::ranges::count(kNeverComputedAtDefine, op) == 0; }

Encoding usual_result(weft_op op, const Values& inputs) {
  if (compares(op)) return WEFT_BOOL;
  const size_t leading = op == WEFT_OP_SELECT ? 1 : 0;
  if (inputs.size() <= leading) invalid("input ", leading, " is missing");
  const Encoding first = inputs[leading].encoding();
  if (!is_half(first.type)) return first;
  const auto is_wide = [](Value x) { return x && x.type() == WEFT_F32; };
  return moves_data(op) && std::ranges::none_of(inputs, is_wide) ? first : WEFT_F32;
}

weft_status infer_on_host(void* context, size_t input_count, const weft_shape* inputs, size_t output_count,
                          weft_shape* outputs) {
  const auto& function = *static_cast<const HostFunction*>(context);
  return entry_point(nullptr, [&] { function.infer({inputs, input_count}, {outputs, output_count}); });
}

weft_status run_on_host(void* context, const weft_custom_call* call) {
  return entry_point(nullptr, [&] { static_cast<const HostFunction*>(context)->run(*call); });
}

weft_status load_unaligned(void* source, void* destination, size_t bytes) {
  std::memcpy(destination, source, bytes);
  return WEFT_OK;
}

weft_status load_mapped(void* source, void* destination, size_t bytes) {
  load_unaligned(source, destination, bytes);
  os::drop_mapped_pages(source, bytes);
  return WEFT_OK;
}

template <class T>
T nearest(double value) {
  constexpr T kLeast = std::numeric_limits<T>::min(), kMost = std::numeric_limits<T>::max();
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(kLeast)) return kLeast;
  return value >= static_cast<double>(kMost) ? kMost : static_cast<T>(std::nearbyint(value));
}

}  // namespace

Builder& Value::builder() const {
  if (!builder_) invalid("an input that it needs is left out");
  return *builder_;
}

Encoding Value::encoding() const {
  const weft_tensor& tensor = builder().entries_[id_].tensor;
  return {tensor.type, tensor.quantization};
}

bool Value::is_constant() const { return builder().entries_[id_].constant; }
bool Value::is_known() const { return builder().entries_[id_].known; }
size_t Value::rank() const { return peek_shape().rank; }

weft_shape Value::peek_shape() const {
  const weft_shape& shape = builder().entries_[id_].tensor.shape;
  if (shape.rank == WEFT_UNKNOWN_RANK) invalid("it needs a shape that the hints for open dimensions do not give");
  return shape;
}

int64_t Value::size(int64_t axis) const {
  const size_t index = this->axis(axis);
  builder_->pin(*this, 1U << index);
  return static_cast<int64_t>(peek_shape().dims[index]);
}

weft_shape Value::shape() const {
  const weft_shape shape = peek_shape();
  if (shape.rank != 0) builder_->pin(*this, kEveryAxis);
  return shape;
}

SubgraphHandle Builder::make_subgraph() {
  weft_subgraph* subgraph = nullptr;
  require(weft_create_subgraph(&subgraph));
  return SubgraphHandle(subgraph);
}

weft_id Builder::define_tensor(weft_subgraph* subgraph, weft_tensor tensor, const std::string& name) {
  tensor.name = name.empty() ? nullptr : name.c_str();
  weft_id id = WEFT_NO_ID;
  require(weft_define_tensor(subgraph, &tensor, &id));
  return id;
}

void Builder::define_step(weft_subgraph* subgraph, const Step& step) {
  weft_node node = step.node;
  node.name = step.name.empty() ? nullptr : step.name.c_str();
  const std::vector<weft_id> inputs = ids_of(step.inputs), outputs = ids_of(step.outputs);
  require(weft_define_node(subgraph, &node, inputs.size(), inputs.data(), outputs.size(), outputs.data()));
}

Builder::Builder(const Allowance& allowance) : draft_(make_subgraph()), allowance_(allowance) {}
Builder::~Builder() = default;

uint8_t* Builder::allocate(size_t bytes) {
  allowance_.take_bytes(bytes);
  return reinterpret_cast<uint8_t*>(owned_.emplace_back(bytes / sizeof(uint64_t) + 1).data());
}

const void* Builder::rows_on_bytes(const void* packed, weft_type type, const weft_shape& shape) {
  const size_t bits = byte_size(type, {1, {CHAR_BIT}});
  const size_t row = shape.rank == 0 ? 1 : shape.dims[shape.rank - 1];
  const size_t count = element_count(shape);
  if (row * bits % CHAR_BIT == 0 || row == count) return packed;
  const size_t per_byte = CHAR_BIT / bits;
  const size_t padding = per_byte - row % per_byte;
  uint8_t* padded = allocate(byte_size(type, shape));
  for (size_t from = 0; from < count; ++from) {
    const size_t to = from + from / row * padding;
    const unsigned byte = static_cast<const uint8_t*>(packed)[from / per_byte];
    const unsigned code = byte >> (from % per_byte * bits) & ((1U << bits) - 1);
    padded[to / per_byte] |= code << (to % per_byte * bits);
  }
  return padded;
}

Value Builder::define(const weft_tensor& tensor, const std::string& name) {
  const weft_id id = define_tensor(draft_.get(), tensor, name);
  entries_.push_back({.tensor = tensor, .name = name});
  return {*this, id};
}

bool Builder::is_small(Value x) const {
  const weft_shape& shape = entries_[x.id()].tensor.shape;
  return shape.rank != WEFT_UNKNOWN_RANK && element_count(shape) <= WEFT_MAX_KNOWN_ELEMENTS;
}

Value Builder::constant(weft_tensor tensor) {
  tensor.role = WEFT_CONSTANT;
  const size_t bytes = byte_size(tensor.type, tensor.shape);
  const bool aligned = reinterpret_cast<uintptr_t>(tensor.data) % byte_size(tensor.type, {}) == 0;
  const auto holds_it = [&](Bytes mapping) {
    return reinterpret_cast<uintptr_t>(tensor.data) - reinterpret_cast<uintptr_t>(mapping.data()) < mapping.size();
  };
  const bool mapped = tensor.mapped || std::ranges::any_of(mappings_, holds_it);
  tensor.mapped = mapped && aligned && bytes != 0;
  if (bytes == 0) {
    tensor.data = allocate(0);  // The core takes a null pointer for contents that are not known.
    tensor.loader = {};
    tensor.persistent = false;
  } else if (!aligned && element_count(tensor.shape) > WEFT_MAX_KNOWN_ELEMENTS) {
    tensor.loader = {mapped ? load_mapped : load_unaligned, const_cast<void*>(std::exchange(tensor.data, nullptr))};
  } else if (!aligned) {
    tensor.data = std::memcpy(allocate(bytes), tensor.data, bytes);
    tensor.persistent = false;
  }
  const Value x = define(tensor, tensor.name ? tensor.name : "");
  entries_[x.id()].constant = true;
  entries_[x.id()].known = tensor.data && is_small(x);
  return x;
}

Value Builder::copy_constant(const Encoding& encoding, const weft_shape& shape, const void* data, size_t bytes) {
  if (bytes != byte_size(encoding.type, shape)) invalid(bytes, " bytes do not make a constant of shape ", shape);
  uint8_t* copy = allocate(bytes);
  if (bytes != 0) std::memcpy(copy, data, bytes);
  return constant({.type = encoding.type, .shape = shape, .data = copy, .quantization = encoding.quantization});
}

Value Builder::integers(const Integers& values, weft_type type) {
  const weft_shape shape{1, {values.size()}};
  if (type == WEFT_I64) return constant(type, shape, values);
  std::vector<int32_t> narrow;
  narrow.reserve(values.size());
  for (const int64_t value : values) {
    narrow.push_back(static_cast<int32_t>(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX)));
  }
  return constant(WEFT_I32, shape, narrow);
}

Value Builder::scalar(double value, const Encoding& encoding) {
  const auto make = [&](auto element) { return copy_constant(encoding, {}, &element, sizeof element); };
  switch (encoding.type) {
    case WEFT_F32: return make(static_cast<float>(value));
    case WEFT_I32: return make(nearest<int32_t>(value));
    case WEFT_I64: return make(nearest<int64_t>(value));
    case WEFT_I8: return make(nearest<int8_t>(value));
    case WEFT_U8: return make(nearest<uint8_t>(value));
    case WEFT_BOOL: return make(static_cast<uint8_t>(value != 0));
    default: return node({.op = WEFT_OP_CONVERT}, {scalar(value)}, encoding);
  }
}

Value Builder::input(const Encoding& encoding, const weft_shape& shape, const void* data, uint32_t open_axes,
                     const std::string& name) {
  const Value x = define({.type = encoding.type,
                          .shape = shape,
                          .role = WEFT_INPUT,
                          .quantization = encoding.quantization,
                          .open_axes = open_axes},
                         name);
  entries_[x.id()].contents = data;
  return x;
}

Value Builder::place(const weft_tensor& tensor, const std::string& name) {
  const Value x = define(tensor, name);
  entries_[x.id()].is_place = true;
  return x;
}

void Builder::write(const weft_node& node, const Values& inputs, const Values& places) {
  Step step{.node = node, .name = node.name ? node.name : label_, .inputs = inputs, .outputs = places};
  step.node.name = nullptr;
  define_step(draft_.get(), step);
  steps_.push_back(std::move(step));
}

Value Builder::node(const weft_node& node, const Values& inputs) {
  return nodes(node, inputs, {usual_result(node.op, inputs)})[0];
}

Value Builder::node(const weft_node& node, const Values& inputs, const Encoding& result) {
  return nodes(node, inputs, {result})[0];
}

Values Builder::nodes(const weft_node& node, const Values& inputs, const std::vector<Encoding>& results) {
  Step step{.node = node, .name = node.name ? node.name : label_, .inputs = inputs};
  step.node.name = nullptr;
  while (!step.inputs.empty() && !step.inputs.back()) step.inputs.pop_back();
  for (const Encoding& result : results) {
    // A moved constant inherits its several scales, which only the core can follow.
    const weft_quantization quantization =
        result.quantization.scales ? weft_quantization{.scale = 1} : result.quantization;
    step.outputs.push_back(define({.type = result.type, .shape = kUnknownShape, .quantization = quantization}));
  }
  define_step(draft_.get(), step);
  for (const Value x : step.outputs) {
    require(weft_get_subgraph_shape(draft_.get(), x.id(), &entries_[x.id()].tensor.shape));
  }

  const auto all_inputs = [&](bool Entry::*flag) {
    return std::ranges::all_of(step.inputs, [&](Value x) { return !x || entries_[x.id()].*flag; });
  };
  const bool constant = all_inputs(&Entry::constant) && node.op != WEFT_OP_CUSTOM;
  const bool computable = node.op == WEFT_OP_SHAPE || (all_inputs(&Entry::known) && is_computed_at_define(node.op));
  const bool known = computable && std::ranges::all_of(step.outputs, [&](Value x) { return is_small(x); });
  if (constant && !known) charge_folding(step);
  for (const Value x : step.outputs) {
    Entry& entry = entries_[x.id()];
    entry.step = steps_.size();
    entry.constant = constant;
    entry.known = known;
  }
  pin_open_rank(step);
  return steps_.emplace_back(std::move(step)).outputs;
}

void Builder::charge_folding(const Step& step) {
  const auto shapes_of = [&](const Values& values) {
    std::vector<weft_shape> shapes;
    shapes.reserve(values.size());
    for (const Value x : values) shapes.push_back(x ? entries_[x.id()].tensor.shape : kUnknownShape);
    return shapes;
  };
  allowance_.take_folding(step.node, shapes_of(step.inputs), shapes_of(step.outputs));
}

// Ranks follow from the inputs' ranks, except at these nodes.
void Builder::pin_open_rank(const Step& step) {
  const weft_op op = step.node.op;
  if (op == WEFT_OP_SQUEEZE && step.node.axes.count == 0) pin(step.inputs[0], kEveryAxis);
  if ((op == WEFT_OP_RESHAPE || op == WEFT_OP_BROADCAST) && step.inputs.size() > 1) pin(step.inputs[1], kEveryAxis);
}

void Builder::pin(Value x, uint32_t axes) {
  const Entry& entry = entries_[x.id()];
  if (!entry.constant && entry.tensor.shape.rank != WEFT_UNKNOWN_RANK) pins_.push_back({x.id(), axes, false});
}

Values Builder::host(HostFunction function, const Values& inputs, const std::vector<Encoding>& results) {
  HostFunction* kept = hosts_.emplace_back(std::make_shared<HostFunction>(std::move(function))).get();
  return nodes({.op = WEFT_OP_CUSTOM, .custom = {infer_on_host, run_on_host, kept}}, inputs, results);
}

const weft_tensor* Builder::stored(Value x) const {
  return x && entries_[x.id()].tensor.role == WEFT_CONSTANT ? &entries_[x.id()].tensor : nullptr;
}

const Builder::Step* Builder::producer(Value x) const {
  return x && entries_[x.id()].step != kNoStep ? &steps_[entries_[x.id()].step] : nullptr;
}

Value Builder::reinterpret(Value x, const Encoding& encoding) {
  if (x.encoding() == encoding) return x;
  if (byte_size(x.type(), {}) != byte_size(encoding.type, {})) invalid(x.type(), " cannot be read as ", encoding.type);
  if (x.is_constant() && (stored(x) || encoding.quantization.scales)) {
    const weft_quantization& scaling = encoding.quantization;
    weft_tensor tensor = stored(x) ? *stored(x) : weft_tensor{.shape = x.shape(), .data = contents(x)};
    tensor.name = nullptr;
    tensor.type = encoding.type;
    tensor.quantization = scaling;
    tensor.key = derived_key(tensor.key, encoding);
    return constant(tensor);
  }
  const auto codes_of = [](weft_type type) { return type == WEFT_QI8 ? WEFT_I8 : type == WEFT_QU8 ? WEFT_U8 : type; };
  const Step* step = producer(x);
  if (step && step->node.op == WEFT_OP_CAST && codes_of(step->inputs[0].type()) == codes_of(x.type())) {
    return reinterpret(step->inputs[0], encoding);
  }
  return node({.op = WEFT_OP_CAST}, {x}, encoding);
}

void Builder::rewind(const Mark& mark) {
  for (size_t i = mark.steps; i < steps_.size(); ++i) {
    for (const Value x : steps_[i].outputs) entries_[x.id()].step = kNoStep;
  }
  steps_.resize(mark.steps);
  pins_.resize(mark.pins);
  carriers_.resize(mark.carriers);
  looked_at_.resize(mark.looked_at);
  hosts_.resize(mark.hosts);
  // What was learnt may rest on a pin or a carrier that is now gone.
  for (const weft_id id : std::exchange(remembered_, {})) {
    entries_[id].known_twin = {};
    if (entries_[id].tensor.role != WEFT_INPUT) entries_[id].contents = nullptr;
  }
}

}  // namespace weft::model
