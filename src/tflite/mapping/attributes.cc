#include "tflite/mapping/attributes.h"

#include <cmath>

#include "flatbuffers/flexbuffers.h"

namespace weft::tflite {
namespace {

// Far above any real operator's. The verifier's time can be quadratic.
constexpr size_t kMaxAttributeBytes = 1 << 18;

// `bytes` have one more than the map; see the constructor.
flexbuffers::Reference root_of(const std::vector<uint8_t>& bytes) {
  return flexbuffers::GetRoot(bytes.data(), bytes.size() - 1);
}

// A plain search, since nothing promises that the keys are sorted.
flexbuffers::Reference find_attribute(const std::vector<uint8_t>& bytes, std::string_view name) {
  if (bytes.empty()) return {};
  const flexbuffers::Map map = root_of(bytes).AsMap();
  const flexbuffers::TypedVector keys = map.Keys();
  for (size_t i = 0; i < keys.size(); ++i) {
    if (name == keys[i].AsKey()) return map.Values()[i];
  }
  return {};
}

int64_t whole_number(const flexbuffers::Reference& value, const char* name) {
  if (value.IsIntOrUint() || value.IsBool()) return value.AsInt64();
  const double real = value.IsFloat() ? value.AsDouble() : NAN;
  if (real != std::clamp(std::trunc(real), -0x1p53, 0x1p53)) refuse("its option ", name, " must be an integer");
  return static_cast<int64_t>(real);
}

template <class Vector>
Integers whole_numbers(const Vector& vector, const char* name) {
  Integers values(vector.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = whole_number(vector[i], name);
  return values;
}

}  // namespace

Attributes::Attributes(Bytes bytes) {
  if (bytes.size() > kMaxAttributeBytes) refuse("its options have over ", kMaxAttributeBytes, " bytes");
  if (bytes.empty()) return;
  // The verifier of FlatBuffers 2.0.8 passes a key that has no end, so a zero after the map ends any.
  aligned_.resize(bytes.size() + 1);
  std::ranges::copy(bytes, aligned_.begin());
  std::vector<uint8_t> seen;
  if (!flexbuffers::VerifyBuffer(aligned_.data(), bytes.size(), &seen) || !root_of(aligned_).IsMap()) {
    refuse("its options are not a FlexBuffers map");
  }
}

bool Attributes::has(const char* name) const { return !find_attribute(aligned_, name).IsNull(); }

int64_t Attributes::integer(const char* name, std::optional<int64_t> fallback) const {
  const flexbuffers::Reference value = find_attribute(aligned_, name);
  return value.IsNull() && fallback ? *fallback : whole_number(value, name);
}

float Attributes::real(const char* name, std::optional<float> fallback) const {
  const flexbuffers::Reference value = find_attribute(aligned_, name);
  if (value.IsNull() && fallback) return *fallback;
  if (!value.IsNumeric()) refuse("its option ", name, " must be a number");
  return value.AsFloat();
}

std::string Attributes::text(const char* name) const {
  const flexbuffers::Reference value = find_attribute(aligned_, name);
  if (!value.IsNull() && !value.IsString()) refuse("its option ", name, " must be a string");
  return value.AsString().str();
}

Integers Attributes::integers(const char* name) const {
  const flexbuffers::Reference value = find_attribute(aligned_, name);
  if (value.IsTypedVector()) return whole_numbers(value.AsTypedVector(), name);
  if (value.IsFixedTypedVector()) return whole_numbers(value.AsFixedTypedVector(), name);
  if (!value.IsNull() && !value.IsUntypedVector()) refuse("its option ", name, " must be a list");
  return whole_numbers(value.AsVector(), name);
}

}  // namespace weft::tflite
