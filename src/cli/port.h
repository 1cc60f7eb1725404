// What a model says of one input or output.
#pragma once

#include <optional>
#include <string>

#include "cli/array.h"

namespace weft::cli {

struct Port {
  struct Quantization {
    float scale;
    int32_t zero_point;
  };

  std::string name;
  Element element;
  weft_shape shape{};
  std::optional<Quantization> quantization;
  uint32_t open_axes = 0;    // A bit for each axis that the file marks as open. Its size in `shape` is a hint.
  bool shape_given = false;  // `shape` is the user's, not the file's.

  bool is_open(size_t axis) const { return open_axes >> axis & 1; }
  double real_value(double stored) const;
  double stored_value(double real) const;
  std::string description() const;  // Such as "int8 [?, 10] (scale 0.5, zero point -3)".
};

// Such as "'image' float32 [1, 8, 8, 3], 'mask' bool [8]".
std::string port_list(const std::vector<Port>& ports);

}  // namespace weft::cli
