#include "tflite/mapping/site.h"

#include <algorithm>
#include <cmath>

namespace weft::tflite {
namespace {

// Far above any list of sizes or axes.
constexpr size_t kMaxListLength = 64;

template <class T>
T first_element(const weft_tensor& tensor) {
  return *static_cast<const T*>(tensor.data);
}

int32_t saturate(int64_t value) { return static_cast<int32_t>(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX)); }

weft_bounds activation_bounds(Activation activation) {
  switch (activation) {
    case Activation::NONE: return {};
    case Activation::RELU: return {true, 0, INFINITY};
    case Activation::RELU_N1_TO_1: return {true, -1, 1};
    case Activation::RELU6: return {true, 0, 6};
    default: refuse("the fused activation ", static_cast<int>(activation), " is not supported here");
  }
}

}  // namespace

weft_list to_list(const Integers& values) {
  if (values.size() > WEFT_MAX_RANK) refuse("it names ", values.size(), " axes, and the limit is ", WEFT_MAX_RANK);
  weft_list list{.count = values.size()};
  std::ranges::copy(values, list.values);
  return list;
}

weft_list axis_run(size_t first, size_t last) {
  Integers axes;
  for (size_t axis = first; axis < last; ++axis) axes.push_back(static_cast<int64_t>(axis));
  return to_list(axes);
}

uint32_t positive(int64_t value, const char* what) {
  if (value <= 0 || value > INT32_MAX) refuse("the ", what, " is ", value);
  return static_cast<uint32_t>(value);
}

Site::Site(Translator& translator, size_t index, weft_op op)
    : translator_(translator),
      network_(translator.network_),
      source_(network_.operators[index]),
      op_(op),
      name_(sentence("#", index)) {}

int Site::input_index(size_t i) const {
  if (!has_input(i)) refuse("input ", i, " is missing");
  return source_.inputs[i];
}

int Site::output_index(size_t i) const {
  if (i >= source_.outputs.size() || source_.outputs[i] == kAbsent) refuse("output ", i, " is missing");
  return source_.outputs[i];
}

Ids Site::all_inputs() {
  Ids ids(std::max<size_t>(source_.inputs.size(), 1));
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = input(i);
  return ids;
}

weft_id Site::weights(size_t i) {
  if (!has_input(i)) return WEFT_NO_ID;
  const int source = input_tensor(i).folded_from;
  const Type stored = source == kAbsent ? Type::FLOAT32 : network_.tensors[source].type;
  return stored == Type::FLOAT16 || stored == Type::BFLOAT16 ? translator_.read_stored(source) : input(i);
}

weft_id Site::wide_weights(size_t i) {
  if (!input_tensor(i).constant || input_tensor(i).type != Type::INT4) return weights(i);
  const weft_tensor filter = stored_constant(i, "filter");
  return translator_.define(filter.type == WEFT_QI4 ? translator_.tensors_.widen_nibbles(filter) : filter);
}

weft_tensor Site::stored_constant(size_t i, const char* what) {
  if (!input_tensor(i).constant) refuse("the ", what, " must be constant");
  return translator_.tensors_.constant(input_index(i));
}

Integers Site::integers(size_t i, const char* what) {
  const weft_tensor tensor = stored_constant(i, what);
  const size_t length = element_count(tensor.shape);
  if ((tensor.type != WEFT_I32 && tensor.type != WEFT_I64) || length > kMaxListLength) {
    refuse("the ", what, " must be a short list of integers");
  }
  Integers values(length);
  for (size_t k = 0; k < length; ++k) {
    // No dimension is longer than 32 bits reach, so this changes no meaning, and sums of two cannot overflow.
    values[k] = tensor.type == WEFT_I32 ? static_cast<const int32_t*>(tensor.data)[k]
                                        : saturate(static_cast<const int64_t*>(tensor.data)[k]);
  }
  return values;
}

int32_t Site::integer(size_t i, const char* what) {
  const Integers values = integers(i, what);
  if (values.size() != 1) refuse("the ", what, " must be one number");
  return saturate(values[0]);
}

float Site::real(size_t i, const char* what) {
  const weft_tensor tensor = stored_constant(i, what);
  if (element_count(tensor.shape) != 1) refuse("the ", what, " must be one number");
  const auto exact = [&](int64_t value) {
    if (value < -(1 << 24) || value > 1 << 24) refuse("the ", what, " ", value, " is too large");
    return static_cast<float>(value);
  };
  const auto dequantized = [&](int64_t code) {
    return tensor.quantization.scale * exact(code - tensor.quantization.zero_point);
  };
  switch (tensor.type) {
    case WEFT_F32: return first_element<float>(tensor);
    case WEFT_I32: return exact(first_element<int32_t>(tensor));
    case WEFT_I64: return exact(first_element<int64_t>(tensor));
    case WEFT_I8: return first_element<int8_t>(tensor);
    case WEFT_U8:
    case WEFT_BOOL: return first_element<uint8_t>(tensor);
    case WEFT_QI8: return dequantized(first_element<int8_t>(tensor));
    case WEFT_QU8: return dequantized(first_element<uint8_t>(tensor));
    default: refuse("the ", what, " cannot be of type ", type_name(input_tensor(i).type));
  }
}

weft_id Site::integer_vector(weft_type type, const Integers& values) {
  const weft_shape shape{1, {values.size()}};
  if (type == WEFT_I64) return constant<int64_t>(type, shape, values);
  std::vector<int32_t> narrow(values.size());
  std::ranges::transform(values, narrow.begin(), saturate);
  return constant<int32_t>(WEFT_I32, shape, narrow);
}

weft_id Site::zero(const weft_tensor& encoding) {
  uint8_t* data = translator_.tensors_.allocate(sizeof(int64_t));
  *data = static_cast<uint8_t>(encoding.quantization.zero_point);
  return translator_.define(
      {.type = encoding.type, .role = WEFT_CONSTANT, .data = data, .quantization = encoding.quantization});
}

weft_id Site::intermediate(const weft_tensor& encoding) {
  return translator_.define({.type = encoding.type, .quantization = encoding.quantization});
}

weft_id Site::output(size_t i) {
  ++written_;
  return translator_.write(output_index(i));
}

void Site::add(weft_node node, const Ids& inputs, const Ids& outputs) {
  node.name = name_.c_str();
  translator_.define_node(node, inputs, outputs);
}

weft_id Site::step(const weft_node& node, const Ids& inputs) {
  const weft_id result = intermediate(translator_.encoding(inputs[0]));
  add(node, inputs, {result});
  return result;
}

weft_id Site::step(const weft_node& node, const Ids& inputs, weft_type type) {
  const weft_id result = intermediate({.type = type});
  add(node, inputs, {result});
  return result;
}

void Site::finish(weft_node node, const Ids& inputs) {
  if (options().activation == Activation::TANH && output_tensor().type == Type::FLOAT32) {
    const weft_id linear = step(node, inputs, WEFT_F32);
    add({.op = WEFT_OP_TANH}, {linear}, {output(0)});
    return;
  }
  if (!node.bounds.enabled) node.bounds = activation_bounds(options().activation);
  Ids outputs(source_.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = output(i);
  add(node, inputs, outputs);
}

void Site::write_positions(size_t i, weft_id positions) {
  add({.op = WEFT_OP_CAST}, {positions}, {output(i)});
  translator_.slots_[output_index(i)].positions = positions;
}

weft_id Site::read_positions(size_t i) {
  const weft_id positions = translator_.slots_[input_index(i)].positions;
  return positions != WEFT_NO_ID ? positions : step({.op = WEFT_OP_CAST}, {input(i)}, WEFT_I32);
}

void Site::check_outputs_written() const {
  if (written_ != source_.outputs.size()) refuse("it has ", source_.outputs.size(), " outputs, not ", written_);
}

}  // namespace weft::tflite
