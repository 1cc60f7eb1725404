#include "onnx/rules/operation.h"

#include "onnx/tensors.h"

namespace weft::onnx {
namespace {

template <class T>
T only_entry(const std::vector<T>* list, const std::optional<T>& fallback, std::string_view name, const char* kind) {
  if (list && list->size() == 1) return list->front();
  if (list) invalid("its attribute ", name, " must be one ", kind);
  if (!fallback) invalid("it lacks the attribute ", name);
  return *fallback;
}

// An empty list of one kind looks like an empty list of any other, but a filled one does not.
template <class T>
std::vector<T> whole_list(const Attribute* attribute, std::vector<T> Attribute::*list, const char* kind) {
  if (!attribute) return {};
  const size_t entries = attribute->integers.size() + attribute->reals.size() + attribute->strings.size();
  if ((attribute->*list).size() != entries) invalid("its attribute ", attribute->name, " must be a list of ", kind);
  return attribute->*list;
}

}  // namespace

Value Operation::input(size_t i) const {
  if (!has_input(i)) invalid("it lacks input ", i);
  return site_.input(i);
}

Values Operation::inputs() const {
  Values values(std::max<size_t>(input_count(), 1));
  for (size_t i = 0; i < values.size(); ++i) values[i] = input(i);
  return values;
}

void Operation::set_outputs(const Values& values) const {
  for (size_t i = 0; i < values.size(); ++i) set_output(i, values[i]);
}

const Attribute* Operation::find(std::string_view name) const { return attribute_named(node_.attributes, name); }

int64_t Operation::integer(std::string_view name, std::optional<int64_t> fallback) const {
  const Attribute* found = find(name);
  return only_entry(found ? &found->integers : nullptr, fallback, name, "integer");
}

float Operation::real(std::string_view name, std::optional<float> fallback) const {
  const Attribute* found = find(name);
  return only_entry(found ? &found->reals : nullptr, fallback, name, "float");
}

std::string Operation::text(std::string_view name, const char* fallback) const {
  const Attribute* found = find(name);
  const auto otherwise = fallback ? std::optional<std::string>(fallback) : std::nullopt;
  return only_entry(found ? &found->strings : nullptr, otherwise, name, "string");
}

Value Operation::tensor(std::string_view name) const {
  const Attribute* found = find(name);
  if (!found || !found->tensor) invalid("it lacks the tensor ", name);
  return define_constant(*found->tensor, 0, builder());
}

Integers Operation::integers(std::string_view name) const {
  return whole_list(find(name), &Attribute::integers, "integers");
}

std::vector<float> Operation::reals(std::string_view name) const {
  return whole_list(find(name), &Attribute::reals, "floats");
}

std::vector<std::string> Operation::texts(std::string_view name) const {
  return whole_list(find(name), &Attribute::strings, "strings");
}

Value Operation::attribute_or_input(std::string_view name, size_t i) const {
  return has(name) ? builder().integers(integers(name)) : optional_input(i);
}

}  // namespace weft::onnx
