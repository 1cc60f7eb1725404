#pragma once

#include "tflite/mapping/site.h"

namespace weft::tflite {

// How one TFLite operator becomes Weft nodes. A rule may rely on its inputs' ranks and on its weights' shapes, but
// where it can it leaves other dimensions to Weft, so that the nodes stay right when an input is reshaped.
struct Rule {
  Builtin code;
  int max_version;
  void (*map)(Site&);
  weft_op op = WEFT_OP_COPY;  // For a function that serves several operators.
  const char* custom_name = nullptr;
};

std::span<const Rule> layer_rules();
std::span<const Rule> arithmetic_rules();
std::span<const Rule> shape_rules();
std::span<const Rule> indexing_rules();

// The same operands in the same order, and no parameters but the fused activation.
inline void map_directly(Site& site) { site.finish({.op = site.op()}, site.all_inputs()); }

}  // namespace weft::tflite
