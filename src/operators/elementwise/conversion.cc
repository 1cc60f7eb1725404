#include "operators/elementwise/conversion.h"

#include "operators/elementwise/code_encoder.h"
#include "operators/elementwise/integer.h"
#include "ukernels/convert.h"
#include "ukernels/unary.h"

namespace weft {
namespace {

bool is_unbounded(Bounds bounds) { return bounds.min == Bounds{}.min && bounds.max == Bounds{}.max; }
bool holds_byte_codes(weft_type type) { return element_size(type) == 1 && type != WEFT_BOOL; }

// A plain 8-bit integer is a quantised one with a scale of 1.
TensorInfo as_quantized(TensorInfo tensor) {
  if (holds_byte_codes(tensor.type)) tensor.type = is_unsigned_byte(tensor.type) ? WEFT_QU8 : WEFT_QI8;
  return tensor;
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
  if (is_index(output.type)) {
    const bool wide = output.type == WEFT_I64;
    return {float_step(wide ? integer_cast_kernel(WEFT_F32, WEFT_I64) : kernels.convert.truncate_to_i32, "truncate",
                       {std::nearbyint(bounds.min), std::nearbyint(bounds.max)}),
            element_size(output.type)};
  }
  ElementwiseStage narrow = narrowing_stage(output, bounds, kernels);
  if (!holds_byte_codes(output.type)) return narrow;
  return join_stages({float_step(kernels.unary.truncate, "truncate")}, narrow, 1);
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
    case WEFT_I64: return {float_step(integer_cast_kernel(WEFT_I64, WEFT_F32), "from i64"), size};
    case WEFT_BOOL: return {float_step(kernels.convert.from_bool, "from bool"), size};
    default:
      const ElementwiseParams params{.factors = {input.quantization.scale},
                                     .zero_points = {input.quantization.zero_point}};
      return {{kernel_for(kernels.convert.dequantize, input.type), params, "dequantize", 0.25}, size};
  }
}

ElementwiseStage narrowing_stage(const TensorInfo& output, Bounds bounds, const Kernels& kernels) {
  const size_t size = element_size(output.type);
  switch (output.type) {
    case WEFT_F32:
      return {is_unbounded(bounds) ? ElementwiseFunction{} : float_step(kernels.unary.clamp, "clamp", bounds)};
    case WEFT_F16: return {float_step(kernels.convert.to_f16, "to f16", bounds), size};
    case WEFT_BF16: return {float_step(kernels.convert.to_bf16, "to bf16", bounds), size};
    case WEFT_BOOL: return {float_step(kernels.convert.to_bool, "to bool"), size};
    case WEFT_I32:
    case WEFT_I64:
      return join_stages({float_step(kernels.unary.round, "round")}, truncating_stage(output, bounds, kernels), size);
    default:
      ElementwiseParams params = CodeEncoder(as_quantized(output), bounds).params();
      params.factors[0] = output.quantization.scale;
      return {{kernel_for(kernels.convert.quantize, output.type), params, "quantize", 0.5}, size};
  }
}

ElementwiseFunction conversion_function(weft_op op, TensorInfo input, TensorInfo output, Bounds bounds,
                                        const Kernels& kernels) {
  if (op == WEFT_OP_CAST) input.quantization = output.quantization = {};
  const size_t size = element_size(output.type);
  if (same_encoding(input, output) && is_unbounded(bounds)) return copy_function(size);
  if (holds_byte_codes(input.type) && holds_byte_codes(output.type)) {
    const ByteTable table = tabulate_function([](double x) { return x; }, input, as_quantized(output), bounds);
    return table_function(table, "requantize", kernels);
  }
  const auto whole = [](const TensorInfo& x) { return !is_float(x.type) && x.quantization == Quantization{}; };
  if (whole(input) && whole(output) && (is_index(input.type) || is_index(output.type))) {
    return {integer_cast_kernel(input.type, output.type), {bounds.min, bounds.max}, "integer cast", 1.5};
  }
  const auto narrowing = op == WEFT_OP_CAST ? truncating_stage : narrowing_stage;
  return join_stages(widening_stage(input, kernels), narrowing(output, bounds, kernels), size).function;
}

}  // namespace weft
