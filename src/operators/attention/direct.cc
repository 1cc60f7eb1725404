// Attention for a few queries, as when a language model writes a token. Time goes to reading the keys and values, so
// they are read where they lie, once for all the heads that share them.
#include <algorithm>
#include <cmath>

#include "operators/attention/heads.h"
#include "operators/scratch.h"

namespace weft {
namespace {

// Packing a key costs about as much as multiplying it with 16 queries.
constexpr size_t kMostDirectQueries = 8, kMostQueryRows = 24;
constexpr size_t kDirectBlockKeys = 128;
// A long context is cut into parts that threads can share. Their number follows from the shapes alone, and their
// lengths from the keys in use, so the bits do not depend on the threads.
constexpr size_t kLeastPartKeys = 128, kMostParts = 4, kPartGranule = 16, kEnoughUnits = 32;

// What a part leaves for each query, followed by its weighted values.
constexpr size_t kSoftmaxFloats = sizeof(RunningSoftmax) / sizeof(float);

// The most sharing heads whose queries fit in one product.
size_t heads_together(const AttentionHeads& heads) {
  size_t count = std::min(heads.sharers(), kMostQueryRows / heads.problem().query.tokens());
  while (heads.sharers() % count != 0) --count;
  return count;
}

size_t part_count(const AttentionHeads& heads) {
  if (heads.count() / heads_together(heads) >= kEnoughUnits) return 1;
  return std::clamp<size_t>(heads.problem().key.tokens() / kLeastPartKeys, 1, kMostParts);
}

// The grid is the parts of all groups of heads. With several parts, the output is [heads, queries, parts] of what each
// leaves.
class DirectAttention final : public Operator {
 public:
  DirectAttention(const Kernels& kernels, const Machine& machine, const AttentionHeads& heads)
      : kernels_(kernels.transformer),
        heads_(heads),
        bytes_per_cycle_(machine.streamed_bytes_per_cycle),
        queries_(heads.problem().query.tokens()),
        depth_(heads.problem().key.channels()),
        width_(heads.problem().value.channels()),
        together_(heads_together(heads)),
        parts_(part_count(heads)),
        rows_(together_ * queries_) {
    scratch_.add(gathered_queries_, rows_ * depth_);
    scratch_.add(scores_, rows_ * kScoreStride);
    scratch_.add(mixtures_, rows_ * width_);
  }

  Work work() const override {
    constexpr double kProductsPerCycle = 8;
    const size_t groups = heads_.count() / together_;
    const uint64_t elements = uint64_t{groups} * heads_.problem().key.tokens() * (depth_ + width_);
    const double per_element =
        std::max(sizeof(float) / bytes_per_cycle_, static_cast<double>(rows_) / kProductsPerCycle);
    return {.rows = groups * parts_,
            .cycles = static_cast<double>(elements) * per_element,
            .multiply_adds = elements * rows_,
            .polls_stop = true};
  }

  std::string kernel_name() const override { return "attention_direct"; }
  size_t scratch_bytes() const override { return scratch_.bytes(); }

  Fault run(Region region, const Call& call) const noexcept override {
    if (const Fault fault = heads_.check_length(call)) return fault;
    for (size_t unit = region.rows.begin; unit < region.rows.end && !call.stopped(); ++unit) {
      run_part(unit / parts_ * together_, unit % parts_, call);
    }
    return {};
  }

 private:
  static constexpr size_t kScoreStride = kDirectBlockKeys + kAlignment / sizeof(float);

  struct Group {
    AttentionHead heads[kMostQueryRows];
    RunningSoftmax softmaxes[kMostQueryRows];  // By row: the queries of each head in turn.
  };

  void run_part(size_t first_head, size_t part, const Call& call) const {
    Group group;
    Range seen;
    float* queries = gathered_queries_.in(call.scratch);
    for (size_t h = 0; h < together_; ++h) {
      group.heads[h] = heads_.at(first_head + h, call);
      const AttentionHead& head = group.heads[h];
      if (h == 0 || head.mask != group.heads[0].mask) seen = spanning(seen, heads_.keys_seen(head, {0, queries_}));
      for (size_t query = 0; query < queries_; ++query) {
        queries = std::copy_n(head.query + query * heads_.problem().query.token_stride(), depth_, queries);
      }
    }
    std::fill_n(group.softmaxes, rows_, kEmptySoftmax);
    std::fill_n(mixtures_.in(call.scratch), rows_ * width_, 0.0F);
    const size_t busy_parts = std::clamp<size_t>(2 * seen.size() / kLeastPartKeys, 1, parts_);
    const Range own = part < busy_parts ? piece_of(seen.size(), kPartGranule, part, busy_parts) : Range{};
    for (size_t first = own.begin; first < own.end && !call.stopped(); first += kDirectBlockKeys) {
      const Range keys{seen.begin + first, seen.begin + std::min(own.end, first + kDirectBlockKeys)};
      run_block(group, keys, first == own.begin, std::min(keys.size(), seen.end - keys.end), call.scratch);
    }
    for (size_t row = 0; row < rows_; ++row) {
      write_row(first_head + row / queries_, row % queries_, part, group.softmaxes[row],
                mixtures_.in(call.scratch) + row * width_, call);
    }
  }

  // Each product fetches what the next one reads: these values, and then the `next_keys` after these.
  void run_block(Group& group, Range keys, bool is_first, size_t next_keys, std::byte* scratch) const {
    const HeadLayout &key = heads_.problem().key, &value = heads_.problem().value;
    const bool is_dense = key.token_stride() == depth_ && value.token_stride() == width_;
    const float* values = group.heads[0].value + keys.begin * value.token_stride();
    float* scores = scores_.in(scratch);
    float* mixtures = mixtures_.in(scratch);
    for (size_t row = 0; row < rows_; ++row) std::fill_n(scores + row * kScoreStride, keys.size(), 0.0F);
    const bool keys_by_token = key.channel_stride() <= 1;
    (keys_by_token ? kernels_.add_products : kernels_.add_combinations)(
        {.rows = rows_,
         .columns = keys.size(),
         .depth = depth_,
         .inputs = gathered_queries_.in(scratch),
         .input_stride = depth_,
         .matrix = group.heads[0].key + keys.begin * key.token_stride(),
         .matrix_stride = keys_by_token ? key.token_stride() : key.channel_stride(),
         .sums = scores,
         .sums_stride = kScoreStride,
         .upcoming = values,
         .upcoming_count = is_dense ? keys.size() * width_ : 0,
         .is_fetched = is_dense && !is_first});

    for (size_t row = 0; row < rows_; ++row) {
      heads_.weigh(group.heads[row / queries_], row % queries_, keys, scores + row * kScoreStride, group.softmaxes[row],
                   mixtures + row * width_);
    }

    const bool values_by_token = value.channel_stride() <= 1;
    (values_by_token ? kernels_.add_combinations : kernels_.add_products)(
        {.rows = rows_,
         .columns = width_,
         .depth = keys.size(),
         .inputs = scores,
         .input_stride = kScoreStride,
         .matrix = values,
         .matrix_stride = values_by_token ? value.token_stride() : value.channel_stride(),
         .sums = mixtures,
         .sums_stride = width_,
         .upcoming = is_dense ? group.heads[0].key + keys.end * depth_ : nullptr,
         .upcoming_count = is_dense ? next_keys * depth_ : 0,
         .is_fetched = is_dense});
  }

  void write_row(size_t head, size_t query, size_t part, RunningSoftmax softmax, const float* mixture,
                 const Call& call) const {
    if (parts_ == 1) {
      float* output =
          call.output<float>() + heads_.output_offset(head) + query * heads_.problem().output.token_stride();
      std::copy_n(mixture, width_, output);
      heads_.finish(softmax.sum, output);
      return;
    }
    float* left = call.output<float>() + ((head * queries_ + query) * parts_ + part) * (kSoftmaxFloats + width_);
    left[0] = softmax.max;
    left[1] = softmax.sum;
    std::copy_n(mixture, width_, left + kSoftmaxFloats);
  }

  const TransformerKernels& kernels_;
  AttentionHeads heads_;
  double bytes_per_cycle_;
  size_t queries_, depth_, width_, together_, parts_, rows_;

  ScratchLayout scratch_;
  ScratchPart<float> gathered_queries_, scores_, mixtures_;
};

// Joins what the parts have left, in their order. The grid is the queries of all heads.
class JoinParts final : public Operator {
 public:
  JoinParts(const Kernels& kernels, const AttentionHeads& heads)
      : kernels_(kernels.transformer), heads_(heads), parts_(part_count(heads)) {}

  Work work() const override {
    const size_t rows = heads_.count() * heads_.problem().query.tokens();
    return {.rows = rows, .cycles = static_cast<double>(rows * parts_ * heads_.problem().value.channels()) / 4};
  }

  std::string kernel_name() const override { return "attention_join"; }

  Fault run(Region region, const Call& call) const noexcept override {
    const AttentionProblem& problem = heads_.problem();
    const size_t queries = problem.query.tokens();
    const size_t stride = kSoftmaxFloats + problem.value.channels();
    for (size_t row = region.rows.begin; row < region.rows.end; ++row) {
      float* output =
          call.output<float>() + heads_.output_offset(row / queries) + row % queries * problem.output.token_stride();
      join_row(call.input<float>(0) + row * parts_ * stride, stride, output);
    }
    return {};
  }

 private:
  void join_row(const float* left, size_t stride, float* output) const {
    const size_t width = stride - kSoftmaxFloats;
    float max = kEmptySoftmax.max;
    for (size_t part = 0; part < parts_; ++part) max = std::max(max, left[part * stride]);
    float weights[kMostParts];
    float sum = 0;
    for (size_t part = 0; part < parts_; ++part) {
      const float own_max = left[part * stride];
      weights[part] = own_max == max ? 1 : std::exp(own_max - max);
      sum += weights[part] * left[part * stride + 1];
    }
    std::fill_n(output, width, 0.0F);
    kernels_.add_combinations({.rows = 1,
                               .columns = width,
                               .depth = parts_,
                               .inputs = weights,
                               .matrix = left + kSoftmaxFloats,
                               .matrix_stride = stride,
                               .sums = output,
                               .is_fetched = true});
    heads_.finish(sum, output);
  }

  const TransformerKernels& kernels_;
  AttentionHeads heads_;
  size_t parts_;
};

}  // namespace

bool has_few_queries(const AttentionProblem& problem) { return problem.query.tokens() <= kMostDirectQueries; }

AttentionOperators make_direct_attention(const Kernels& kernels, const Machine& machine, const AttentionHeads& heads) {
  AttentionOperators operators{std::make_unique<DirectAttention>(kernels, machine, heads)};
  const size_t parts = part_count(heads);
  if (parts == 1) return operators;
  const AttentionProblem& problem = heads.problem();
  operators.between = {WEFT_F32,
                       {heads.count(), problem.query.tokens(), parts, kSoftmaxFloats + problem.value.channels()}};
  operators.second = std::make_unique<JoinParts>(kernels, heads);
  return operators;
}

}  // namespace weft
