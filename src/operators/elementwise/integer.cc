#include "operators/elementwise/integer.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "operators/elementwise/code_encoder.h"

namespace weft {
namespace {

template <class T>
T element_at(const ElementwiseInput& input, size_t row, size_t column) {
  const auto* elements = static_cast<const std::byte*>(input.data) + row * input.row_stride;
  return reinterpret_cast<const T*>(elements)[input.repeated ? 0 : column];
}

template <class Out, class Function>
void fill_block(const ElementwiseBlock& block, Function function) {
  for (size_t row = 0; row < block.rows; ++row) {
    auto* y = reinterpret_cast<Out*>(static_cast<std::byte*>(block.output) + row * block.output_stride);
    for (size_t column = 0; column < block.columns; ++column) y[column] = static_cast<Out>(function(row, column));
  }
}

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

Word integer_quotient(int64_t a, int64_t b) { return b == 0 ? 0 : b == -1 ? -Word(a) : Word(a / b); }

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
    case WEFT_OP_FLOOR_DIVIDE: return integer_quotient(a, b) - (b != 0 && b != -1 && a % b != 0 && (a < 0) != (b < 0));
    case WEFT_OP_MINIMUM: return std::min(a, b);
    case WEFT_OP_MAXIMUM: return std::max(a, b);
    case WEFT_OP_SQUARED_DIFFERENCE: return (Word(a) - Word(b)) * (Word(a) - Word(b));
    case WEFT_OP_POWER: return integer_power(a, b);
    case WEFT_OP_EQUAL: return a == b;
    case WEFT_OP_NOT_EQUAL: return a != b;
    case WEFT_OP_LESS: return a < b;
    case WEFT_OP_LESS_EQUAL: return a <= b;
    case WEFT_OP_GREATER: return a > b;
    case WEFT_OP_GREATER_EQUAL: return a >= b;
    default: return a;
  }
}

template <class T, weft_op kOp>
void integer_block(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const auto result = [a = block.inputs[0], b = block.inputs[kOp >= WEFT_OP_ADD]](size_t row, size_t column) {
    return static_cast<T>(integer_result<kOp>(element_at<T>(a, row, column), element_at<T>(b, row, column)));
  };
  if constexpr (kOp >= WEFT_OP_EQUAL) {
    fill_block<uint8_t>(block, result);
  } else {
    fill_block<T>(block, [&, bounds = integer_bounds<T>(params)](size_t row, size_t column) {
      return std::clamp<int64_t>(result(row, column), bounds.first, bounds.second);
    });
  }
}

void select_i64(const ElementwiseBlock& block, const ElementwiseParams& /*params*/) {
  fill_block<int64_t>(block, [&](size_t row, size_t column) {
    return element_at<int64_t>(block.inputs[element_at<uint8_t>(block.inputs[0], row, column) ? 1 : 2], row, column);
  });
}

template <weft_op... kOps>
ElementwiseKernel find_integer_kernel(weft_op op, weft_type type) {
  ElementwiseKernel found = nullptr;
  ((found = op != kOps ? found : type == WEFT_I32 ? integer_block<int32_t, kOps> : integer_block<int64_t, kOps>), ...);
  return found;
}

// Stands for WEFT_BOOL, whose bytes may hold more than 0 and 1.
enum class Truth : uint8_t {};

template <class In, class Out>
void integer_cast_block(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const auto value = [input = block.inputs[0]](size_t row, size_t column) -> int64_t {
    const In x = element_at<In>(input, row, column);
    if constexpr (std::is_same_v<In, Truth>) {
      return x != Truth{};
    } else if constexpr (std::is_same_v<In, float>) {
      return nearest_integer(std::trunc(x));
    } else {
      return x;
    }
  };
  if constexpr (std::is_same_v<Out, Truth>) {
    fill_block<bool>(block, value);
  } else if constexpr (std::is_same_v<Out, float>) {
    fill_block<float>(block, value);
  } else {
    fill_block<Out>(block, [&, bounds = integer_bounds<Out>(params)](size_t row, size_t column) {
      return std::clamp(value(row, column), bounds.first, bounds.second);
    });
  }
}

// Between `Index` and `other`, in either direction.
template <class Index>
ElementwiseKernel index_cast_kernel(weft_type other, bool to_index) {
  const auto pick = [&]<class T>(T /*tag*/) -> ElementwiseKernel {
    return to_index ? integer_cast_block<T, Index> : integer_cast_block<Index, T>;
  };
  switch (other) {
    case WEFT_F32: return to_index ? integer_cast_block<float, int64_t> : integer_cast_block<int64_t, float>;
    case WEFT_I32: return pick(int32_t{});
    case WEFT_I64: return pick(int64_t{});
    case WEFT_BOOL: return pick(Truth{});
    default: return is_unsigned_byte(other) ? pick(uint8_t{}) : pick(int8_t{});
  }
}

}  // namespace

int64_t nearest_integer(double real) {
  if (std::isnan(real)) return 0;
  return real >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(std::nearbyint(std::max(real, -0x1p63)));
}

ElementwiseKernel integer_kernel(weft_op op, weft_type type) {
  if (op == WEFT_OP_SELECT) return type == WEFT_I64 ? select_i64 : nullptr;
  return find_integer_kernel<WEFT_OP_ABS, WEFT_OP_NEGATE, WEFT_OP_SQUARE, WEFT_OP_SIGN, WEFT_OP_CLAMP, WEFT_OP_ADD,
                             WEFT_OP_SUBTRACT, WEFT_OP_MULTIPLY, WEFT_OP_DIVIDE, WEFT_OP_FLOOR_DIVIDE, WEFT_OP_MINIMUM,
                             WEFT_OP_MAXIMUM, WEFT_OP_SQUARED_DIFFERENCE, WEFT_OP_POWER, WEFT_OP_EQUAL,
                             WEFT_OP_NOT_EQUAL, WEFT_OP_LESS, WEFT_OP_LESS_EQUAL, WEFT_OP_GREATER,
                             WEFT_OP_GREATER_EQUAL>(op, type);
}

ElementwiseKernel integer_cast_kernel(weft_type from, weft_type to) {
  const bool to_index = is_index(to);
  const weft_type other = to_index ? from : to;
  return (to_index ? to : from) == WEFT_I32 ? index_cast_kernel<int32_t>(other, to_index)
                                            : index_cast_kernel<int64_t>(other, to_index);
}

}  // namespace weft
