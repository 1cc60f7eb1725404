// Attention for many queries. Keys and values are packed for the kernels of matrix products, a block at a time.
#include <algorithm>
#include <span>

#include "operators/attention/heads.h"
#include "operators/scratch.h"
#include "weights/choice.h"

namespace weft {
namespace {

// Strips lie at fixed places in a head, since a causal strip stops at its own last key.
constexpr size_t kLeastStripQueries = 12, kMostStripQueries = 24;
constexpr size_t kStripsPerPass = 96;
constexpr size_t kMaxBlockKeys = 512, kPackedBlockBytes = 256 << 10;

// A head's part of each token is too short, and the next too far off, for the hardware to fetch ahead. GCC drops
// calls of a function that only prefetches.
[[gnu::always_inline]] inline void prefetch_tokens(const float* first, const HeadLayout& layout, Range tokens) {
  if (layout.channel_stride() != 1) return;
  for (size_t token = tokens.begin; token < tokens.end; ++token) {
    for (size_t channel = 0; channel < layout.channels(); channel += kAlignment / sizeof(float))
      __builtin_prefetch(first + token * layout.token_stride() + channel, 0, 2);
  }
}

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
        strip_queries_(round_up(kLeastStripQueries, kernels.gemm.f32[0].rows)),
        head_strips_(divide_up(queries_, strip_queries_)),
        block_keys_(even_block(problem_.key.tokens(),
                               std::min(kMaxBlockKeys, kPackedBlockBytes / sizeof(float) / (depth_ + width_)),
                               kernels.gemm.f32[0].columns)),
        score_stride_(block_keys_ + kAlignment / sizeof(float)),
        key_kernel_(kernels.gemm.f32[0]),
        value_kernel_(best_tile(level_for_columns(kernels, machine, width_).gemm.f32, machine, width_, block_keys_)),
        products_per_cycle_(multiply_adds_per_cycle(key_kernel_, machine)),
        keys_(panels_for(key_kernel_, 1, block_keys_, depth_)),
        values_(panels_for(value_kernel_, 1, width_, block_keys_)) {
    scratch_.add(packed_keys_, keys_.group_bytes());
    scratch_.add(packed_values_, values_.group_bytes());
    scratch_.add(packing_, std::max(keys_.scratch_bytes(), values_.scratch_bytes()));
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

  std::string kernel_name() const override { return "attention_" + gemm_kernel_name(key_kernel_); }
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
      if (tokens_are_columns && p + 1 < layout.group_panels())
        prefetch_tokens(first, source, layout.columns_of({p + 1, p + 2}));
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
    PanelLayout keys = keys_;
    PanelLayout values = values_;
    keys.columns = values.depth = block.size();
    std::byte* packing = packing_.in(call.scratch);
    pack(keys, problem_.key, head.key + block.begin * problem_.key.token_stride(), true, packed_keys_.in(call.scratch),
         packing);
    pack(values, problem_.value, head.value + block.begin * problem_.value.token_stride(), false,
         packed_values_.in(call.scratch), packing);
    for (const Strip& strip : strips) {
      if (call.stopped()) return;
      if (strip.seen.begin >= block.end || strip.seen.end <= block.begin) continue;
      if (&strip != &strips.back()) {
        prefetch_tokens(head.query, problem_.query, (&strip)[1].queries);
        prefetch_tokens(output, problem_.output, (&strip)[1].queries);
      }
      run_strip(head, strip, {block.begin, std::min(block.end, strip.seen.end)}, values.panel_bytes(), call.scratch);
      if (strip.seen.end <= block.end) finish_strip(strip);
    }
  }

  void finish_strip(const Strip& strip) const {
    for (size_t r = 0; r < strip.queries.size(); ++r) {
      heads_.finish(strip.softmaxes[r].sum, strip.output + r * problem_.output.token_stride());
    }
  }

  void run_strip(const AttentionHead& head, const Strip& strip, Range keys, size_t value_panel_bytes,
                 std::byte* scratch) const {
    const Range queries = strip.queries;
    const bool continues = strip.seen.begin < keys.begin;
    float* scores = scores_.in(scratch);
    const size_t output_stride = problem_.output.token_stride();
    const void* rows[kMostStripQueries];
    for (size_t r = 0; r < queries.size(); ++r)
      rows[r] = head.query + (queries.begin + r) * problem_.query.token_stride();
    GemmBlock block{.rows = queries.size(),
                    .columns = keys.size(),
                    .inputs = rows,
                    .segments = depth_ != 0,
                    .depth = depth_,
                    .panels = packed_keys_.in(scratch),
                    .panel_bytes = keys_.panel_bytes(),
                    .output = scores,
                    .output_stride = score_stride_ * sizeof(float)};
    key_kernel_.run(block);

    for (size_t r = 0; r < queries.size(); ++r) {
      float* row = scores + r * score_stride_;
      heads_.weigh(head, queries.begin + r, keys, row, strip.softmaxes[r],
                   continues ? strip.output + r * output_stride : nullptr);
      rows[r] = row;
    }

    block.columns = width_;
    block.segments = 1;
    block.depth = keys.size();
    block.panels = packed_values_.in(scratch);
    block.panel_bytes = value_panel_bytes;
    block.output = strip.output;
    block.residual = continues ? strip.output : nullptr;
    block.output_stride = block.residual_stride = output_stride * sizeof(float);
    value_kernel_.run(block);
  }

  AttentionHeads heads_;
  const AttentionProblem& problem_;
  size_t depth_, width_, queries_, strip_queries_, head_strips_, block_keys_, score_stride_;
  const GemmKernel &key_kernel_, &value_kernel_;
  double products_per_cycle_;
  PanelLayout keys_, values_;  // Of a whole block.

  ScratchLayout scratch_;
  ScratchPart<std::byte> packed_keys_, packed_values_, packing_;
  ScratchPart<float> scores_;
  ScratchPart<RunningSoftmax> softmaxes_;
};

}  // namespace

std::unique_ptr<Operator> make_strip_attention(const Kernels& kernels, const Machine& machine,
                                               const AttentionHeads& heads) {
  return std::make_unique<StripAttention>(kernels, machine, heads);
}

}  // namespace weft
