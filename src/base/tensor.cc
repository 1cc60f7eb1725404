#include "base/tensor.h"

#include <fp16.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/arithmetic.h"

namespace weft {
namespace {

constexpr size_t kBlockMultiple = 32;

Status check_scale(float scale) {
  if (std::isfinite(scale) && scale > 0) return {};
  return invalid("the scale ", scale, " is not positive and finite");
}

Status check_zero_point(weft_type type, int32_t zero_point) {
  const int32_t nibble_zero = type == WEFT_QU4 ? 8 : 0;
  const CodeRange range = is_quantized4(type) ? CodeRange{nibble_zero, nibble_zero} : code_range(type);
  if (zero_point >= range.min && zero_point <= range.max) return {};
  return invalid("the zero point ", zero_point, " is outside [", range.min, ", ", range.max, "], the range for ", type);
}

Result<size_t> expected_scale_count(weft_type type, const Shape& shape, const weft_quantization& given) {
  if (given.axis >= shape.rank) return invalid("the quantisation axis ", given.axis, " is outside shape ", shape);
  if (given.block_size == 0) return shape[given.axis];
  if (!is_quantized4(type) || shape.rank != 2 || given.axis != 0) {
    return unsupported("scales by block need a 4-bit matrix with quantisation axis 0");
  }
  if (given.block_size % kBlockMultiple != 0 || shape[1] % given.block_size != 0) {
    return invalid("the block size ", given.block_size, " is not a multiple of 32 that divides ", shape[1]);
  }
  return shape.elements() / given.block_size;
}

}  // namespace

size_t TensorInfo::bytes() const {
  if (shape.elements() == 0) return 0;
  if (is_quantized4(type)) return shape.pixels() * divide_up(shape.channels(), 2);
  return (shape.pixels() - 1) * pixel_bytes() + shape.channels() * element_size(type);
}

Result<Quantization> make_quantization(weft_type type, const Shape& shape, const weft_quantization& given) {
  if (!is_quantized(type)) return Quantization{};
  WEFT_TRY(check_zero_point(type, given.zero_point));
  if (!given.scales) {
    if (given.scale_count || given.block_size) return invalid("a scale count or block size is given without scales");
    WEFT_TRY(check_scale(given.scale));
    return Quantization{.scale = given.scale, .zero_point = given.zero_point};
  }
  if (is_wide_code(type)) return unsupported("a tensor of type ", type, " has one scale");
  if (!is_float(given.scale_type)) return invalid("scales cannot be of type ", given.scale_type);
  WEFT_TRY_LET(count, expected_scale_count(type, shape, given));
  if (given.scale_count != count) return invalid(given.scale_count, " scales are given, but it takes ", count);
  auto scales = std::make_shared<std::vector<float>>(count);
  widen_floats(given.scale_type, given.scales, 0, count, scales->data());
  for (const float scale : *scales) WEFT_TRY(check_scale(scale));
  return Quantization{
      .zero_point = given.zero_point, .scales = std::move(scales), .axis = given.axis, .block_size = given.block_size};
}

int32_t quantize(float real, const TensorInfo& tensor) {
  const Quantization& quantization = tensor.quantization;
  if (std::isnan(real)) return quantization.zero_point;
  const CodeRange range = code_range(tensor.type);
  const double code = double{std::nearbyint(real / quantization.scale)} + quantization.zero_point;
  return static_cast<int32_t>(std::clamp<double>(code, range.min, range.max));
}

void widen_floats(weft_type type, const void* data, size_t first, size_t count, float* widened) {
  if (type == WEFT_F32) {
    std::copy_n(static_cast<const float*>(data) + first, count, widened);
    return;
  }
  const uint16_t* halves = static_cast<const uint16_t*>(data) + first;
  for (size_t i = 0; i < count; ++i) {
    widened[i] =
        type == WEFT_F16 ? fp16_ieee_to_fp32_value(halves[i]) : std::bit_cast<float>(uint32_t{halves[i]} << 16);
  }
}

}  // namespace weft

const char* weft_type_name(weft_type type) noexcept {
  constexpr const char* kNames[] = {"f32", "f16", "bf16", "i32", "i64", "i8",   "u8",  "bool",
                                    "qi8", "qu8", "qi4",  "qu4", "i16", "qi16", "qi32"};
  return weft::is_valid_type(type) ? kNames[type] : "unknown";
}
