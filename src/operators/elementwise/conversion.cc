#include "operators/elementwise/conversion.h"

#include "operators/elementwise/code_encoder.h"
#include "operators/elementwise/integer.h"
#include "operators/elementwise/portable.h"
#include "ukernels/convert.h"
#include "ukernels/unary.h"

namespace weft {
namespace {

// A small integer is a quantised one with a scale of 1.
TensorInfo as_quantized(TensorInfo tensor) {
  if (holds_byte_codes(tensor.type)) tensor.type = is_unsigned_byte(tensor.type) ? WEFT_QU8 : WEFT_QI8;
  if (tensor.type == WEFT_I16) tensor.type = WEFT_QI16;
  return tensor;
}

// As the kernels for narrower codes, in double precision.
void dequantize_i32(const ElementwiseBlock& block, const ElementwiseParams& params) {
  fill_block<float>(block, [&](size_t row, size_t column) {
    const double code = element_at<int32_t>(block.inputs[0], row, column);
    return (code - params.zero_points[0]) * params.factors[0];
  });
}

// Its bounds are real values.
void quantize_i32(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const TensorInfo encoding{WEFT_QI32, {}, {.scale = params.factors[0], .zero_point = params.output_zero_point}};
  const CodeRange codes = Bounds{params.min, params.max}.codes(encoding);
  fill_block<int32_t>(block, [&](size_t row, size_t column) {
    return std::clamp(quantize(element_at<float>(block.inputs[0], row, column), encoding), codes.min, codes.max);
  });
}

ElementwiseFunction float_step(ElementwiseKernel kernel, const char* name, Bounds bounds = {}) {
  return {kernel, {bounds.min, bounds.max}, name, 0.3};
}

// `second` after `first`, with floats between them.
ElementwiseStage join_stages(const ElementwiseStage& first, const ElementwiseStage& second, size_t output_bytes) {
  if (!first.function.kernel) return {second.function, output_bytes};
  if (!second.function.kernel) return {first.function, output_bytes};
  return {staged_function({{{}, first.element_bytes}}, first.function, second), output_bytes};
}

ElementwiseStage truncating_stage(const TensorInfo& output, Bounds bounds, const Kernels& kernels) {
  const size_t size = element_size(output.type);
  const Bounds whole{std::nearbyint(bounds.min), std::nearbyint(bounds.max)};
  if (output.type == WEFT_I64) return {integer_cast(WEFT_F32, WEFT_I64, Overflow::kSaturate, whole, kernels), size};
  if (output.type == WEFT_I32 || output.type == WEFT_QI32) {
    return {float_step(kernels.convert.truncate_to_i32, "truncate", whole), size};
  }
  ElementwiseStage narrow = narrowing_stage(output, bounds, kernels);
  if (is_float(output.type) || output.type == WEFT_BOOL) return narrow;
  return join_stages({float_step(kernels.unary.truncate, "truncate")}, narrow, size);
}

ElementwiseKernel dequantizing_kernel(weft_type type, const ConvertKernels& kernels) {
  if (type == WEFT_QI32) return dequantize_i32;
  return element_size(type) == 2 ? kernels.dequantize_i16 : kernel_for(kernels.dequantize, type);
}

ElementwiseFunction quantizing_function(const TensorInfo& output, Bounds bounds, const ConvertKernels& kernels) {
  const Quantization& quantization = output.quantization;
  if (output.type == WEFT_QI32) {
    const ElementwiseParams params{.min = bounds.min,
                                   .max = bounds.max,
                                   .factors = {quantization.scale},
                                   .output_zero_point = quantization.zero_point};
    return {quantize_i32, params, "quantize", 10};
  }
  ElementwiseParams params = CodeEncoder(as_quantized(output), bounds).params();
  params.factors[0] = quantization.scale;
  const bool wide = element_size(output.type) == 2;
  return {wide ? kernels.quantize_i16 : kernel_for(kernels.quantize, output.type), params, "quantize", 0.5};
}

}  // namespace

ByteTable tabulate_function(const std::function<double(double)>& function, const TensorInfo& input,
                            const TensorInfo& output, Bounds bounds) {
  const CodeEncoder encode(output, bounds);
  ByteTable table;
  for (size_t byte = 0; byte < table.size(); ++byte) {
    const double steps = code_of(byte, input.type) - input.quantization.zero_point;
    table[byte] = encode(function(steps * input.quantization.scale));
  }
  return table;
}

ElementwiseStage widening_stage(const TensorInfo& input, const Kernels& kernels) {
  const size_t size = element_size(input.type);
  switch (input.type) {
    case WEFT_F32: return {};
    case WEFT_F16: return {float_step(kernels.convert.from_f16, "from f16"), size};
    case WEFT_BF16: return {float_step(kernels.convert.from_bf16, "from bf16"), size};
    case WEFT_I32: return {float_step(kernels.convert.from_i32, "from i32"), size};
    case WEFT_I64: return {integer_cast(WEFT_I64, WEFT_F32, Overflow::kSaturate, {}, kernels), size};
    case WEFT_BOOL: return {float_step(kernels.convert.from_bool, "from bool"), size};
    default:
      const ElementwiseParams params{.factors = {input.quantization.scale},
                                     .zero_points = {input.quantization.zero_point}};
      return {{dequantizing_kernel(input.type, kernels.convert), params, "dequantize", 0.25}, size};
  }
}

ElementwiseStage narrowing_stage(const TensorInfo& output, Bounds bounds, const Kernels& kernels) {
  const size_t size = element_size(output.type);
  switch (output.type) {
    case WEFT_F32:
      return {bounds.are_open() ? ElementwiseFunction{} : float_step(kernels.unary.clamp, "clamp", bounds)};
    case WEFT_F16: return {float_step(kernels.convert.to_f16, "to f16", bounds), size};
    case WEFT_BF16: return {float_step(kernels.convert.to_bf16, "to bf16", bounds), size};
    case WEFT_BOOL: return {float_step(kernels.convert.to_bool, "to bool"), size};
    case WEFT_I32:
    case WEFT_I64:
      return join_stages({float_step(kernels.unary.round, "round")}, truncating_stage(output, bounds, kernels), size);
    default: return {quantizing_function(output, bounds, kernels.convert), size};
  }
}

ElementwiseFunction conversion_function(weft_op op, TensorInfo input, TensorInfo output, Bounds bounds,
                                        const Kernels& kernels) {
  if (op == WEFT_OP_CAST) input.quantization = output.quantization = {};
  const size_t size = element_size(output.type);
  if (same_encoding(input, output) && bounds.are_open()) return copy_function(size);
  if (holds_byte_codes(input.type) && holds_byte_codes(output.type)) {
    const ByteTable table = tabulate_function([](double x) { return x; }, input, as_quantized(output), bounds);
    return table_function(table, "requantize", kernels);
  }
  const auto whole = [](const TensorInfo& x) { return !is_float(x.type) && x.quantization == Quantization{}; };
  if (whole(input) && whole(output)) return integer_cast(input.type, output.type, Overflow::kSaturate, bounds, kernels);
  const auto narrowing = op == WEFT_OP_CAST ? truncating_stage : narrowing_stage;
  return join_stages(widening_stage(input, kernels), narrowing(output, bounds, kernels), size).function;
}

}  // namespace weft
