#include "onnx/rules/codes.h"

#include <cmath>
#include <cstring>

namespace weft::onnx {
namespace {

// The type that gives these integers a scale.
std::optional<weft_type> quantized_type(weft_type type) {
  switch (type) {
    case WEFT_I8: return WEFT_QI8;
    case WEFT_U8: return WEFT_QU8;
    case WEFT_I16: return WEFT_QI16;
    case WEFT_I32: return WEFT_QI32;
    case WEFT_QI4:
    case WEFT_QU4:
    case WEFT_QI2:
    case WEFT_QU2: return type;
    default: return std::nullopt;
  }
}

bool has_narrow_codes(Value x) { return x.encoding().quantization.scale != 0; }
Value codes_as_floats(Value x) { return has_narrow_codes(x) ? convert(x, WEFT_F32) : cast(x, WEFT_F32); }

const int32_t* zero_point_table(Value zero_point) {
  const Integers values =
      has_narrow_codes(zero_point) ? cast(codes_as_floats(zero_point), WEFT_I32).integers() : zero_point.integers();
  auto* table = reinterpret_cast<int32_t*>(zero_point.builder().allocate(values.size() * sizeof(int32_t)));
  std::ranges::copy(values, table);
  return table;
}

// `like` has the shape of the codes. It may have several scales only if it is a constant.
std::optional<Encoding> encoding_for(weft_type type, const Scaling& scaling, Value like, bool constant) {
  const auto [scale, zero_point, axis, block_size] = scaling;
  const std::optional<weft_type> scaled = quantized_type(type);
  if (!scaled || !scale.is_constant() || (zero_point && !zero_point.is_constant())) return std::nullopt;
  const size_t count = scale.elements(), zero_count = zero_point ? zero_point.elements() : 0;
  if (!is_float(scale.type()) || count == 0 || (zero_point && zero_count != count && zero_count != 1)) {
    return std::nullopt;
  }

  const int32_t* zero_points = zero_point ? zero_point_table(zero_point) : nullptr;
  weft_quantization quantization{.zero_point = zero_points ? zero_points[0] : 0};
  if (count == 1) {
    quantization.scale = scale.real();
    return std::isnormal(quantization.scale) && quantization.scale > 0 ? std::optional(Encoding(*scaled, quantization))
                                                                       : std::nullopt;
  }
  if (!constant || type == WEFT_I16 || block_size < 0) return std::nullopt;
  quantization.axis = like.axis(axis);
  if (block_size != 0) {
    if (like.rank() != 2 || scale.rank() != 2 || type == WEFT_I32) return std::nullopt;
    quantization.axis = 1 - quantization.axis;  // The core names the axis that is not cut.
    quantization.block_size = block_size;
    if (scale.size(static_cast<int64_t>(quantization.axis)) != like.size(static_cast<int64_t>(quantization.axis))) {
      return std::nullopt;
    }
  }
  quantization.scale_count = count;
  quantization.scales = scale.bytes().data();
  quantization.scale_type = scale.type();
  if (std::any_of(zero_points, zero_points + zero_count, [&](int32_t other) { return other != zero_points[0]; })) {
    quantization.zero_point = 0;
    quantization.zero_points = zero_points;
  }
  return Encoding(*scaled, quantization);
}

// A scale or a zero point, as floats that broadcast against x.
Value spread_over(Value parameter, const Scaling& scaling, Value x) {
  parameter = codes_as_floats(parameter);
  if (parameter.rank() == 0) return parameter;
  if (scaling.block_size == 0 && parameter.elements() == 1) return as_scalar(parameter);
  const auto axis = static_cast<int64_t>(x.axis(scaling.axis));
  if (scaling.block_size == 0) return along_axis(parameter, axis, rank_of(x));
  const double block_size = positive(scaling.block_size, "block size");
  return gather(parameter, count_to(size_of(x, axis)) / block_size, axis);
}

}  // namespace

Value with_scaling(Value codes, const Scaling& scaling) {
  const std::optional<Encoding> encoding = encoding_for(codes.type(), scaling, codes, codes.is_constant());
  return encoding ? codes.builder().reinterpret(codes, *encoding) : Value();
}

Value dequantize(Value codes, const Scaling& scaling) {
  if (is_float(codes.type())) refuse("its codes are floats");
  if (const Value scaled = with_scaling(codes, scaling)) return convert(scaled, WEFT_F32);
  Value steps = codes_as_floats(codes);
  if (scaling.zero_point) steps = steps - spread_over(scaling.zero_point, scaling, steps);
  return steps * spread_over(scaling.scale, scaling, steps);
}

Value quantize(Value x, const Scaling& scaling, weft_type type) {
  if (type != WEFT_U8 && type != WEFT_I8 && type != WEFT_I16) refuse("it quantises to ", type);
  if (!is_float(x.type())) x = cast(x, WEFT_F32);
  if (const std::optional<Encoding> encoding = encoding_for(type, scaling, x, false)) {
    return x.builder().reinterpret(convert(x, *encoding), type);
  }
  Value steps = unary(WEFT_OP_ROUND, x / spread_over(scaling.scale, scaling, x));
  if (scaling.zero_point) steps = steps + spread_over(scaling.zero_point, scaling, x);
  return cast(steps, type);
}

}  // namespace weft::onnx
