// Attention, computed a block of keys at a time, so that no matrix of scores is ever stored.
#pragma once

#include <array>
#include <memory>

#include "base/machine.h"
#include "base/tensor.h"
#include "operators/operator.h"
#include "ukernels/kernels.h"

namespace weft {

// A tensor [..., heads, tokens, channels] that may lie anywhere in a larger one, with its axes in any order.
struct HeadLayout {
  HeadLayout() = default;
  // Dense.
  explicit HeadLayout(const Shape& shape);

  size_t tokens() const { return shape.from_end(1); }
  size_t channels() const { return shape.from_end(0); }
  size_t token_stride() const { return stride_from_end(1); }
  size_t channel_stride() const { return stride_from_end(0); }
  // In elements; 0 along a dimension of 1, so that it broadcasts.
  size_t stride_from_end(size_t i) const { return shape.from_end(i) == 1 ? 0 : strides[shape.rank - 1 - i]; }

  Shape shape;
  std::array<size_t, kMaxRank> strides{};
  size_t offset = 0;
};

enum AttentionInput : size_t { kQueryInput, kKeyInput, kValueInput, kMaskInput, kLengthInput };

// The channels of queries and outputs are contiguous; for keys and values, the channels or the tokens are.
struct AttentionLayouts {
  HeadLayout query, key, value, output, mask;
};

// What a spelt-out attention may do beyond the node.
struct AttentionQuirks {
  float hidden_score = -__builtin_inff();  // For a key that a bool mask hides.
  bool zeroes_nan = false;                 // A query whose weights are NaN gives zeros.
};

struct AttentionProblem : AttentionLayouts {
  weft_type mask_type;
  float scale;
  bool causal;
  size_t window = 0;       // As in weft_attention.
  float without_keys = 0;  // The result for a query whose scores are all -inf.
  AttentionQuirks quirks;
  weft_precision precision = WEFT_PRECISION_FP32;
};

// The first takes the inputs above. If there is a second, that turns the first one's output into the result.
struct AttentionOperators {
  std::unique_ptr<Operator> first;
  TensorInfo between;
  std::unique_ptr<Operator> second;
};

AttentionOperators make_attention(const Kernels& kernels, const Machine& machine, const AttentionProblem& problem);

}  // namespace weft
