#include "tflite/mapping/translator.h"

#include <utility>

#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

const Rule& find_rule(const Operator& op) {
  for (const std::span<const Rule> rules : {layer_rules(), arithmetic_rules(), shape_rules(), indexing_rules()}) {
    for (const Rule& rule : rules) {
      if (rule.code != op.code || (rule.custom_name && rule.custom_name != op.custom_name)) continue;
      // A later version may add a parameter that changes the meaning.
      if (op.version > rule.max_version) refuse("it has version ", op.version, ", and Weft knows ", rule.max_version);
      return rule;
    }
  }
  refuse("Weft has no such operator");
}

}  // namespace

Translator::Translator(const Network& network, std::span<const int> outputs) : network_(network), tensors_(network) {
  weft_subgraph* subgraph = nullptr;
  require(weft_create_subgraph(&subgraph));
  subgraph_.reset(subgraph);
  for (const int index : outputs) {
    // What may be part of a shape stays internal and is copied out, since an output's value is never "known".
    const Tensor& tensor = network.tensors[index];
    const bool may_be_shape = (tensor.type == Type::INT32 || tensor.type == Type::INT64) && tensor.dims.size() <= 1;
    slots_[index].wanted_as_output = !may_be_shape;
  }
}

weft_id Translator::add_input(int tensor, std::span<const int32_t> dims) {
  weft_tensor input = tensors_.encoding(tensor);
  input.role = WEFT_INPUT;
  input.shape = to_shape(dims);
  return define_for(tensor, input);
}

std::optional<std::string> Translator::add_operator(size_t index) {
  const Operator& op = network_.operators[index];
  try {
    const Rule& rule = find_rule(op);
    if (is_folded(network_, op)) {
      read_stored(network_.tensors[op.outputs[0]].folded_from);
    } else {
      Site site(*this, index, rule.op);
      rule.map(site);
      site.check_outputs_written();
    }
    return std::nullopt;
  } catch (const Refusal& refusal) {
    if (refusal.status == WEFT_INVALID_DATA) throw;
    for (const int tensor : op.outputs) slots_.erase(tensor);
    return refusal.what();
  }
}

weft_id Translator::add_output(int tensor) {
  const weft_id id = read(tensor);
  if (std::exchange(slots_[tensor].wanted_as_output, false) && encoding(id).role == WEFT_OUTPUT) return id;
  weft_tensor output = encoding(id);
  output.role = WEFT_OUTPUT;
  const weft_id copy = define(output);
  define_node({.op = WEFT_OP_COPY}, {&id, 1}, {&copy, 1});
  return copy;
}

weft_shape Translator::shape(weft_id id) const {
  weft_shape shape{};
  require(weft_get_subgraph_shape(subgraph_.get(), id, &shape));
  return shape;
}

weft_id Translator::define(const weft_tensor& tensor) {
  weft_id id = WEFT_NO_ID;
  require(weft_define_tensor(subgraph_.get(), &tensor, &id));
  encodings_.push_back({.type = tensor.type, .role = tensor.role, .quantization = tensor.quantization});
  return id;
}

weft_id Translator::define_for(int tensor, weft_tensor described) {
  const std::string name = short_name(network_.tensors[tensor]);
  if (!name.empty()) described.name = name.c_str();
  return slots_[tensor].id = define(described);
}

void Translator::define_node(const weft_node& node, std::span<const weft_id> inputs, std::span<const weft_id> outputs) {
  require(weft_define_node(subgraph_.get(), &node, inputs.size(), inputs.data(), outputs.size(), outputs.data()));
}

weft_id Translator::read_stored(int tensor) {
  if (const weft_id id = slots_[tensor].id; id != WEFT_NO_ID) return id;
  const Tensor& stored = network_.tensors[tensor];
  return stored.constant ? define_for(tensor, tensors_.constant(tensor)) : add_input(tensor, stored.dims);
}

weft_id Translator::read(int tensor) {
  const int source = network_.tensors[tensor].folded_from;
  if (source == kAbsent || slots_[tensor].id != WEFT_NO_ID) return read_stored(tensor);
  const weft_id stored = read_stored(source);
  if (network_.tensors[source].type == network_.tensors[tensor].type) return stored;
  const weft_id real = define({.type = WEFT_F32});
  define_node({.op = WEFT_OP_CONVERT}, {&stored, 1}, {&real, 1});
  return slots_[tensor].id = real;
}

weft_id Translator::write(int tensor) {
  weft_tensor output = tensors_.encoding(tensor);
  output.role = slots_[tensor].wanted_as_output ? WEFT_OUTPUT : WEFT_INTERNAL;
  return define_for(tensor, output);
}

}  // namespace weft::tflite
