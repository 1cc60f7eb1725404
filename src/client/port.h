// What a model says of one input or output.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/element.h"

namespace weft::client {

struct Port {
  struct Quantization {
    float scale;
    int32_t zero_point;
  };
  // How far `shape` binds.
  enum class Sizes {
    kUnmarked,  // The file does not tell open sizes from fixed ones.
    kMarked,    // It does, by `open_axes`.
    kGiven,     // The user has set them.
  };

  std::string name;
  Element element;
  weft_shape shape{};
  std::optional<Quantization> quantization;
  uint32_t open_axes = 0;  // As bits. `shape` has a hint there.
  Sizes sizes = Sizes::kUnmarked;
  std::string unsupported_type;  // The file's name for a type that no array holds. `element` then means nothing.

  bool is_open(size_t axis) const { return open_axes >> axis & 1; }
  bool has_unknown_size() const { return open_axes != 0 || shape.rank == WEFT_UNKNOWN_RANK; }
  double real_value(double stored) const;
  double stored_value(double real) const;
  std::string description() const;  // Such as "int8 [?, 10] (scale 0.5, zero point -3)".
};

// Such as "'image' float32 [1, 8, 8, 3], 'mask' bool [8]".
std::string port_list(const std::vector<Port>& ports);

// Throws if one has an unsupported type.
void check_types(const std::vector<Port>& ports);

}  // namespace weft::client
