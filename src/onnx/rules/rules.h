// The table of rules that the reader and the provider share: a row for each operator, and a file for each family.
#pragma once

#include "onnx/rules/operation.h"

namespace weft::onnx {

// The versions of the standard operators that the rules follow.
constexpr int64_t kOldestOpset = 7, kNewestOpset = 29;

struct Rule {
  const char* name;  // With its domain unless that is the standard one: "Conv", "com.microsoft.MatMulNBits".
  void (*translate)(const Operation&);
  // All that it knows, with spaces between. A node with any other is refused, since that may change its meaning.
  const char* attributes = "";
  weft_op op{};  // For a function that serves several rows.
  // For an output whose shape depends on data. `translate` then gives two outputs, such as a padded result and a count.
  // This takes them as its inputs, and can pass the count to Builder::known().
  void (*trim)(const Operation&) = nullptr;
  bool is_random = false;
};

std::span<const Rule> arithmetic_rules();
std::span<const Rule> reduction_rules();
std::span<const Rule> layer_rules();
std::span<const Rule> norm_rules();
std::span<const Rule> shape_rules();
std::span<const Rule> indexing_rules();
std::span<const Rule> quantization_rules();
std::span<const Rule> generator_rules();
std::span<const Rule> resize_rules();
std::span<const Rule> image_rules();
std::span<const Rule> signal_rules();
std::span<const Rule> recurrent_rules();
std::span<const Rule> algebra_rules();
std::span<const Rule> attention_rules();
std::span<const Rule> linear_attention_rules();
std::span<const Rule> packing_rules();
std::span<const Rule> block_rules();
std::span<const Rule> microsoft_rules();
std::span<const Rule> microsoft_attention_rules();

// By name.
const std::map<std::string_view, const Rule*>& all_rules();

}  // namespace weft::onnx
