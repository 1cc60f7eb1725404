#include "tflite/mapping/site.h"

#include <cmath>

#include "tflite/mapping/numbers.h"

namespace weft::tflite {
namespace {

// Far above any list of sizes or axes.
constexpr size_t kMaxListLength = 64;

// These give their first input's encoding, whatever the file declares.
bool keeps_encoding(weft_op op) {
  if (op == WEFT_OP_CONCATENATE || op == WEFT_OP_STACK || op == WEFT_OP_SHAPE || op == WEFT_OP_BITCAST) return false;
  return op == WEFT_OP_RESIZE_NEAREST_2D || model::moves_data(op);
}

bool is_plain_integer(const Encoding& encoding) {
  return !has_scale(encoding) && !model::is_float(encoding.type) && encoding.type != WEFT_BOOL;
}

// Real values are kept, also where LiteRT would pass on the codes. Without a scale on one side, only codes can be
// meant.
Value reencode(Value x, const Encoding& wanted) {
  const Encoding given = x.encoding();
  if (given == wanted) return x;
  const bool by_codes =
      (has_scale(given) && is_plain_integer(wanted)) || (is_plain_integer(given) && has_scale(wanted));
  if (by_codes || given.type == WEFT_BOOL || wanted.type == WEFT_BOOL) return cast(x, wanted);
  return convert(x, wanted);
}

}  // namespace

weft_bounds activation_bounds(Activation activation) {
  switch (activation) {
    case Activation::NONE: return {};
    case Activation::RELU: return {true, 0, INFINITY};
    case Activation::RELU_N1_TO_1: return {true, -1, 1};
    case Activation::RELU6: return {true, 0, 6};
    default: refuse("the fused activation ", static_cast<int>(activation), " is not supported");
  }
}

bool has_scale(const Encoding& encoding) {
  switch (encoding.type) {
    case WEFT_F32:
    case WEFT_F16:
    case WEFT_BF16:
    case WEFT_BOOL:
    case WEFT_I8:
    case WEFT_U8:
    case WEFT_I16:
    case WEFT_I32:
    case WEFT_I64: return false;
    default: return true;
  }
}

Value to_reals(Value x) {
  if (!x) return x;
  return has_scale(x.encoding()) || model::is_float(x.type()) ? convert(x, WEFT_F32) : cast(x, WEFT_F32);
}

Value stored_form(Value x) {
  const Builder::Step* step = x ? x.builder().producer(x) : nullptr;
  if (!step || step->node.op != WEFT_OP_CONVERT || x.type() != WEFT_F32) return x;
  return x.builder().stored(step->inputs[0]) ? step->inputs[0] : x;
}

Site::Site(const Description& description, const Links& links, size_t graph, size_t index, weft_op op,
           model::Site& site)
    : description_(description),
      links_(links),
      graph_index_(graph),
      graph_(description.graphs[graph]),
      source_(graph_.operators[index]),
      op_(op),
      site_(site),
      written_(source_.outputs.size()) {}

const Graph& Site::called_graph() const {
  if (options().graphs.empty()) refuse("it does not say which subgraph it calls");
  return description_.graphs[options().graphs[0]];
}

int Site::input_index(size_t i) const {
  if (!has_input(i)) refuse("input ", i, " is missing");
  return source_.inputs[i];
}

int Site::output_index(size_t i) const {
  if (i >= source_.outputs.size() || source_.outputs[i] == kAbsent) refuse("output ", i, " is missing");
  return source_.outputs[i];
}

const Tensor& Site::intermediate_tensor(size_t i) const {
  const std::vector<int>& list = source_.intermediates;
  if (i >= list.size() || list[i] == kAbsent) refuse("intermediate tensor ", i, " is missing");
  return graph_.tensors[list[i]];
}

Encoding Site::output_encoding(size_t i) const {
  const Tensor& tensor = output_tensor(i);
  if (const std::optional<Encoding> encoding = encoding_of(tensor)) return *encoding;
  const size_t bits = bit_width(tensor.type);
  if (tensor.obstacle || !tensor.scales.any() || bits == 0 || bits > 16) {
    refuse(explain_unusable(graph_, output_index(i)));
  }
  return WEFT_F32;
}

size_t Site::variable(size_t i) const {
  if (const std::optional<size_t> found = links_.variable_of(graph_index_, input_index(i))) return *found;
  if (input_tensor(i).variable) refuse(explain_unusable(graph_, input_index(i)));
  refuse(tensor_label(graph_, input_index(i)), " does not stand for one fixed variable");
}

Value Site::input(size_t i) {
  if (input_tensor(i).variable) return site_.read_variable(variable(i));
  if (input_tensor(i).type == Type::RESOURCE) refuse(explain_unusable(graph_, input_index(i)));
  return site_.input(i);
}

Values Site::inputs() {
  Values values(std::max<size_t>(source_.inputs.size(), 1));
  for (size_t i = 0; i < values.size(); ++i) values[i] = input(i);
  return values;
}

Value Site::real_input(size_t i) {
  const Value x = optional_input(i);
  if (!x || !model::is_index(x.type()) || input_tensor(i).scales.values.empty()) return to_reals(x);
  const Scales& scales = input_tensor(i).scales;
  Value real = to_reals(x);
  if (!scales.zero_points.empty() && scales.zero_points[0] != 0) {
    real = real - static_cast<double>(scales.zero_points[0]);
  }
  if (scales.values.size() == 1) return real * scales.values[0];
  return real * builder().constant(WEFT_F32, {1, {scales.values.size()}}, scales.values);
}

Value Site::weights_for_floats(size_t i) {
  const Value x = input(i);
  const weft_quantization quantization = x.encoding().quantization;
  if (x.type() != WEFT_QU8 || input_tensor(i).scales.scale_tensor != kAbsent) return x;
  if (quantization.zero_point != 0) refuse("floats cannot meet weights of type UINT8 with a zero point");
  return builder().reinterpret(x, {WEFT_QI8, quantization});
}

Value Site::complex_input(size_t i) {
  if (input_tensor(i).type != Type::COMPLEX64) refuse("input ", i, " must be of type COMPLEX64");
  return builder().node({.op = WEFT_OP_BITCAST}, {input(i)}, WEFT_F32);
}

Value Site::indices(size_t i) {
  const Value x = input(i);
  if (!is_plain_integer(x.encoding())) invalid("input ", i, " must hold integers, but is of type ", x.type());
  return model::is_index(x.type()) ? x : cast(x, WEFT_I32);
}

Integers Site::integers(size_t i, const char* what) {
  const Value x = indices(i);
  if (x.elements() > kMaxListLength) invalid("the ", what, " must be a short list of integers");
  Integers values = x.integers();
  for (int64_t& value : values) value = std::clamp<int64_t>(value, INT32_MIN, INT32_MAX);
  return values;
}

int64_t Site::integer(size_t i, const char* what) {
  const Integers values = integers(i, what);
  if (values.size() != 1) invalid("the ", what, " must be one number");
  return values[0];
}

void Site::set_output(size_t i, Value value) {
  const Encoding encoding = output_encoding(i);
  const bool keeps_scales = value.encoding().quantization.scales && !encoding_of(output_tensor(i));
  site_.set_output(i, keeps_scales ? value : reencode(value, encoding));
  written_[i] = true;
}

void Site::set_complex_output(size_t i, Value pairs) {
  if (output_tensor(i).type != Type::COMPLEX64) refuse("output ", i, " must be of type COMPLEX64");
  set_output(i, builder().node({.op = WEFT_OP_BITCAST}, {pairs}, WEFT_I64));
}

void Site::update_state(size_t i, Value value) {
  if (!input_tensor(i).variable) refuse("input ", i, " must be a variable");
  const size_t index = variable(i);
  site_.assign_variable(index, reencode(value, encoding_of(input_tensor(i)).value_or(WEFT_F32)));
}

Value Site::activate(Value x) {
  if (options().activation == Activation::TANH) return unary(WEFT_OP_TANH, x);
  const weft_bounds bounds = activation_bounds(options().activation);
  return bounds.enabled ? clamp(x, bounds.min, bounds.max) : x;
}

Value Site::activated_node(weft_node node, const Values& inputs, const Encoding& result) {
  if (options().activation == Activation::TANH) return activate(builder().node(node, inputs, WEFT_F32));
  if (!node.bounds.enabled) node.bounds = activation_bounds(options().activation);
  return builder().node(node, inputs, result);
}

void Site::finish_as_given(const weft_node& node, const Values& inputs) {
  set_output(0, activated_node(node, inputs, keeps_encoding(node.op) ? inputs[0].encoding() : output_encoding()));
}

bool Site::try_finish(const weft_node& node, const Values& inputs) {
  const Builder::Mark mark = builder().mark();
  try {
    finish_as_given(node, inputs);
    return true;
  } catch (const model::Error& error) {
    if (!is_refusal(error)) throw;
    builder().rewind(mark);
    return false;
  }
}

void Site::finish(const weft_node& node, const Values& inputs) {
  const auto is_coded = [](Value x) { return x && has_scale(x.encoding()); };
  const Encoding declared = output_encoding();
  if (std::ranges::none_of(inputs, is_coded) && !has_scale(declared)) {
    finish_as_given(node, inputs);
    return;
  }
  if (try_finish(node, inputs)) return;
  Values reals = inputs;
  for (Value& x : reals) x = is_coded(x) ? to_reals(x) : x;
  set_output(0, activated_node(node, reals, has_scale(declared) || keeps_encoding(node.op) ? WEFT_F32 : declared));
}

void Site::check_outputs_written() const {
  for (size_t i = 0; i < written_.size(); ++i) {
    if (written_[i] || source_.outputs[i] == kAbsent || output_tensor(i).type == Type::RESOURCE) continue;
    refuse("it has ", written_.size(), " outputs, not ", i);
  }
}

}  // namespace weft::tflite
