#include "support/operations.h"

#include <string_view>

namespace weft::test {
namespace {

bool suits_type(weft_op op, const Tensor& x) {
  const bool real = x.is_float() || x.type == WEFT_QI8 || x.type == WEFT_QU8;
  const bool number = real || x.is_integer();
  switch (op) {
    case WEFT_OP_CONVERT:
    case WEFT_OP_CAST:
    case WEFT_OP_SELECT:
    case WEFT_OP_RESIZE_NEAREST_2D: return true;
    case WEFT_OP_LOGICAL_NOT:
    case WEFT_OP_LOGICAL_AND:
    case WEFT_OP_LOGICAL_OR: return x.type == WEFT_BOOL;
    case WEFT_OP_BITWISE_NOT:
    case WEFT_OP_BITWISE_AND:
    case WEFT_OP_BITWISE_OR:
    case WEFT_OP_BITWISE_XOR:
    case WEFT_OP_SHIFT_LEFT:
    case WEFT_OP_SHIFT_RIGHT: return x.is_integer();
    case WEFT_OP_ABS:
    case WEFT_OP_NEGATE:
    case WEFT_OP_SQUARE:
    case WEFT_OP_SIGN:
    case WEFT_OP_CLAMP: return number;
    case WEFT_OP_COPY_SIGN:
    case WEFT_OP_PRELU:
    case WEFT_OP_ATAN2: return real;
    case WEFT_OP_REDUCE_MIN:
    case WEFT_OP_REDUCE_MAX:
    case WEFT_OP_NONZERO: return number || x.type == WEFT_BOOL;
    case WEFT_OP_CUMULATIVE_SUM:
    case WEFT_OP_CUMULATIVE_PRODUCT: return x.is_float() || x.type == WEFT_I32 || x.type == WEFT_I64;
    case WEFT_OP_FOURIER_TRANSFORM:
    case WEFT_OP_GROUP_NORM:
    case WEFT_OP_ATTENTION:
    case WEFT_OP_ROTARY_EMBEDDING:
    case WEFT_OP_ROTATE_PAIRS:
    case WEFT_OP_RNN:
    case WEFT_OP_GRU:
    case WEFT_OP_LSTM: return x.is_float();
    default: break;
  }
  switch (family_of(op)) {
    case Family::kBinary: return number || (gives_bools(op) && x.type == WEFT_BOOL);
    case Family::kReduction: return number;
    case Family::kMovement: return true;
    case Family::kCustom: return x.type == WEFT_F32;
    default: return real;
  }
}

bool suits_shape(weft_op op, const Dims& dims) {
  const size_t rank = dims.size(), count = count_of(dims);
  if (count == 0) return is_elementwise(op) || is_among(op, {WEFT_OP_COPY, WEFT_OP_CONCATENATE, WEFT_OP_PAD});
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
    default: break;
  }
  if (family_of(op) == Family::kResampling) return rank == 4;
  return family_of(op) != Family::kNormalization || rank >= 1;
}

template <class Enum>
std::vector<Enum> named_values(const char* (*name_of)(Enum)) {
  constexpr int kPastEveryValue = 2000;
  std::vector<Enum> named;
  for (int value = 0; value < kPastEveryValue; ++value) {
    if (name_of(Enum{value}) != std::string_view("unknown")) named.push_back(Enum{value});
  }
  return named;
}

}  // namespace

const std::vector<weft_op>& all_operations() {
  static const std::vector<weft_op> all = named_values(weft_op_name);
  return all;
}

const std::vector<weft_type>& all_types() {
  static const std::vector<weft_type> all = named_values(weft_type_name);
  return all;
}

const std::vector<weft_type>& element_types() {
  static const std::vector<weft_type> whole = [] {
    std::vector<weft_type> types = all_types();
    std::erase_if(types, shares_bytes);
    return types;
  }();
  return whole;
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
