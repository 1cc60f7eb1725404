#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

// These only move elements, or know what a complex number is.
constexpr Builtin kTakeComplexNumbers[] = {
    Builtin::BROADCAST_TO, Builtin::CAST,          Builtin::COMPLEX_ABS, Builtin::CONCATENATION, Builtin::EXPAND_DIMS,
    Builtin::GATHER,       Builtin::GATHER_ND,     Builtin::IMAG,        Builtin::MUL,           Builtin::PACK,
    Builtin::PAD,          Builtin::RANK,          Builtin::REAL,        Builtin::RESHAPE,       Builtin::REVERSE_V2,
    Builtin::RFFT2D,       Builtin::SHAPE,         Builtin::SLICE,       Builtin::SPLIT,         Builtin::SPLIT_V,
    Builtin::SQUEEZE,      Builtin::STRIDED_SLICE, Builtin::TILE,        Builtin::TRANSPOSE,     Builtin::UNPACK};

const Rule* find_rule(const Operator& op) {
  for (const std::span<const Rule> rules : {
           layer_rules(),
           arithmetic_rules(),
           shape_rules(),
           indexing_rules(),
           selection_rules(),
           stablehlo_rules(),
           random_rules(),
           composite_rules(),
           recurrent_rules(),
           volume_rules(),
           signal_rules(),
           detection_rules(),
       }) {
    for (const Rule& rule : rules) {
      if (rule.code == op.code && (!rule.custom_name || rule.custom_name == op.custom_name)) return &rule;
    }
  }
  return nullptr;
}

void check_complex_numbers(const Graph& graph, const Operator& op) {
  if (std::ranges::count(kTakeComplexNumbers, op.code) != 0) return;
  for (const std::vector<int>* list : {&op.inputs, &op.outputs}) {
    for (const int tensor : *list) {
      if (tensor != kAbsent && graph.tensors[tensor].type == Type::COMPLEX64) refuse(explain_unusable(graph, tensor));
    }
  }
}

}  // namespace

std::string why_no_rule(const Operator& op) {
  const Rule* rule = find_rule(op);
  if (!rule) return "Weft has no such operator";
  if (op.version > rule->max_version) {
    return sentence("it has version ", op.version, ", and Weft knows ", rule->max_version);
  }
  return "";
}

void apply_rule(const Description& description, const Links& links, size_t graph, size_t index, model::Site& site) {
  const Operator& op = description.graphs[graph].operators[index];
  const Rule* rule = find_rule(op);
  if (!rule || op.version > rule->max_version) refuse(why_no_rule(op));
  check_complex_numbers(description.graphs[graph], op);
  Site operands(description, links, graph, index, rule->op, site);
  rule->map(operands);
  operands.check_outputs_written();
}

}  // namespace weft::tflite
