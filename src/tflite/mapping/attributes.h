// The options of a custom operator, or the attributes of a composite: a FlexBuffers map from names to values.
#pragma once

#include "tflite/mapping/description.h"

namespace weft::tflite {

// Asking for a value of another kind than is stored is refused.
class Attributes {
 public:
  // Refuses bytes that are not a sound map. No bytes make an empty one.
  explicit Attributes(Bytes bytes);

  bool has(const char* name) const;
  // Without a fallback, a missing value is refused. A bool is 0 or 1.
  int64_t integer(const char* name, std::optional<int64_t> fallback = std::nullopt) const;
  float real(const char* name, std::optional<float> fallback = std::nullopt) const;
  // Empty if it is missing.
  Integers integers(const char* name) const;
  std::string text(const char* name) const;

 private:
  std::vector<uint8_t> aligned_;
};

}  // namespace weft::tflite
