#include "base/tensor.h"

#include <fp16.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "base/arithmetic.h"

namespace weft {
namespace {

Status check_scale(float scale) {
  if (std::isfinite(scale)) return {};
  return invalid("the scale ", scale, " is not finite");
}

Status check_zero_point(weft_type type, CodeRange range, int32_t zero_point) {
  if (zero_point >= range.min && zero_point <= range.max) return {};
  return invalid("the zero point ", zero_point, " is outside [", range.min, ", ", range.max, "], the range for ", type);
}

Result<size_t> expected_scale_count(const Shape& shape, const weft_quantization& given) {
  if (given.axis >= shape.rank) return invalid("the quantisation axis ", given.axis, " is outside shape ", shape);
  if (given.block_size == 0) return shape[given.axis];
  if (shape.rank != 2) return unsupported("scales by block need a matrix, not shape ", shape);
  return shape[given.axis] * divide_up(shape[1 - given.axis], given.block_size);
}

// Zero points that are all equal are kept as one.
Status copy_zero_points(weft_type type, std::span<const int32_t> given, Quantization& quantization) {
  if (given.empty()) return {};
  const auto [least, most] = std::ranges::minmax(given);
  const bool equal = least == most;
  const CodeRange range = code_range(type == WEFT_QI32 && !equal ? WEFT_QI16 : type);
  WEFT_TRY(check_zero_point(type, range, least));
  WEFT_TRY(check_zero_point(type, range, most));
  quantization.zero_point = equal ? least : 0;
  if (!equal) quantization.zero_points = std::make_shared<std::vector<int16_t>>(given.begin(), given.end());
  return {};
}

}  // namespace

size_t dense_bytes(weft_type type, const weft_shape& shape) {
  size_t pixels = 1, channels = 1;
  for (const size_t size : std::span(shape.dims, shape.rank)) pixels *= std::exchange(channels, size);
  return pixels * (is_sub_byte(type) ? divide_up(channels, 8 / element_bits(type)) : channels * element_size(type));
}

size_t TensorInfo::bytes() const {
  const size_t dense = dense_bytes(type, shape);
  if (dense == 0 || pixel_stride == 0) return dense;
  return (shape.pixels() - 1) * pixel_bytes() + shape.channels() * element_size(type);
}

Result<Quantization> make_quantization(weft_type type, const Shape& shape, const weft_quantization& given) {
  if (!is_quantized(type)) return Quantization{};
  if (!given.zero_points) WEFT_TRY(check_zero_point(type, code_range(type), given.zero_point));
  if (!given.scales) {
    if (given.scale_count || given.block_size || given.zero_points) {
      return invalid("a scale count, a block size or zero points are given without scales");
    }
    WEFT_TRY(check_scale(given.scale));
    return Quantization{.scale = given.scale, .zero_point = given.zero_point};
  }
  if (!is_float(given.scale_type)) return invalid("scales cannot be of type ", given.scale_type);
  WEFT_TRY_LET(count, expected_scale_count(shape, given));
  if (given.scale_count != count) return invalid(given.scale_count, " scales are given, but it takes ", count);
  auto scales = std::make_shared<std::vector<float>>(count);
  widen_floats(given.scale_type, given.scales, 0, count, scales->data());
  const auto bad_scale = std::ranges::find_if(*scales, [](float scale) { return !std::isfinite(scale); });
  if (bad_scale != scales->end()) return check_scale(*bad_scale);
  Quantization quantization{.zero_point = given.zero_points ? 0 : given.zero_point,
                            .scales = std::move(scales),
                            .axis = given.axis,
                            .block_size = given.block_size};
  if (given.zero_points) WEFT_TRY(copy_zero_points(type, {given.zero_points, count}, quantization));
  return quantization;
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
  constexpr const char* kNames[] = {"f32", "f16", "bf16", "i32", "i64",  "i8",   "u8",  "bool", "qi8",
                                    "qu8", "qi4", "qu4",  "i16", "qi16", "qi32", "qi2", "qu2"};
  return weft::is_valid_type(type) ? kNames[type] : "unknown";
}
