// Elementwise functions of two tensors.
#include "ukernels/binary.h"

#include <algorithm>
#include <cmath>

#include "operators/elementwise/code_encoder.h"
#include "operators/elementwise/conversion.h"
#include "operators/elementwise/elementwise.h"
#include "operators/elementwise/integer.h"
#include "subgraph/graph/lowering.h"
#include "subgraph/kinds/elementwise.h"
#include "ukernels/unary.h"

namespace weft {
namespace {

struct BinaryOperation {
  weft_op op;
  ElementwiseKernel BinaryKernels::*kernel;
  double cycles = 0.3;  // For one float.
};

constexpr BinaryOperation kBinaryOperations[] = {
    {WEFT_OP_ADD, &BinaryKernels::add},
    {WEFT_OP_SUBTRACT, &BinaryKernels::subtract},
    {WEFT_OP_MULTIPLY, &BinaryKernels::multiply},
    {WEFT_OP_DIVIDE, &BinaryKernels::divide, 0.5},
    {WEFT_OP_MINIMUM, &BinaryKernels::minimum},
    {WEFT_OP_MAXIMUM, &BinaryKernels::maximum},
    {WEFT_OP_SQUARED_DIFFERENCE, &BinaryKernels::squared_difference},
    {WEFT_OP_POWER, &BinaryKernels::power, 12},
    {WEFT_OP_COPY_SIGN, &BinaryKernels::copy_sign},
    {WEFT_OP_FLOOR_DIVIDE, &BinaryKernels::floor_divide, 1.2},
    {WEFT_OP_FLOOR_MODULO, &BinaryKernels::floor_modulo, 1.8},
    {WEFT_OP_REMAINDER, &BinaryKernels::remainder, 1.5},
    {WEFT_OP_ATAN2, &BinaryKernels::atan2, 1.8},
    {WEFT_OP_PRELU, &BinaryKernels::prelu},
    {WEFT_OP_EQUAL, &BinaryKernels::equal},
    {WEFT_OP_NOT_EQUAL, &BinaryKernels::not_equal},
    {WEFT_OP_LESS, &BinaryKernels::less},
    {WEFT_OP_LESS_EQUAL, &BinaryKernels::less_equal},
    {WEFT_OP_GREATER, &BinaryKernels::greater},
    {WEFT_OP_GREATER_EQUAL, &BinaryKernels::greater_equal},
    // On 0 and 1.
    {WEFT_OP_LOGICAL_AND, &BinaryKernels::multiply},
    {WEFT_OP_LOGICAL_OR, &BinaryKernels::add},
};

const BinaryOperation* find_binary_operation(weft_op op) {
  const auto* found = std::ranges::find(kBinaryOperations, op, &BinaryOperation::op);
  return found == std::end(kBinaryOperations) ? nullptr : found;
}

bool binary_takes(weft_op op, weft_type x, weft_type y) {
  if (op == WEFT_OP_LOGICAL_AND || op == WEFT_OP_LOGICAL_OR) return x == WEFT_BOOL && y == WEFT_BOOL;
  if (is_comparison(op)) return y == WEFT_BOOL;
  if (!same_type_class(x, y)) return false;
  return is_integer(x) ? takes_integers(op) : is_real_valued(x) && find_binary_operation(op);
}

Status check_binary(const NodeView& node) {
  const weft_type a = node.input(0).type, b = node.input(1).type;
  if (!same_type_class(a, b) || !binary_takes(node.params.op, a, node.output().type)) return unsupported_types(node);
  return check_bounded_type(node);
}

// The exponent of a power of floats, if it is one constant that UnaryKernels::small_power takes.
std::optional<float> small_exponent(const NodeView& node) {
  const Value &base = node.input(0), &given = node.input(1);
  const bool one_constant = given.type == WEFT_F32 && given.data && given.shape.elements() == 1;
  if (node.params.op != WEFT_OP_POWER || !one_constant || base.shape != node.output().shape) return {};
  const float exponent = *static_cast<const float*>(given.data);
  const bool whole = exponent >= 1 && exponent <= kMostSmallPower && exponent == std::floor(exponent);
  return whole || exponent == 0.5F ? std::optional(exponent) : std::nullopt;
}

void lower_binary(const NodeView& node, Lowering& lowering) {
  lowering.add(
      make_elementwise(binary_function(node, lowering.kernels()), {node.input(0), node.input(1)}, node.output()), node);
}

// The minimum, maximum or squared difference of codes of one type, with the bits that floats would give.
std::optional<ElementwiseFunction> code_shortcut(const NodeView& node, const BinaryKernels& kernels) {
  constexpr float kLeastScale = 0x1p-100F, kMostScale = 0x1p100F;  // No real value leaves the range of fp32.
  const weft_op op = node.params.op;
  const TensorInfo &a = node.input(0), &b = node.input(1), &y = node.output();
  if (!is_quantized8(y.type) || a.type != y.type || b.type != y.type) return {};
  const auto [least, most] = std::minmax({a.quantization.scale, b.quantization.scale, y.quantization.scale});
  if (least < kLeastScale || most > kMostScale) return {};
  const std::string name = text(weft_op_name(op), " ", y.type);
  if (op == WEFT_OP_SQUARED_DIFFERENCE) {
    ElementwiseParams params = CodeEncoder(y, node.bounds()).params();
    params.alpha = y.quantization.scale;
    for (size_t i = 0; i < 2; ++i) {
      params.factors[i] = node.input(i).quantization.scale;
      params.zero_points[i] = node.input(i).quantization.zero_point;
    }
    return ElementwiseFunction{kernel_for(kernels.squared_difference_codes, y.type), params, name, 0.7};
  }
  const bool chooses = op == WEFT_OP_MINIMUM || op == WEFT_OP_MAXIMUM;
  if (!chooses || node.params.bounds.enabled || !same_encoding(a, y) || !same_encoding(b, y)) return {};
  const ElementwiseCodeKernels& choose = op == WEFT_OP_MAXIMUM ? kernels.maximum_codes : kernels.minimum_codes;
  return ElementwiseFunction{kernel_for(choose, y.type), {}, name, 0.1};
}

// Add, subtract or multiply on codes of one type, unless the scales are too far apart for those kernels.
std::optional<ElementwiseFunction> code_arithmetic(const NodeView& node, const Kernels& kernels) {
  const weft_op op = node.params.op;
  const weft_type type = node.output().type;
  const bool has_kernel = op == WEFT_OP_ADD || op == WEFT_OP_SUBTRACT || op == WEFT_OP_MULTIPLY;
  if (!has_kernel || !is_quantized8(type) || node.input(0).type != type || node.input(1).type != type) return {};
  const Quantization &a = node.input(0).quantization, &b = node.input(1).quantization;
  const double scale = node.output().quantization.scale;
  // From 256 on, every product but 0 saturates.
  const double first = op == WEFT_OP_MULTIPLY ? std::min(double{a.scale} * b.scale / scale, 256.0) : a.scale / scale;
  const double second = op == WEFT_OP_MULTIPLY ? 0 : b.scale / scale;
  if (std::max(first, second) > 0x1p21) return {};
  ElementwiseParams params = CodeEncoder(node.output(), node.bounds()).params();
  params.factors[0] = static_cast<float>(first);
  params.factors[1] = static_cast<float>(op == WEFT_OP_SUBTRACT ? -second : second);
  params.zero_points[0] = a.zero_point;
  params.zero_points[1] = b.zero_point;
  return ElementwiseFunction{
      kernel_for(op == WEFT_OP_MULTIPLY ? kernels.binary.multiply_codes : kernels.binary.add_codes, type), params,
      text(weft_op_name(op), " ", type), 0.5};
}

}  // namespace

ElementwiseFunction binary_function(const NodeView& node, const Kernels& kernels) {
  const weft_op op = node.params.op;
  const TensorInfo &a = node.input(0), &b = node.input(1), &y = node.output();
  const Bounds bounds = node.bounds();
  const std::string typed_name = text(weft_op_name(op), " ", a.type);
  if (is_integer(a.type)) return integer_function(op, a.type, bounds, kernels);
  if (const std::optional<float> exponent = small_exponent(node)) {
    return {kernels.unary.small_power, {bounds.min, bounds.max, *exponent}, "small power", 0.6};
  }
  if (std::optional<ElementwiseFunction> direct = code_shortcut(node, kernels.binary)) return *direct;
  if (std::optional<ElementwiseFunction> direct = code_arithmetic(node, kernels)) return *direct;

  const BinaryOperation& operation = *find_binary_operation(op);
  const ElementwiseKernel kernel = kernels.binary.*operation.kernel;
  if (is_float(a.type)) return {kernel, {bounds.min, bounds.max}, weft_op_name(op), operation.cycles};
  return staged_function({widening_stage(a, kernels), widening_stage(b, kernels)},
                         {kernel, {Bounds{}.min, Bounds{}.max}, typed_name, operation.cycles},
                         is_comparison(op) ? ElementwiseStage{{}, 1} : narrowing_stage(y, bounds, kernels));
}

extern const NodeKind kBinaryKind = {.inputs = {2, 2},
                                     .takes_bounds = true,
                                     .takes_pixel_strides = true,
                                     .overwrites_inputs = true,
                                     .check = check_binary,
                                     .infer = infer_broadcast_shape,
                                     .lower = lower_binary,
                                     .permute = permute_elementwise};

}  // namespace weft
