// The table that says how each TFLite operator becomes Weft nodes. Each *_rules.cc file holds a part of it.
#pragma once

#include "tflite/mapping/site.h"

namespace weft::tflite {

// A rule may look at ranks and constants freely. Where it can it leaves other sizes to the nodes, so that a new shape
// needs no new translation.
struct Rule {
  Builtin code;
  int max_version;  // A later version may add a parameter that changes the meaning.
  void (*map)(Site&);
  weft_op op = WEFT_OP_COPY;          // For a function that serves several operators.
  const char* custom_name = nullptr;  // Of a custom operator or a composite.
};

std::span<const Rule> layer_rules();
std::span<const Rule> arithmetic_rules();
std::span<const Rule> shape_rules();
std::span<const Rule> indexing_rules();
std::span<const Rule> selection_rules();
std::span<const Rule> stablehlo_rules();
std::span<const Rule> random_rules();
std::span<const Rule> composite_rules();
std::span<const Rule> recurrent_rules();
std::span<const Rule> volume_rules();
std::span<const Rule> signal_rules();
std::span<const Rule> detection_rules();

// The same operands in the same order, and no parameters but the fused activation.
inline void map_directly(Site& site) { site.finish({.op = site.op()}, site.inputs()); }

// Empty if the operator has a rule.
std::string why_no_rule(const Operator& op);

void apply_rule(const Description& description, const Links& links, size_t graph, size_t index, model::Site& site);

}  // namespace weft::tflite
