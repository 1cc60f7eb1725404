#include "support/operations.h"

#include <string_view>

namespace weft::test {
namespace {

bool suits_type(weft_op op, const Tensor& x) {
  const bool real = x.is_float() || x.is_quantized(), whole = x.is_integer();
  if (is_among(op, {WEFT_OP_LOGICAL_NOT, WEFT_OP_LOGICAL_AND, WEFT_OP_LOGICAL_OR})) return x.type == WEFT_BOOL;
  if (op == WEFT_OP_BITWISE_NOT || (op >= WEFT_OP_BITWISE_AND && op <= WEFT_OP_SHIFT_RIGHT)) return whole;
  if ((op >= WEFT_OP_ATTENTION && op <= WEFT_OP_LSTM) ||
      is_among(op, {WEFT_OP_FOURIER_TRANSFORM, WEFT_OP_GROUP_NORM})) {
    return x.is_float();
  }
  if (is_among(op, {WEFT_OP_CUMULATIVE_SUM, WEFT_OP_CUMULATIVE_PRODUCT})) {
    return x.is_float() || (whole && x.element_bytes() >= 4);
  }
  if (is_among(op, {WEFT_OP_ARG_MIN, WEFT_OP_ARG_MAX, WEFT_OP_TOP_K})) return x.type != WEFT_BOOL;
  if (is_among(op, {WEFT_OP_REDUCE_MIN, WEFT_OP_REDUCE_MAX}) && x.type == WEFT_BOOL) return true;
  if (op == WEFT_OP_CUSTOM) return x.type == WEFT_F32;
  return real || op / 100 == 7 || (op >= WEFT_OP_EQUAL && op <= WEFT_OP_SELECT) ||
         is_among(op, {WEFT_OP_CONVERT, WEFT_OP_CAST, WEFT_OP_RESIZE_NEAREST_2D, WEFT_OP_NONZERO}) ||
         (whole && is_among(op, {WEFT_OP_ABS, WEFT_OP_NEGATE, WEFT_OP_SQUARE, WEFT_OP_SIGN, WEFT_OP_CLAMP})) ||
         (whole && op / 100 > 1 && op / 100 < 4 && !is_among(op, {WEFT_OP_COPY_SIGN, WEFT_OP_PRELU, WEFT_OP_ATAN2}));
}

bool suits_shape(weft_op op, const Dims& dims) {
  const size_t rank = dims.size(), count = count_of(dims);
  if (count == 0) return op / 100 < 3 || is_among(op, {WEFT_OP_COPY, WEFT_OP_CONCATENATE, WEFT_OP_PAD});
  switch (op) {
    case WEFT_OP_CONVOLUTION_2D:
    case WEFT_OP_DEPTHWISE_CONVOLUTION_2D:
    case WEFT_OP_TRANSPOSED_CONVOLUTION_2D: return rank == 4 && dims[3] <= 80;
    case WEFT_OP_FULLY_CONNECTED: return rank >= 1 && dims.back() <= 500;
    case WEFT_OP_MATRIX_MULTIPLY: return rank >= 2 && std::max(dims[rank - 2], dims.back()) <= 500;
    case WEFT_OP_ATTENTION: return rank >= 3;
    case WEFT_OP_ROTARY_EMBEDDING: return rank >= 3 && dims.back() % 2 == 0;
    case WEFT_OP_ROTATE_PAIRS: return rank >= 1 && dims.back() % 2 == 0;
    case WEFT_OP_RNN:
    case WEFT_OP_GRU:
    case WEFT_OP_LSTM: return rank == 2 && count <= 500 && dims[1] <= 40;
    case WEFT_OP_FOURIER_TRANSFORM: return rank >= 2 && dims.back() <= 2 && dims[rank - 2] <= 100;
    case WEFT_OP_GROUP_NORM: return rank >= 2;
    case WEFT_OP_CUMULATIVE_SUM:
    case WEFT_OP_CUMULATIVE_PRODUCT: return rank >= 1 && std::ranges::max(dims) <= 100;
    case WEFT_OP_NONZERO: return count <= 2000;
    case WEFT_OP_DEPTH_TO_SPACE:
    case WEFT_OP_SPACE_TO_DEPTH: return rank == 4;
    case WEFT_OP_EXPAND_DIMS:
    case WEFT_OP_BITCAST:
    case WEFT_OP_STACK: return rank < WEFT_MAX_RANK;
    case WEFT_OP_UNSTACK: return rank >= 1 && std::ranges::min(dims) <= 5;
    case WEFT_OP_CONCATENATE:
    case WEFT_OP_TOP_K:
    case WEFT_OP_GATHER_ELEMENTS:
    case WEFT_OP_SCATTER_ELEMENTS:
    case WEFT_OP_SCATTER_ND:
    case WEFT_OP_SPLIT:
    case WEFT_OP_GATHER: return rank >= 1;
    case WEFT_OP_NON_MAX_SUPPRESSION: return rank == 1 && count <= 500;
    case WEFT_OP_REGION_PROPOSALS: return rank == 4 && count <= 2000;
    default: return op / 100 == 6 ? rank == 4 : op / 100 != 4 || rank >= 1;
  }
}

}  // namespace

const std::vector<weft_op>& all_operations() {
  static const std::vector<weft_op> all = [] {
    std::vector<weft_op> named;
    for (int op = 0; op < 2000; ++op) {
      if (weft_op_name(weft_op{op}) != std::string_view("unknown")) named.push_back(weft_op{op});
    }
    return named;
  }();
  return all;
}

bool suits(weft_op op, const Tensor& x) { return suits_type(op, x) && suits_shape(op, x.dims); }

Tensor random_subject(weft_op op, Random& random) {
  for (;;) {
    Tensor x = random.encoding(random.one_in(2) ? any_type(random) : random.pick({WEFT_F32, WEFT_F32, WEFT_QI8}));
    const size_t rank = random.one_in(2) ? 4 : random.between(0, WEFT_MAX_RANK);
    x.dims = random.dims(rank, rank > 4 ? 3 : 6);
    if (rank == 4) x.dims[0] = random.between(1, 2);
    if (rank > 0) x.dims.back() = random.one_in(3) ? 16 : random.between(1, 20);
    if (suits(op, x)) return random.fill(x, x.dims);
  }
}

}  // namespace weft::test
