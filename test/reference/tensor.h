// The reference shares no code with the library: only the public header's types.
#pragma once

#include <cstddef>
#include <vector>

#include "weft.h"

namespace weft::test {

using Dims = std::vector<size_t>;

size_t count_of(const Dims& dims);

inline bool shares_bytes(weft_type type) {
  return type == WEFT_QI4 || type == WEFT_QU4 || type == WEFT_QI2 || type == WEFT_QU2;
}

// A tensor that owns its elements, stored just as the library stores them.
struct Tensor {
  weft_type type = WEFT_F32;
  Dims dims;
  float scale = 1;
  int32_t zero_point = 0;
  std::vector<float> scales;  // By channel or by block, in place of `scale`.
  size_t scale_axis = 0, block_size = 0;
  std::vector<uint8_t> bytes;
  std::vector<int32_t> zero_points;  // One for each of `scales`, in place of `zero_point`.

  size_t size() const { return count_of(dims); }
  bool is_float() const { return type == WEFT_F32 || type == WEFT_F16 || type == WEFT_BF16; }
  bool is_quantized() const {
    return type == WEFT_QI8 || type == WEFT_QU8 || type == WEFT_QI16 || type == WEFT_QI32 || shares_bytes(type);
  }
  bool is_integer() const { return !is_float() && !is_quantized() && type != WEFT_BOOL; }
  size_t element_bytes() const;

  // Gives it this shape, filled with zero bytes.
  Tensor& resize(Dims new_dims);

  // What is stored, for all types but the floats. Setting saturates.
  int64_t code(size_t i) const;
  void set_code(size_t i, int64_t code);
  float scale_at(size_t i) const;
  int32_t zero_point_at(size_t i) const;

  // The real value. Setting rounds to nearest, ties to even, and saturates.
  double get(size_t i) const;
  void set(size_t i, double real);
  std::vector<double> values() const;

  // The row-major position of an index, and the reverse.
  size_t offset(const Dims& index) const;
  Dims index(size_t offset) const;
  // The position here that an index into a larger, broadcast shape refers to.
  size_t broadcast_offset(const Dims& index) const;

  // Points into this tensor.
  weft_tensor describe(weft_role role) const;
};

// A tensor like `model` in type and quantisation, with these real values.
Tensor make_tensor(const Dims& dims, const std::vector<double>& values, Tensor model = {});

weft_shape to_shape(const Dims& dims);
Dims to_dims(const weft_shape& shape);

}  // namespace weft::test
