// Elementwise functions of one tensor.
#include "ukernels/unary.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "operators/elementwise/conversion.h"
#include "operators/elementwise/elementwise.h"
#include "operators/elementwise/integer.h"
#include "operators/elementwise/portable.h"
#include "subgraph/graph/lowering.h"
#include "subgraph/kinds/elementwise.h"

namespace weft {
namespace {

struct UnaryOperation {
  weft_op op;
  ElementwiseKernel UnaryKernels::*kernel;  // Null if `exact` serves floats too.
  double cycles;                            // For one float.
  double (*exact)(double x, double alpha);  // For the tables of quantised types.
};

constexpr UnaryOperation kUnaryOperations[] = {
    {WEFT_OP_CLAMP, &UnaryKernels::clamp, 0.2, [](double x, double) { return x; }},
    {WEFT_OP_ABS, &UnaryKernels::abs, 0.2, [](double x, double) { return std::abs(x); }},
    {WEFT_OP_NEGATE, &UnaryKernels::negate, 0.2, [](double x, double) { return -x; }},
    {WEFT_OP_SQUARE, &UnaryKernels::square, 0.2, [](double x, double) { return x * x; }},
    {WEFT_OP_SQRT, &UnaryKernels::sqrt, 0.7, [](double x, double) { return std::sqrt(x); }},
    {WEFT_OP_RSQRT, &UnaryKernels::rsqrt, 1.1, [](double x, double) { return 1 / std::sqrt(x); }},
    {WEFT_OP_FLOOR, &UnaryKernels::floor, 0.4, [](double x, double) { return std::floor(x); }},
    {WEFT_OP_CEIL, &UnaryKernels::ceil, 0.4, [](double x, double) { return std::ceil(x); }},
    {WEFT_OP_ROUND, &UnaryKernels::round, 0.3, [](double x, double) { return std::nearbyint(x); }},
    {WEFT_OP_TRUNCATE, &UnaryKernels::truncate, 0.4, [](double x, double) { return std::trunc(x); }},
    {WEFT_OP_SIGN, &UnaryKernels::sign, 0.4, [](double x, double) { return x == 0 ? x : std::copysign(1.0, x); }},
    {WEFT_OP_EXP, &UnaryKernels::exp, 1.2, [](double x, double) { return std::exp(x); }},
    {WEFT_OP_LOG, &UnaryKernels::log, 1.5, [](double x, double) { return std::log(x); }},
    {WEFT_OP_SIN, &UnaryKernels::sin, 2, [](double x, double) { return std::sin(x); }},
    {WEFT_OP_COS, &UnaryKernels::cos, 2, [](double x, double) { return std::cos(x); }},
    {WEFT_OP_TANH, &UnaryKernels::tanh, 1.2, [](double x, double) { return std::tanh(x); }},
    {WEFT_OP_SIGMOID, &UnaryKernels::sigmoid, 0.8, [](double x, double) { return 1 / (1 + std::exp(-x)); }},
    {WEFT_OP_ELU, &UnaryKernels::elu, 1.2, [](double x, double alpha) { return x < 0 ? alpha * std::expm1(x) : x; }},
    {WEFT_OP_LEAKY_RELU, &UnaryKernels::leaky_relu, 0.25, [](double x, double alpha) { return x < 0 ? alpha * x : x; }},
    {WEFT_OP_GELU, &UnaryKernels::gelu, 0.7,
     [](double x, double) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }},
    {WEFT_OP_GELU_TANH, &UnaryKernels::gelu_tanh, 1.1,
     [](double x, double) { return x / 2 * (1 + std::tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))); }},
    {WEFT_OP_SILU, &UnaryKernels::silu, 0.8, [](double x, double) { return x / (1 + std::exp(-x)); }},
    {WEFT_OP_HARD_SWISH, &UnaryKernels::hard_swish, 0.3,
     [](double x, double) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }},
    {WEFT_OP_ERF, &UnaryKernels::erf, 1.8, [](double x, double) { return std::erf(x); }},
    {WEFT_OP_SOFTPLUS, &UnaryKernels::softplus, 2.2,
     [](double x, double) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }},
    {WEFT_OP_TAN, &UnaryKernels::tan, 4, [](double x, double) { return std::tan(x); }},
    {WEFT_OP_ATAN, &UnaryKernels::atan, 1.6, [](double x, double) { return std::atan(x); }},
    {WEFT_OP_ASIN, nullptr, 50, [](double x, double) { return std::asin(x); }},
    {WEFT_OP_ACOS, nullptr, 50, [](double x, double) { return std::acos(x); }},
    {WEFT_OP_SINH, nullptr, 50, [](double x, double) { return std::sinh(x); }},
    {WEFT_OP_COSH, nullptr, 50, [](double x, double) { return std::cosh(x); }},
    {WEFT_OP_ASINH, nullptr, 50, [](double x, double) { return std::asinh(x); }},
    {WEFT_OP_ACOSH, nullptr, 50, [](double x, double) { return std::acosh(x); }},
    {WEFT_OP_ATANH, nullptr, 50, [](double x, double) { return std::atanh(x); }},
};

const UnaryOperation* find_unary_operation(weft_op op) {
  const auto* found = std::ranges::find(kUnaryOperations, op, &UnaryOperation::op);
  return found == std::end(kUnaryOperations) ? nullptr : found;
}

// Applies the UnaryOperation in `data` to floats.
void apply_exactly(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const auto exact = static_cast<const UnaryOperation*>(params.data)->exact;
  fill_block<float>(block, [&](size_t row, size_t column) {
    const double result = exact(element_at<float>(block.inputs[0], row, column), params.alpha);
    return std::clamp<double>(result, params.min, params.max);
  });
}

Status check_unary(const NodeView& node) {
  const weft_op op = node.params.op;
  const weft_type x = node.input(0).type;
  const bool taken = op == WEFT_OP_LOGICAL_NOT ? x == WEFT_BOOL
                     : is_integer(x)           ? takes_integers(op)
                                               : is_real_valued(x) && find_unary_operation(op);
  if (!taken || !same_type_class(x, node.output().type)) return unsupported_types(node);
  if ((op == WEFT_OP_ELU || op == WEFT_OP_LEAKY_RELU) && !std::isfinite(node.params.alpha)) {
    return invalid("alpha is ", node.params.alpha, ", which is not finite");
  }
  return check_bounded_type(node);
}

void lower_unary(const NodeView& node, Lowering& lowering) {
  lowering.add(make_elementwise(unary_function(node, lowering.kernels()), {node.input(0)}, node.output()), node);
}

}  // namespace

ElementwiseFunction unary_function(const NodeView& node, const Kernels& kernels) {
  const weft_op op = node.params.op;
  const char* name = weft_op_name(op);
  if (op == WEFT_OP_LOGICAL_NOT) return table_function({1}, name, kernels);

  const TensorInfo& x = node.input(0);
  const float alpha = op == WEFT_OP_ELU && node.params.alpha == 0 ? 1 : node.params.alpha;
  if (is_integer(x.type)) return integer_function(op, x.type, node.bounds(), kernels);
  const UnaryOperation& operation = *find_unary_operation(op);
  if (!is_quantized8(x.type)) {
    const ElementwiseParams params{
        .min = node.bounds().min, .max = node.bounds().max, .alpha = alpha, .data = &operation};
    return {operation.kernel ? kernels.unary.*operation.kernel : apply_exactly, params, name, operation.cycles};
  }
  const auto exact = [&](double real) { return operation.exact(real, alpha); };
  return table_function(tabulate_function(exact, x, node.output(), node.bounds()), text(name, " table"), kernels);
}

double exact_unary(weft_op op, double x) { return find_unary_operation(op)->exact(x, 0); }

extern const NodeKind kUnaryKind = {.takes_bounds = true,
                                    .takes_pixel_strides = true,
                                    .overwrites_inputs = true,
                                    .check = check_unary,
                                    .infer = infer_same_shape,
                                    .lower = lower_unary,
                                    .permute = permute_elementwise};

}  // namespace weft
