#include "onnx/rules/rules.h"

namespace weft::onnx {

const std::map<std::string_view, const Rule*>& all_rules() {
  static const auto by_name = [] {
    std::map<std::string_view, const Rule*> rules;
    const auto add = [&](std::span<const Rule> family) {
      for (const Rule& rule : family) rules[rule.name] = &rule;
    };
    add(arithmetic_rules());
    add(reduction_rules());
    add(layer_rules());
    add(norm_rules());
    add(shape_rules());
    add(indexing_rules());
    add(quantization_rules());
    add(generator_rules());
    add(resize_rules());
    add(image_rules());
    add(signal_rules());
    add(recurrent_rules());
    add(algebra_rules());
    add(attention_rules());
    add(linear_attention_rules());
    add(packing_rules());
    add(block_rules());
    add(microsoft_rules());
    add(microsoft_attention_rules());
    return rules;
  }();
  return by_name;
}

}  // namespace weft::onnx
