#include "xnnpack/scalar_operations.h"

#include <bit>
#include <cmath>
#include <utility>

namespace weft::xnn {
namespace {

uint32_t bits_of(int32_t x) { return static_cast<uint32_t>(x); }

// Never negative.
int32_t euclidean_remainder(int32_t a, int32_t b) {
  const int64_t size = std::abs(int64_t{b});
  return b == 0 ? 0 : static_cast<int32_t>((a % size + size) % size);
}

int32_t euclidean_quotient(int32_t a, int32_t b) {
  return b == 0 ? 0 : static_cast<int32_t>((int64_t{a} - euclidean_remainder(a, b)) / b);
}

// Wraps around. A negative exponent divides 1 by the power.
int32_t integer_power(int32_t base, int32_t exponent) {
  uint32_t power = 1, square = bits_of(base);
  for (int64_t left = std::abs(int64_t{exponent}); left != 0; left /= 2, square *= square) {
    if (left % 2 != 0) power *= square;
  }
  return exponent < 0 ? euclidean_quotient(1, static_cast<int32_t>(power)) : static_cast<int32_t>(power);
}

constexpr std::pair<xnn_unary_operator, ScalarOperation> kScalarUnary[] = {
    {xnn_unary_count_leading_zeros, {"leading_zeros", [](int32_t x, int32_t) { return std::countl_zero(bits_of(x)); }}},
    {xnn_unary_popcount, {"popcount", [](int32_t x, int32_t) { return std::popcount(bits_of(x)); }}},
    {xnn_unary_cube_root, {"cube_root", nullptr, [](float x, float) { return std::cbrt(x); }}},
};

constexpr std::pair<xnn_binary_operator, ScalarOperation> kScalarBinary[] = {
    {xnn_binary_divide, {"divide", euclidean_quotient}},
    {xnn_binary_pow, {"power", integer_power}},
    {xnn_binary_copysign,
     {"copy_sign", [](int32_t a, int32_t b) { return (a < 0) == (b < 0) ? a : static_cast<int32_t>(0 - bits_of(a)); }}},
    {xnn_binary_modulus, {"modulus", euclidean_remainder, [](float a, float b) { return std::fmod(a, b); }}},
    {xnn_binary_shift_left,
     {"shift_left", [](int32_t a, int32_t b) { return static_cast<int32_t>(bits_of(a) << (b & 31)); }}},
    {xnn_binary_shift_right_logical,
     {"shift_right_logical", [](int32_t a, int32_t b) { return static_cast<int32_t>(bits_of(a) >> (b & 31)); }}},
    {xnn_binary_shift_right_arithmetic, {"shift_right", [](int32_t a, int32_t b) { return a >> (b & 31); }}},
};

// The operands broadcast as those of an addition do.
weft_status infer_broadcast(void*, size_t, const weft_shape* inputs, size_t, weft_shape* output) {
  const weft_node add{WEFT_OP_ADD};
  const weft_tensor a{WEFT_F32, inputs[0]}, b{WEFT_F32, inputs[1]};
  const weft_tensor* const operands[] = {&a, &b};
  return weft_check_node(&add, 2, operands, 1, operands, output);
}

// Where an input holds the element for position `index` of the output.
size_t broadcast_position(size_t index, const weft_shape& output, const weft_shape& input) {
  size_t position = 0, stride = 1;
  for (size_t back = 1; back <= input.rank; ++back) {
    const size_t size = input.dims[input.rank - back];
    if (size != 1) position += index % size * stride;
    index /= output.dims[output.rank - back];
    stride *= size;
  }
  return position;
}

template <class T, T (*ScalarOperation::*Function)(T, T)>
weft_status run_scalar(void* context, const weft_custom_call* call) {
  const auto function = static_cast<const ScalarOperation*>(context)->*Function;
  const weft_shape& shape = call->output_shapes[0];
  const auto operand = [&](size_t input, size_t index) {
    return static_cast<const T*>(call->inputs[input])[broadcast_position(index, shape, call->input_shapes[input])];
  };
  const size_t count = element_count(shape);
  for (size_t i = 0; i < count; ++i) static_cast<T*>(call->outputs[0])[i] = function(operand(0, i), operand(1, i));
  return WEFT_OK;
}

}  // namespace

const ScalarOperation* scalar_operation(xnn_unary_operator type) {
  for (const auto& [key, operation] : kScalarUnary) {
    if (key == type) return &operation;
  }
  return nullptr;
}

const ScalarOperation* scalar_operation(xnn_binary_operator type, bool integers) {
  for (const auto& [key, operation] : kScalarBinary) {
    if (key == type && (integers || operation.real)) return &operation;
  }
  return nullptr;
}

void add_scalar_operation(Definition& graph, const ScalarOperation& operation, const weft_bounds& bounds, Id a, Id b,
                          Id output) {
  const auto is_integer = [&](Id id) { return graph.value(id).tensor.type == WEFT_I32; };
  const bool integers = is_integer(output);
  require(is_integer(a) == integers && is_integer(b) == integers &&
              (integers ? operation.integer != nullptr : operation.real != nullptr),
          "the operator does not take these datatypes");
  const weft_type type = integers ? WEFT_I32 : WEFT_F32;
  const auto widened = [&](Id id) {
    return graph.value(id).tensor.type == type ? id : graph.compute({WEFT_OP_CONVERT}, {id}, type);
  };
  const weft_custom custom{
      infer_broadcast,
      integers ? run_scalar<int32_t, &ScalarOperation::integer> : run_scalar<float, &ScalarOperation::real>,
      const_cast<ScalarOperation*>(&operation)};
  const Id first = widened(a), second = a == b ? first : widened(b);
  const Id result =
      graph.compute({.op = WEFT_OP_CUSTOM, .name = operation.name, .custom = custom}, {first, second}, type);
  graph.add_node({.op = WEFT_OP_CONVERT, .bounds = bounds}, {result}, {output});
}

}  // namespace weft::xnn
