// Attention for many queries. Keys and values are packed for the kernels of matrix products, a block at a time.
#include <algorithm>
#include <span>

#include "operators/attention/heads.h"
#include "operators/gemm/matrix_scratch.h"

namespace weft {
namespace {

// Strips lie at fixed places in a head, since a causal strip stops at its own last key.
constexpr size_t kLeastStripQueries = 12, kMostStripQueries = kMatrixTile;
constexpr size_t kStripsPerPass = 96;
constexpr size_t kMaxBlockKeys = 512, kPackedBlockBytes = 256 << 10;

// A head's part of each token is too short, and the next too far off, for the hardware to fetch ahead. GCC drops
// calls of a function that only prefetches.
[[gnu::always_inline]] inline void prefetch_tokens(const float* first, const HeadLayout& layout, Range tokens) {
  if (layout.channel_stride() != 1) return;
  for (size_t token = tokens.begin; token < tokens.end; ++token) {
    for (size_t channel = 0; channel < layout.channels(); channel += kAlignment / sizeof(float)) {
      __builtin_prefetch(first + token * layout.token_stride() + channel, 0, 2);
    }
  }
}

// One of the two products of a strip, with the packed block that it reads.
class StripProduct {
 public:
  StripProduct(const Kernels& kernels, const Machine& machine, const GemmKernel& kernel, size_t columns, size_t depth,
               const AttentionProblem& problem)
      : kernels_(kernels), kernel_(kernel), layout_(panels_for(kernel, 1, columns, depth)) {
    layout_.precision = problem.precision;
    matrix_kernel_ = choose_matrix_kernel(kernels, machine, layout_, problem.query.tokens());
  }

  const PanelLayout& layout() const { return layout_; }
  const GemmKernel& kernel() const { return matrix_kernel_ ? matrix_kernel_->gemm : kernel_; }
  std::string name() const { return product_name(kernels_, kernel_, matrix_kernel_); }
  std::byte* panels(std::byte* scratch) const { return panels_.in(scratch); }

  void reserve(ScratchLayout& scratch) {
    scratch.add(panels_, layout_.group_bytes());
    if (matrix_kernel_) matrix_scratch_.reserve(scratch, *matrix_kernel_, layout_, kMostStripQueries, layout_.columns);
  }

  // Once the panels are packed as `packed`. Returns what the products of all strips with them share.
  GemmBlock start(const PanelLayout& packed, std::byte* scratch) const {
    GemmBlock block{.columns = packed.columns,
                    .segments = packed.depth != 0,
                    .depth = packed.depth,
                    .panels = panels(scratch),
                    .panel_bytes = packed.panel_bytes()};
    if (!matrix_kernel_) return block;
    matrix_scratch_.point(scratch, packed.depth, block);
    if (matrix_kernel_->convert) matrix_kernel_->convert(block);
    return block;
  }

  void run(const GemmBlock& block) const {
    if (matrix_kernel_) matrix_kernel_->arrange(block);
    kernel().run(block);
  }

 private:
  const Kernels& kernels_;
  const GemmKernel& kernel_;
  PanelLayout layout_;  // Of a whole block.
  const MatrixKernel* matrix_kernel_;
  ScratchPart<std::byte> panels_;
  MatrixScratch matrix_scratch_;
};

// The grid is the strips of all heads. A block of keys and values is packed once for a pass over many strips, whose
// outputs hold their running sums.
class StripAttention final : public Operator {
 public:
  StripAttention(const Kernels& kernels, const Machine& machine, const AttentionHeads& heads)
      : heads_(heads),
        problem_(heads_.problem()),
        depth_(problem_.key.channels()),
        width_(problem_.value.channels()),
        queries_(problem_.query.tokens()),
        block_keys_(even_block(problem_.key.tokens(),
                               std::min(kMaxBlockKeys, kPackedBlockBytes / sizeof(float) / (depth_ + width_)),
                               kernels.gemm.f32[0].columns)),
        score_stride_(block_keys_ + kAlignment / sizeof(float)),
        keys_(kernels, machine, kernels.gemm.f32[0], block_keys_, depth_, problem_),
        values_(kernels, machine,
                best_tile(level_for_columns(kernels, machine, width_).gemm.f32, machine, width_, block_keys_), width_,
                block_keys_, problem_),
        strip_queries_(values_.kernel().rows == kMatrixTile ? kMatrixTile
                                                            : round_up(kLeastStripQueries, keys_.kernel().rows)),
        head_strips_(divide_up(queries_, strip_queries_)),
        products_per_cycle_(multiply_adds_per_cycle(keys_.kernel(), machine)) {
    keys_.reserve(scratch_);
    values_.reserve(scratch_);
    scratch_.add(packing_, std::max(keys_.layout().scratch_bytes(), values_.layout().scratch_bytes()));
    scratch_.add(scores_, strip_queries_ * score_stride_);
    scratch_.add(softmaxes_, strip_queries_ * std::min(head_strips_, kStripsPerPass));
  }

  Work work() const override {
    const size_t heads = heads_.count();
    const uint64_t scores = uint64_t{heads} * queries_ * problem_.key.tokens();
    const auto packing = static_cast<double>(problem_.key.tokens() * (depth_ + width_));
    const double per_score = 1 + static_cast<double>(depth_ + width_) / products_per_cycle_;
    return {.rows = heads * head_strips_,
            .cycles = static_cast<double>(scores) * per_score + packing * static_cast<double>(heads),
            .row_cut_cycles = packing / 2,
            .multiply_adds = scores * (depth_ + width_),
            .polls_stop = true};
  }

  std::string kernel_name() const override { return "attention_" + keys_.name(); }
  size_t scratch_bytes() const override { return scratch_.bytes(); }

  Fault run(Region region, const Call& call) const noexcept override {
    if (const Fault fault = heads_.check_length(call)) return fault;
    for (size_t strip = region.rows.begin; strip < region.rows.end && !call.stopped();) {
      const size_t first = strip % head_strips_;
      const size_t count = std::min({region.rows.end - strip, head_strips_ - first, kStripsPerPass});
      run_pass(strip / head_strips_, {first, first + count}, call);
      strip += count;
    }
    return {};
  }

 private:
  struct Strip {
    Range queries, seen;
    float* output;
    RunningSoftmax* softmaxes;
  };

  // Packs some tokens of a head as columns (keys) or as the depth (values).
  static void pack(const PanelLayout& layout, const HeadLayout& source, const float* first, bool tokens_are_columns,
                   std::byte* packed, std::byte* scratch) {
    const TensorInfo floats;
    const bool by_token = source.channel_stride() <= 1;
    const Filter filter{.tensor = &floats,
                        .data = first,
                        .columns = layout.columns,
                        .depth = layout.depth,
                        .transposed = by_token != tokens_are_columns,
                        .row_stride = by_token ? source.token_stride() : source.channel_stride()};
    if (!tokens_are_columns) prefetch_tokens(first, source, {0, layout.depth});
    for (size_t p = 0; p < layout.group_panels(); ++p) {
      if (tokens_are_columns && p + 1 < layout.group_panels()) {
        prefetch_tokens(first, source, layout.columns_of({p + 1, p + 2}));
      }
      layout.pack(filter, p, packed, scratch);
    }
  }

  void run_pass(size_t index, Range numbers, const Call& call) const {
    const AttentionHead head = heads_.at(index, call);
    float* output = call.output<float>() + heads_.output_offset(index);
    Strip all_strips[kStripsPerPass];
    const std::span strips(all_strips, numbers.size());
    Range seen;
    for (size_t s = 0; s < strips.size(); ++s) {
      const size_t first = (numbers.begin + s) * strip_queries_;
      const Range queries{first, std::min(queries_, first + strip_queries_)};
      strips[s] = {queries, heads_.keys_seen(head, queries), output + first * problem_.output.token_stride(),
                   softmaxes_.in(call.scratch) + s * strip_queries_};
      std::fill_n(strips[s].softmaxes, queries.size(), kEmptySoftmax);
      if (strips[s].seen.empty()) finish_strip(strips[s]);
      seen = spanning(seen, strips[s].seen);
    }
    for (size_t first = round_down(seen.begin, block_keys_); first < seen.end; first += block_keys_) {
      run_block(head, output, strips, {first, std::min(first + block_keys_, seen.end)}, call);
    }
  }

  void run_block(const AttentionHead& head, const float* output, std::span<const Strip> strips, Range block,
                 const Call& call) const {
    PanelLayout keys = keys_.layout();
    PanelLayout values = values_.layout();
    keys.columns = values.depth = block.size();
    std::byte* packing = packing_.in(call.scratch);
    pack(keys, problem_.key, head.key + block.begin * problem_.key.token_stride(), true, keys_.panels(call.scratch),
         packing);
    pack(values, problem_.value, head.value + block.begin * problem_.value.token_stride(), false,
         values_.panels(call.scratch), packing);
    GemmBlock by_keys = keys_.start(keys, call.scratch);
    GemmBlock by_values = values_.start(values, call.scratch);
    for (const Strip& strip : strips) {
      if (call.stopped()) return;
      if (strip.seen.begin >= block.end || strip.seen.end <= block.begin) continue;
      if (&strip != &strips.back()) {
        prefetch_tokens(head.query, problem_.query, (&strip)[1].queries);
        prefetch_tokens(output, problem_.output, (&strip)[1].queries);
      }
      run_strip(head, strip, {block.begin, std::min(block.end, strip.seen.end)}, by_keys, by_values, call.scratch);
      if (strip.seen.end <= block.end) finish_strip(strip);
    }
  }

  void finish_strip(const Strip& strip) const {
    for (size_t r = 0; r < strip.queries.size(); ++r) {
      heads_.finish(strip.softmaxes[r].sum, strip.output + r * problem_.output.token_stride());
    }
  }

  void run_strip(const AttentionHead& head, const Strip& strip, Range keys, GemmBlock& by_keys, GemmBlock& by_values,
                 std::byte* scratch) const {
    const Range queries = strip.queries;
    const bool continues = strip.seen.begin < keys.begin;
    float* scores = scores_.in(scratch);
    const size_t output_stride = problem_.output.token_stride();
    const void* rows[kMostStripQueries];
    for (size_t r = 0; r < queries.size(); ++r) {
      rows[r] = head.query + (queries.begin + r) * problem_.query.token_stride();
    }
    by_keys.rows = by_values.rows = queries.size();
    by_keys.inputs = by_values.inputs = rows;
    by_keys.columns = keys.size();
    by_keys.output = scores;
    by_keys.output_stride = score_stride_ * sizeof(float);
    keys_.run(by_keys);

    for (size_t r = 0; r < queries.size(); ++r) {
      float* row = scores + r * score_stride_;
      heads_.weigh(head, queries.begin + r, keys, row, strip.softmaxes[r],
                   continues ? strip.output + r * output_stride : nullptr);
      rows[r] = row;
    }

    by_values.depth = keys.size();
    by_values.output = strip.output;
    by_values.residual = continues ? strip.output : nullptr;
    by_values.output_stride = by_values.residual_stride = output_stride * sizeof(float);
    values_.run(by_values);
  }

  AttentionHeads heads_;
  const AttentionProblem& problem_;
  size_t depth_, width_, queries_, block_keys_, score_stride_;
  StripProduct keys_, values_;
  size_t strip_queries_, head_strips_;
  double products_per_cycle_;

  ScratchLayout scratch_;
  ScratchPart<std::byte> packing_;
  ScratchPart<float> scores_;
  ScratchPart<RunningSoftmax> softmaxes_;
};

}  // namespace

std::unique_ptr<Operator> make_strip_attention(const Kernels& kernels, const Machine& machine,
                                               const AttentionHeads& heads) {
  return std::make_unique<StripAttention>(kernels, machine, heads);
}

}  // namespace weft
