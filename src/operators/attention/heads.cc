#include "operators/attention/heads.h"

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

// Converters hide a key with -inf or with a number near the lowest float. Beside any key with a higher term, its weight
// is 0.
constexpr float kHidingTerm = -1e30F;

}  // namespace

HeadLayout::HeadLayout(const Shape& shape) : shape(shape) {
  for (size_t axis = 0; axis < shape.rank; ++axis) strides[axis] = shape.product(axis + 1, shape.rank);
}

AttentionHeads::AttentionHeads(const Kernels& kernels, const AttentionProblem& problem)
    : kernels_(kernels.transformer), problem_(problem) {}

size_t AttentionHeads::sharers() const {
  const size_t heads = problem_.query.shape.from_end(2);
  const bool all_share = problem_.key.stride_from_end(2) == 0 && problem_.value.stride_from_end(2) == 0;
  return all_share ? heads : heads / problem_.key.shape.from_end(2);
}

Fault AttentionHeads::check_length(const Call& call) const {
  const auto* length = call.input<int32_t>(kLengthInput);
  if (!length || static_cast<size_t>(*length) <= problem_.key.tokens()) return {};
  return {WEFT_INVALID_DATA, "the length is negative or above the number of keys"};
}

size_t AttentionHeads::offset(const HeadLayout& layout, size_t index) const {
  const Shape& shape = problem_.query.shape;
  size_t elements = layout.offset;
  for (size_t i = 2; i < shape.rank; ++i) {
    // Dividing by the ratio of the sizes serves both shared heads and broadcast dimensions.
    const size_t sharers = shape.from_end(i) / layout.shape.from_end(i);
    elements += index % shape.from_end(i) / sharers * layout.stride_from_end(i);
    index /= shape.from_end(i);
  }
  return elements;
}

AttentionHead AttentionHeads::at(size_t index, const Call& call) const {
  const auto* length = call.input<int32_t>(kLengthInput);
  const std::byte* mask = call.input(kMaskInput);
  AttentionHead head{.query = call.input<float>(kQueryInput) + offset(problem_.query, index),
                     .length = length ? *length : problem_.key.tokens()};
  // Empty tensors may be null.
  if (head.length == 0) return head;
  head.key = call.input<float>(kKeyInput) + offset(problem_.key, index);
  head.value = call.input<float>(kValueInput) + offset(problem_.value, index);
  if (mask) head.mask = mask + offset(problem_.mask, index) * element_size(problem_.mask_type);
  return head;
}

Range AttentionHeads::keys_in_reach(const AttentionHead& head, size_t query) const {
  if (!problem_.causal) return {0, head.length};
  const size_t queries = problem_.query.tokens();
  const size_t end = std::max(head.length + query + 1, queries) - queries;
  return {problem_.window != 0 && end > problem_.window ? end - problem_.window : 0, end};
}

Range AttentionHeads::unmasked_keys(const AttentionHead& head, size_t query, Range keys) const {
  if (!head.mask || keys.empty() || problem_.mask.channel_stride() == 0) return keys;
  const size_t first = query * problem_.mask.token_stride() + keys.begin;
  KeySpan seen{};
  if (problem_.mask_type != WEFT_BOOL) {
    seen = kernels_.span_above(reinterpret_cast<const float*>(head.mask) + first, keys.size(), kHidingTerm);
  } else if (problem_.quirks.hidden_score <= kHidingTerm) {
    seen = kernels_.span_of_true(reinterpret_cast<const uint8_t*>(head.mask) + first, keys.size());
  }
  // If all are hidden alike, they still share the weight.
  return seen.begin < seen.end ? Range{keys.begin + seen.begin, keys.begin + seen.end} : keys;
}

Range AttentionHeads::keys_seen(const AttentionHead& head, Range queries) const {
  const bool all_alike = !problem_.causal && problem_.mask.token_stride() == 0;
  Range seen;
  for (size_t query = queries.begin; query < (all_alike ? queries.begin + 1 : queries.end); ++query) {
    seen = spanning(seen, unmasked_keys(head, query, keys_in_reach(head, query)));
  }
  return seen;
}

void AttentionHeads::weigh(const AttentionHead& head, size_t query, Range keys, float* scores, RunningSoftmax& softmax,
                           float* mixture) const {
  const size_t step = problem_.mask.channel_stride();
  const size_t first = query * problem_.mask.token_stride() + keys.begin * step;
  if (head.mask && problem_.mask_type == WEFT_BOOL) {
    const auto* mask = reinterpret_cast<const uint8_t*>(head.mask) + first;
    kernels_.add_bool_mask(scores, keys.size(), problem_.scale, mask, step, problem_.quirks.hidden_score);
  } else if (head.mask) {
    const auto* mask = reinterpret_cast<const float*>(head.mask) + first;
    kernels_.add_float_mask(scores, keys.size(), problem_.scale, mask, step);
  }
  const float scale = head.mask ? 1 : problem_.scale;
  const Range reach = keys_in_reach(head, query);
  const auto place_of = [&](size_t key) { return std::clamp(key, keys.begin, keys.end) - keys.begin; };
  std::fill_n(scores, place_of(reach.begin), std::copysign(INFINITY, -scale));
  kernels_.weigh_scores({.scores = scores,
                         .visible = place_of(reach.end),
                         .count = keys.size(),
                         .scale = scale,
                         .softmax = &softmax,
                         .mixture = mixture,
                         .mixture_size = problem_.value.channels()});
}

void AttentionHeads::finish(float sum_of_weights, float* mixture) const {
  const size_t width = problem_.value.channels();
  if (problem_.quirks.zeroes_nan && !(sum_of_weights > 0)) {
    std::fill_n(mixture, width, 0.0F);
  } else if (sum_of_weights == 0) {
    std::fill_n(mixture, width, problem_.without_keys);
  } else {
    kernels_.scale_row(mixture, width, 1 / sum_of_weights);
  }
}

AttentionOperators make_attention(const Kernels& kernels, const Machine& machine, const AttentionProblem& problem) {
  // Padded heads would wrap a 32-bit size_t.
  if (problem.key.channels() + problem.value.channels() > SIZE_MAX / 1024) throw std::bad_alloc();
  const AttentionHeads heads(kernels, problem);
  if (has_few_queries(problem)) return make_direct_attention(kernels, machine, heads);
  return {make_strip_attention(kernels, machine, heads)};
}

}  // namespace weft
