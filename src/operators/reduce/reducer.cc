#include "operators/reduce/reducer.h"

#include <algorithm>
#include <limits>

#include "operators/elementwise/code_encoder.h"
#include "operators/elementwise/integer.h"
#include "ukernels/binary.h"

namespace weft {
namespace {

bool is_mean(weft_op op) { return op == WEFT_OP_REDUCE_MEAN || op == WEFT_OP_REDUCE_MEAN_OF_SQUARES; }
bool sums_squares(weft_op op) { return op == WEFT_OP_REDUCE_SUM_OF_SQUARES || op == WEFT_OP_REDUCE_MEAN_OF_SQUARES; }

template <class Total, int kValue>
void start_at(void* totals, size_t count) {
  std::fill_n(static_cast<Total*>(totals), count, Total{kValue});
}

template <class Total, bool kHighest, class Element = Total>
void start_at_limit(void* totals, size_t count) {
  using Limits = std::numeric_limits<Element>;
  const Total highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  std::fill_n(static_cast<Total*>(totals), count, kHighest ? highest : Limits::has_infinity ? -highest : Limits::min());
}

template <class Total, class Out, class Function>
auto finish_each(Function function) {
  return [function](void* totals, size_t count, void* results) {
    const Function local = function;  // A copy, which stores cannot alias.
    for (size_t i = 0; i < count; ++i) {
      static_cast<Out*>(results)[i] = static_cast<Out>(local(static_cast<const Total*>(totals)[i]));
    }
  };
}

// The portable loop, for types and operations that are too rare for kernels. It takes a total's elements in order.
template <class Element, class Total, Total (*kStep)(Total, Element, const ReduceBlock&), bool kAlong>
void reduce_in_order(const ReduceBlock& block) {
  auto* totals = static_cast<Total*>(block.totals);
  for (size_t row = 0; row < block.rows; ++row) {
    const auto* x =
        reinterpret_cast<const Element*>(static_cast<const std::byte*>(block.input) + row * block.row_stride);
    for (size_t i = 0; i < block.columns; ++i) totals[kAlong ? row : i] = kStep(totals[kAlong ? row : i], x[i], block);
  }
}

template <class Element, class Total, Total (*kStep)(Total, Element, const ReduceBlock&)>
constexpr ReduceKernelPair kInOrder = {reduce_in_order<Element, Total, kStep, false>,
                                       reduce_in_order<Element, Total, kStep, true>};

template <class T, weft_op kOp>
int64_t integer_step(int64_t total, T x, const ReduceBlock& /*block*/) {
  const uint64_t a = total, b = int64_t{x};  // Unsigned, so that they wrap around.
  switch (kOp) {
    case WEFT_OP_REDUCE_MIN: return std::min<int64_t>(total, x);
    case WEFT_OP_REDUCE_MAX: return std::max<int64_t>(total, x);
    case WEFT_OP_REDUCE_PRODUCT: return static_cast<int64_t>(a * b);
    case WEFT_OP_REDUCE_SUM_OF_SQUARES: return static_cast<int64_t>(a + b * b);
    default: return static_cast<int64_t>(a + b);
  }
}

template <class T, weft_op kOp>
constexpr ReduceKernelPair kIntegers = kInOrder<T, int64_t, integer_step<T, kOp>>;

template <class T>
Reducer integer_reducer(weft_op op, size_t count, Bounds bounds) {
  Reducer reducer =
      op == WEFT_OP_REDUCE_PRODUCT ? Reducer{kIntegers<T, WEFT_OP_REDUCE_PRODUCT>, start_at<int64_t, 1>}
      : op == WEFT_OP_REDUCE_MIN   ? Reducer{kIntegers<T, WEFT_OP_REDUCE_MIN>, start_at_limit<int64_t, true, T>}
      : op == WEFT_OP_REDUCE_MAX   ? Reducer{kIntegers<T, WEFT_OP_REDUCE_MAX>, start_at_limit<int64_t, false, T>}
      : sums_squares(op)           ? Reducer{kIntegers<T, WEFT_OP_REDUCE_SUM_OF_SQUARES>, start_at<int64_t, 0>}
                                   : Reducer{kIntegers<T, WEFT_OP_REDUCE_SUM>, start_at<int64_t, 0>};
  reducer.element_cycles = 1.5;
  const auto divisor = static_cast<int64_t>(is_mean(op) ? std::max<size_t>(count, 1) : 1);
  reducer.finish =
      finish_each<int64_t, T>([=, min = nearest_integer(bounds.min), max = nearest_integer(bounds.max)](int64_t total) {
        const int64_t result = std::clamp<int64_t>(static_cast<T>(total / divisor), min, max);
        return std::clamp<int64_t>(result, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
      });
  return reducer;
}

Reducer float_reducer(weft_op op, size_t count, Bounds bounds, const Kernels& kernels) {
  const ReduceKernels& table = kernels.reduce;
  Reducer reducer = op == WEFT_OP_REDUCE_PRODUCT ? Reducer{table.product, start_at<float, 1>}
                    : op == WEFT_OP_REDUCE_MIN   ? Reducer{table.min, start_at_limit<float, true>}
                    : op == WEFT_OP_REDUCE_MAX
                        ? Reducer{table.max, start_at_limit<float, false>}
                        : Reducer{sums_squares(op) ? table.sum_of_squares : table.sum, start_at<float, 0>};
  reducer.finish = [divide = kernels.binary.divide, divisor = is_mean(op) ? static_cast<float>(count) : 1, bounds](
                       void* totals, size_t columns, void* results) {
    divide({1, columns, {{totals}, {&divisor, 0, true}}, results}, {bounds.min, bounds.max});
  };
  return reducer;
}

double code_product_step(double total, uint8_t byte, const ReduceBlock& block) {
  return total * (((byte ^ block.codes.flip) - block.codes.zero) * double{block.codes.scale});
}

// For totals from 0 to `most`. Where results far outnumber those, each is worked out once, in a table.
template <class Function>
decltype(Reducer::finish) finish_codes(uint64_t most, size_t results, Function function) {
  constexpr uint64_t kLargestTable = 1 << 14;
  if (most >= kLargestTable || results < 2 * most) return finish_each<int64_t, uint8_t>(function);
  auto table = std::make_shared<std::vector<uint8_t>>(most + 1);
  for (size_t total = 0; total <= most; ++total) (*table)[total] = function(static_cast<int64_t>(total));
  return [table](void* totals, size_t count, void* codes) {
    finish_each<int64_t, uint8_t>([entries = table->data()](int64_t total) { return entries[total]; })(totals, count,
                                                                                                       codes);
  };
}

Reducer code_reducer(weft_op op, const TensorInfo& input, size_t count, size_t results, const CodeEncoder& encode,
                     const ReduceKernels& table) {
  Reducer reducer{.start = start_at<int64_t, 0>, .result_cycles = 10};
  reducer.codes.flip = is_unsigned_byte(input.type) ? 0 : 128;
  reducer.codes.zero = input.quantization.zero_point + reducer.codes.flip;
  reducer.codes.scale = input.quantization.scale;
  if (op == WEFT_OP_REDUCE_PRODUCT) {
    reducer.kernels = kInOrder<uint8_t, double, code_product_step>;
    reducer.start = start_at<double, 1>;
    reducer.finish = finish_each<double, uint8_t>(encode);
    reducer.element_cycles = 4;
    return reducer;
  }
  // The real result is (total - offset) * unit / divisor.
  int64_t offset = 0;
  uint64_t most = UINT8_MAX;
  reducer.most_rows = kMostExactRows;
  reducer.element_cycles = 0.05;
  double unit = reducer.codes.scale;
  if (op == WEFT_OP_REDUCE_MIN || op == WEFT_OP_REDUCE_MAX) {
    // The least byte is the greatest complement.
    const int32_t complement = op == WEFT_OP_REDUCE_MIN ? 255 : 0;
    reducer.kernels = table.byte_max;
    reducer.codes.flip ^= complement;
    offset = reducer.codes.zero ^ complement;
    if (complement) unit = -unit;
  } else if (sums_squares(op)) {
    reducer.kernels = table.byte_sum_of_squares;
    reducer.most_rows = kMostReducedRows;
    reducer.element_cycles = 0.2;
    unit *= unit;
    most *= uint64_t{UINT8_MAX} * count;
  } else {
    reducer.kernels = table.byte_sum;
    offset = reducer.codes.zero * static_cast<int64_t>(count);
    most *= count;
  }
  reducer.finish =
      finish_codes(most, results, [=, divisor = is_mean(op) ? static_cast<double>(count) : 1](int64_t total) {
        return encode(static_cast<double>(total - offset) * unit / divisor);
      });
  return reducer;
}

// Minimum is "all", and maximum is "any".
Reducer bool_reducer(weft_op op, const ReduceKernels& table) {
  const int32_t flip = op == WEFT_OP_REDUCE_MIN ? 255 : 0;
  return {.kernels = table.byte_max,
          .start = start_at<int64_t, 0>,
          .finish = finish_each<int64_t, bool>([flip](int64_t total) { return total != flip; }),
          .codes = {flip}};
}

Reducer position_reducer(weft_op op, weft_type input, weft_type output, const ReduceKernels& table) {
  const auto position = [](int64_t key) { return ~static_cast<uint32_t>(key); };
  Reducer reducer{.kernels = input == WEFT_F32   ? table.float_arg_max
                             : input == WEFT_I32 ? table.i32_arg_max
                                                 : table.byte_arg_max,
                  .start = start_at_limit<int64_t, false>,
                  .finish = finish_each<int64_t, int32_t>(position),
                  .element_cycles = 0.4,
                  .result_cycles = 6,
                  .codes = {(op == WEFT_OP_ARG_MIN ? -1 : 0) ^ (input == WEFT_QI8 || input == WEFT_I8 ? 128 : 0)}};
  if (output == WEFT_I64) reducer.finish = finish_each<int64_t, int64_t>(position);
  return reducer;
}

}  // namespace

Reducer make_reducer(weft_op op, const TensorInfo& input, size_t count, const TensorInfo& output, Bounds bounds,
                     const Kernels& kernels) {
  Reducer reducer = [&] {
    if (op == WEFT_OP_ARG_MIN || op == WEFT_OP_ARG_MAX) {
      return position_reducer(op, input.type, output.type, kernels.reduce);
    }
    switch (input.type) {
      case WEFT_F32: return float_reducer(op, count, bounds, kernels);
      case WEFT_I32: return integer_reducer<int32_t>(op, count, bounds);
      case WEFT_I64: return integer_reducer<int64_t>(op, count, bounds);
      case WEFT_BOOL: return bool_reducer(op, kernels.reduce);
      default:
        return code_reducer(op, input, count, output.shape.elements(), CodeEncoder(output, bounds), kernels.reduce);
    }
  }();
  reducer.name = text(weft_op_name(op), " ", input.type);
  return reducer;
}

}  // namespace weft
