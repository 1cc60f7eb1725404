#pragma once

#include <array>
#include <memory>

#include "base/tensor.h"
#include "operators/operator.h"
#include "ukernels/kernels.h"

namespace weft {

// A tensor [..., heads, tokens, channels] whose axes may be stored in another order.
struct HeadLayout {
  // `order`, unless empty, is the transpose that would bring the stored tensor to that form.
  explicit HeadLayout(const Shape& stored, const weft_list& order = {});

  size_t tokens() const { return shape.from_end(1); }
  size_t channels() const { return shape.from_end(0); }
  size_t token_stride() const { return stride_from_end(1); }
  size_t channel_stride() const { return stride_from_end(0); }
  // In elements; 0 along a dimension of 1, so that it broadcasts.
  size_t stride_from_end(size_t i) const { return shape.from_end(i) == 1 ? 0 : strides[shape.rank - 1 - i]; }

  Shape shape;
  std::array<size_t, kMaxRank> strides{};
};

enum AttentionInput : size_t { kQueryInput, kKeyInput, kValueInput, kMaskInput, kLengthInput };

// The channels of queries and outputs are contiguous; for keys and values, the channels or the tokens are.
struct AttentionProblem {
  HeadLayout query, key, value, output, mask;
  weft_type mask_type;
  float scale;
  bool causal;
  float without_keys = 0;  // The result for a query whose scores are all -inf.
};

// Computes attention a block of keys at a time, so that no score matrix is ever stored.
std::unique_ptr<Operator> make_attention(const Kernels& kernels, const AttentionProblem& problem);

}  // namespace weft
