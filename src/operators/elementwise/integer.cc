#include "operators/elementwise/integer.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "operators/elementwise/code_encoder.h"
#include "operators/elementwise/portable.h"
#include "ukernels/binary.h"
#include "ukernels/convert.h"

namespace weft {
namespace {

// The bounds as whole numbers within a type's range.
template <class T>
std::pair<int64_t, int64_t> integer_bounds(const ElementwiseParams& params) {
  const auto fit = [](float bound) {
    return std::clamp<int64_t>(nearest_integer(bound), std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  };
  return {fit(params.min), fit(params.max)};
}

// Unsigned arithmetic, which wraps around.
using Word = uint64_t;
constexpr Word kWordBits = 64;

Word integer_quotient(int64_t a, int64_t b) { return b == 0 ? 0 : b == -1 ? -Word(a) : Word(a / b); }

int64_t integer_remainder(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }

// Whether the quotient that is rounded down is one less than the truncated one.
bool floor_is_lower(int64_t a, int64_t b) { return integer_remainder(a, b) != 0 && (a < 0) != (b < 0); }

Word integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  Word result = 1;
  for (Word square = base, rest = exponent; rest != 0; square *= square, rest /= 2) result *= rest % 2 ? square : 1;
  return result;
}

template <weft_op kOp>
Word integer_result(int64_t a, int64_t b) {
  switch (kOp) {
    case WEFT_OP_ABS: return a < 0 ? -Word(a) : Word(a);
    case WEFT_OP_NEGATE: return -Word(a);
    case WEFT_OP_SQUARE: return Word(a) * Word(a);
    case WEFT_OP_SIGN: return (a > 0) - (a < 0);
    case WEFT_OP_ADD: return Word(a) + Word(b);
    case WEFT_OP_SUBTRACT: return Word(a) - Word(b);
    case WEFT_OP_MULTIPLY: return Word(a) * Word(b);
    case WEFT_OP_DIVIDE: return integer_quotient(a, b);
    case WEFT_OP_FLOOR_DIVIDE: return integer_quotient(a, b) - floor_is_lower(a, b);
    case WEFT_OP_MINIMUM: return std::min(a, b);
    case WEFT_OP_MAXIMUM: return std::max(a, b);
    case WEFT_OP_SQUARED_DIFFERENCE: return (Word(a) - Word(b)) * (Word(a) - Word(b));
    case WEFT_OP_POWER: return integer_power(a, b);
    case WEFT_OP_REMAINDER: return integer_remainder(a, b);
    case WEFT_OP_FLOOR_MODULO: return integer_remainder(a, b) + (floor_is_lower(a, b) ? b : 0);
    case WEFT_OP_BITWISE_NOT: return ~a;
    case WEFT_OP_BITWISE_AND: return a & b;
    case WEFT_OP_BITWISE_OR: return a | b;
    case WEFT_OP_BITWISE_XOR: return a ^ b;
    case WEFT_OP_SHIFT_LEFT: return Word(b) < kWordBits ? Word(a) << b : 0;
    case WEFT_OP_SHIFT_RIGHT: return a >> std::min(Word(b), kWordBits - 1);
    case WEFT_OP_EQUAL: return a == b;
    case WEFT_OP_NOT_EQUAL: return a != b;
    case WEFT_OP_LESS: return a < b;
    case WEFT_OP_LESS_EQUAL: return a <= b;
    case WEFT_OP_GREATER: return a > b;
    case WEFT_OP_GREATER_EQUAL: return a >= b;
    default: return a;
  }
}

// Of the operations above.
constexpr size_t input_count(weft_op op) {
  const bool is_unary = op == WEFT_OP_ABS || op == WEFT_OP_NEGATE || op == WEFT_OP_SQUARE || op == WEFT_OP_SIGN ||
                        op == WEFT_OP_CLAMP || op == WEFT_OP_BITWISE_NOT;
  return is_unary ? 1 : 2;
}

template <class T, weft_op kOp>
void integer_block(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const auto result = [a = block.inputs[0], b = block.inputs[input_count(kOp) - 1]](size_t row, size_t column) {
    return static_cast<T>(integer_result<kOp>(element_at<T>(a, row, column), element_at<T>(b, row, column)));
  };
  if constexpr (is_comparison(kOp)) {
    fill_block<uint8_t>(block, result);
  } else {
    fill_block<T>(block, [&, bounds = integer_bounds<T>(params)](size_t row, size_t column) {
      return std::clamp<int64_t>(result(row, column), bounds.first, bounds.second);
    });
  }
}

template <class T>
void select_block(const ElementwiseBlock& block, const ElementwiseParams& /*params*/) {
  fill_block<T>(block, [&](size_t row, size_t column) {
    return element_at<T>(block.inputs[element_at<uint8_t>(block.inputs[0], row, column) ? 1 : 2], row, column);
  });
}

struct IntegerOperation {
  weft_op op;
  ElementwiseKernel i32, i64;
  ElementwiseKernel IntegerKernels::*vector;  // For i32 without bounds, or null.
};

template <weft_op kOp>
constexpr IntegerOperation integer_operation(ElementwiseKernel IntegerKernels::*vector = nullptr) {
  return {kOp, integer_block<int32_t, kOp>, integer_block<int64_t, kOp>, vector};
}

constexpr IntegerOperation kIntegerOperations[] = {
    integer_operation<WEFT_OP_ABS>(),
    integer_operation<WEFT_OP_NEGATE>(),
    integer_operation<WEFT_OP_SQUARE>(),
    integer_operation<WEFT_OP_SIGN>(),
    integer_operation<WEFT_OP_CLAMP>(),
    integer_operation<WEFT_OP_BITWISE_NOT>(),
    integer_operation<WEFT_OP_DIVIDE>(),
    integer_operation<WEFT_OP_FLOOR_DIVIDE>(),
    integer_operation<WEFT_OP_POWER>(),
    integer_operation<WEFT_OP_REMAINDER>(),
    integer_operation<WEFT_OP_FLOOR_MODULO>(),
    integer_operation<WEFT_OP_BITWISE_AND>(),
    integer_operation<WEFT_OP_BITWISE_OR>(),
    integer_operation<WEFT_OP_BITWISE_XOR>(),
    integer_operation<WEFT_OP_SHIFT_LEFT>(),
    integer_operation<WEFT_OP_SHIFT_RIGHT>(),
    integer_operation<WEFT_OP_ADD>(&IntegerKernels::add),
    integer_operation<WEFT_OP_SUBTRACT>(&IntegerKernels::subtract),
    integer_operation<WEFT_OP_MULTIPLY>(&IntegerKernels::multiply),
    integer_operation<WEFT_OP_MINIMUM>(&IntegerKernels::minimum),
    integer_operation<WEFT_OP_MAXIMUM>(&IntegerKernels::maximum),
    integer_operation<WEFT_OP_SQUARED_DIFFERENCE>(&IntegerKernels::squared_difference),
    integer_operation<WEFT_OP_EQUAL>(&IntegerKernels::equal),
    integer_operation<WEFT_OP_NOT_EQUAL>(&IntegerKernels::not_equal),
    integer_operation<WEFT_OP_LESS>(&IntegerKernels::less),
    integer_operation<WEFT_OP_LESS_EQUAL>(&IntegerKernels::less_equal),
    integer_operation<WEFT_OP_GREATER>(&IntegerKernels::greater),
    integer_operation<WEFT_OP_GREATER_EQUAL>(&IntegerKernels::greater_equal),
};

const IntegerOperation* find_integer_operation(weft_op op) {
  const auto* found = std::ranges::find(kIntegerOperations, op, &IntegerOperation::op);
  return found == std::end(kIntegerOperations) ? nullptr : found;
}

// Stands for WEFT_BOOL, whose bytes may hold more than 0 and 1.
enum class Truth : uint8_t {};

template <class In>
int64_t whole_value(In x) {
  if constexpr (std::is_same_v<In, Truth>) {
    return x != Truth{};
  } else if constexpr (std::is_same_v<In, float>) {
    return nearest_integer(std::trunc(x));
  } else {
    return x;
  }
}

// It wraps if `alpha` is not 0.
template <class In, class Out>
void integer_cast_block(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const auto value = [input = block.inputs[0]](size_t row, size_t column) {
    return whole_value(element_at<In>(input, row, column));
  };
  if constexpr (std::is_same_v<Out, Truth>) {
    fill_block<bool>(block, value);
  } else if constexpr (std::is_same_v<Out, float>) {
    fill_block<float>(block, value);
  } else {
    const bool wraps = params.alpha != 0;
    fill_block<Out>(block, [&, bounds = integer_bounds<Out>(params)](size_t row, size_t column) {
      const int64_t whole = value(row, column);
      return std::clamp<int64_t>(wraps ? static_cast<Out>(whole) : whole, bounds.first, bounds.second);
    });
  }
}

// Calls `function` with an element of the type that stores a bool, an integer or a code.
template <class Function>
ElementwiseKernel with_whole_type(weft_type type, Function function) {
  if (type == WEFT_BOOL) return function(Truth{});
  switch (element_size(type)) {
    case 8: return function(int64_t{});
    case 4: return function(int32_t{});
    case 2: return function(int16_t{});
    default: return is_unsigned_byte(type) ? function(uint8_t{}) : function(int8_t{});
  }
}

ElementwiseKernel portable_cast_kernel(weft_type from, weft_type to) {
  if (from == WEFT_F32) return integer_cast_block<float, int64_t>;
  if (to == WEFT_F32) return integer_cast_block<int64_t, float>;
  return with_whole_type(from, [to]<class In>(In /*tag*/) {
    return with_whole_type(to, []<class Out>(Out /*tag*/) -> ElementwiseKernel { return integer_cast_block<In, Out>; });
  });
}

}  // namespace

int64_t nearest_integer(double real) {
  if (std::isnan(real)) return 0;
  return real >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(std::nearbyint(std::max(real, -0x1p63)));
}

bool takes_integers(weft_op op) { return find_integer_operation(op) != nullptr; }

ElementwiseFunction integer_function(weft_op op, weft_type type, Bounds bounds, const Kernels& kernels) {
  const IntegerOperation& operation = *find_integer_operation(op);
  const std::string name = text(weft_op_name(op), " ", type);
  if (is_small_integer(type)) {
    // The low bits of every result are the same in 32 bits.
    const size_t size = element_size(type);
    const ElementwiseStage widen{integer_cast(type, WEFT_I32, Overflow::kWrap, {}, kernels), size};
    ElementwiseStage narrow{{}, 1};
    if (!is_comparison(op)) narrow = {integer_cast(WEFT_I32, type, Overflow::kWrap, bounds, kernels), size};
    ElementwiseFunction middle = integer_function(op, WEFT_I32, {}, kernels);
    middle.name = name;
    return staged_function(std::vector(input_count(op), widen), std::move(middle), std::move(narrow));
  }
  if (type == WEFT_I32 && operation.vector && bounds.are_open()) {
    return {kernels.binary.i32.*operation.vector, {}, name, 0.3};
  }
  return {type == WEFT_I32 ? operation.i32 : operation.i64, {bounds.min, bounds.max}, name, 2};
}

ElementwiseKernel portable_select_kernel(size_t element_bytes) {
  return element_bytes == sizeof(int64_t) ? select_block<int64_t> : select_block<int16_t>;
}

ElementwiseFunction integer_cast(weft_type from, weft_type to, Overflow overflow, Bounds bounds,
                                 const Kernels& kernels) {
  constexpr const char* kName = "integer cast";
  const bool wraps = overflow == Overflow::kWrap;
  if (bounds.are_open() && holds_byte_codes(from) && to == WEFT_I32) {
    return {kernel_for(kernels.convert.widen_bytes, from), {}, kName, 0.2};
  }
  if (bounds.are_open() && wraps && from == WEFT_I32 && holds_byte_codes(to)) {
    return {kernels.convert.low_bytes, {}, kName, 0.2};
  }
  return {portable_cast_kernel(from, to), {bounds.min, bounds.max, wraps ? 1.0F : 0.0F}, kName, 1.5};
}

}  // namespace weft
