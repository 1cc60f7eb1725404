// What both algorithms for attention do alike: find a head's operands, tell which keys a query sees, and turn scores
// into weights with a softmax that runs from one block of keys to the next.
#pragma once

#include "operators/attention/attention.h"
#include "ukernels/transformer.h"

namespace weft {

struct AttentionHead {
  const float *query, *key, *value;
  const std::byte* mask;
  size_t length;  // The keys in use.
};

class AttentionHeads {
 public:
  AttentionHeads(const Kernels& kernels, const AttentionProblem& problem);

  const AttentionProblem& problem() const { return problem_; }
  size_t count() const { return problem_.query.shape.product(0, problem_.query.shape.rank - 2); }
  // How many neighbouring heads have the same keys and values.
  size_t sharers() const;

  Fault check_length(const Call& call) const;
  AttentionHead at(size_t index, const Call& call) const;
  // Of the head's first query, in elements.
  size_t output_offset(size_t index) const { return offset(problem_.output, index); }

  // The keys from the first to the last that one of the queries sees. The others need not be read.
  Range keys_seen(const AttentionHead& head, Range queries) const;

  // Masks a query's products with `keys` and replaces them with their weights. `mixture`, unless it is null, holds the
  // values weighted so far, and is rescaled to go with those.
  void weigh(const AttentionHead& head, size_t query, Range keys, float* scores, RunningSoftmax& softmax,
             float* mixture) const;
  // Turns the weighted values into the result.
  void finish(float sum_of_weights, float* mixture) const;

 private:
  size_t offset(const HeadLayout& layout, size_t index) const;
  Range keys_in_reach(const AttentionHead& head, size_t query) const;
  Range unmasked_keys(const AttentionHead& head, size_t query, Range keys) const;

  const TransformerKernels& kernels_;
  AttentionProblem problem_;
};

constexpr RunningSoftmax kEmptySoftmax{-__builtin_inff(), 0};

// The smallest range that holds both.
constexpr Range spanning(Range a, Range b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

// The two algorithms.
std::unique_ptr<Operator> make_strip_attention(const Kernels& kernels, const Machine& machine,
                                               const AttentionHeads& heads);
bool has_few_queries(const AttentionProblem& problem);
AttentionOperators make_direct_attention(const Kernels& kernels, const Machine& machine, const AttentionHeads& heads);

}  // namespace weft
