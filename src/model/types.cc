#include "model/types.h"

namespace weft::model {

size_t byte_size(weft_type type, const weft_shape& shape) {
  size_t bytes = 0;
  require(weft_get_byte_size(type, &shape, &bytes));
  return bytes;
}

size_t element_count(const weft_shape& shape) { return byte_size(WEFT_U8, shape); }

weft_shape to_shape(const Integers& dims) {
  if (dims.size() > WEFT_MAX_RANK) refuse("a tensor has rank ", dims.size(), ", and the limit is ", WEFT_MAX_RANK);
  weft_shape shape{};
  for (const int64_t size : dims) {
    if (size < 0) invalid("a tensor has the dimension ", size);
    if (size > INT32_MAX) refuse("a tensor has the dimension ", size, ", and the limit is ", INT32_MAX);
    shape.dims[shape.rank++] = size;
  }
  return shape;
}

Integers to_integers(const weft_shape& shape) { return {shape.dims, shape.dims + shape.rank}; }

weft_list to_list(const Integers& values) {
  if (values.size() > WEFT_MAX_RANK) refuse("it names ", values.size(), " axes, and the limit is ", WEFT_MAX_RANK);
  weft_list list{.count = values.size()};
  std::ranges::copy(values, list.values);
  return list;
}

Integers count_up(int64_t first, int64_t last) {
  Integers values;
  for (int64_t value = first; value < last; ++value) values.push_back(value);
  return values;
}

size_t resolve_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) invalid("there is no axis ", axis, " in a tensor of rank ", rank);
  return axis < 0 ? axis + count : axis;
}

uint32_t positive(int64_t value, const char* what) {
  if (value <= 0 || value > INT32_MAX) refuse("the ", what, " is ", value);
  return static_cast<uint32_t>(value);
}

}  // namespace weft::model
