#include "operators/attention/attention.h"

#include <algorithm>
#include <cmath>
#include <new>

#include "operators/scratch.h"
#include "ukernels/transformer.h"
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
class Attention final : public Operator {
 public:
  Attention(const Kernels& kernels, const Machine& machine, const AttentionProblem& problem)
      : kernels_(kernels.transformer),
        problem_(problem),
        depth_(problem.key.channels()),
        width_(problem.value.channels()),
        queries_(problem.query.tokens()),
        strip_queries_(round_up(kLeastStripQueries, kernels.gemm.f32[0].rows)),
        head_strips_(divide_up(queries_, strip_queries_)),
        block_keys_(even_block(problem.key.tokens(),
                               std::min(kMaxBlockKeys, kPackedBlockBytes / sizeof(float) / (depth_ + width_)),
                               kernels.gemm.f32[0].columns)),
        score_stride_(block_keys_ + kAlignment / sizeof(float)),
        key_kernel_(kernels.gemm.f32[0]),
        value_kernel_(best_tile(level_for_columns(kernels, machine, width_).gemm.f32, machine, width_, block_keys_)),
        products_per_cycle_(multiply_adds_per_cycle(key_kernel_, machine)),
        keys_(panels_for(key_kernel_, 1, block_keys_, depth_)),
        values_(panels_for(value_kernel_, 1, width_, block_keys_)) {
    if (depth_ + width_ > SIZE_MAX / 1024) throw std::bad_alloc();  // Padded heads would wrap a 32-bit size_t.
    scratch_.add(packed_keys_, keys_.group_bytes());
    scratch_.add(packed_values_, values_.group_bytes());
    scratch_.add(packing_, std::max(keys_.scratch_bytes(), values_.scratch_bytes()));
    scratch_.add(scores_, strip_queries_ * score_stride_);
    scratch_.add(softmaxes_, strip_queries_ * std::min(head_strips_, kStripsPerPass));
  }

  Work work() const override {
    const size_t heads = problem_.query.shape.product(0, problem_.query.shape.rank - 2);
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
    const auto* given = call.input<int32_t>(kLengthInput);
    const size_t length = given ? *given : problem_.key.tokens();
    if (length > problem_.key.tokens())
      return {WEFT_INVALID_DATA, "the length is negative or above the number of keys"};
    for (size_t strip = region.rows.begin; strip < region.rows.end;) {
      const size_t first = strip % head_strips_,
                   count = std::min({region.rows.end - strip, head_strips_ - first, kStripsPerPass});
      run_pass(head_at(strip / head_strips_, length, call),
               {first * strip_queries_, std::min(queries_, (first + count) * strip_queries_)}, call);
      strip += count;
    }
    return {};
  }

 private:
  struct Head {
    const float *query, *key, *value;
    float* output;
    const std::byte* mask;
    size_t length;
  };

  Head head_at(size_t index, size_t length, const Call& call) const {
    const Shape& shape = problem_.query.shape;
    const auto offset = [&](const HeadLayout& layout) {
      size_t rest = index, elements = layout.offset;
      for (size_t i = 2; i < shape.rank; rest /= shape.from_end(i++)) {
        // Dividing by the ratio of the sizes serves both shared heads and broadcast dimensions.
        elements +=
            rest % shape.from_end(i) / (shape.from_end(i) / layout.shape.from_end(i)) * layout.stride_from_end(i);
      }
      return length == 0 && &layout != &problem_.output ? 0 : elements;
    };
    const std::byte* mask = call.input(kMaskInput);
    return {call.input<float>(kQueryInput) + offset(problem_.query),
            call.input<float>(kKeyInput) + offset(problem_.key),
            call.input<float>(kValueInput) + offset(problem_.value),
            call.output<float>() + offset(problem_.output),
            mask ? mask + offset(problem_.mask) * element_size(problem_.mask_type) : nullptr,
            length};
  }

  size_t keys_seen(const Head& head, size_t query) const {
    return problem_.causal ? std::max(head.length + query + 1, queries_) - queries_ : head.length;
  }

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

  void run_pass(const Head& head, Range queries, const Call& call) const {
    RunningSoftmax* softmaxes = softmaxes_.in(call.scratch);
    std::fill_n(softmaxes, queries.size(), RunningSoftmax{-INFINITY, 0});
    const size_t seen = keys_seen(head, queries.end - 1);
    for (size_t first_key = 0; first_key < seen; first_key += block_keys_) {
      PanelLayout keys = keys_, values = values_;
      keys.columns = values.depth = std::min(block_keys_, seen - first_key);
      pack(keys, problem_.key, head.key + first_key * problem_.key.token_stride(), true, packed_keys_.in(call.scratch),
           packing_.in(call.scratch));
      pack(values, problem_.value, head.value + first_key * problem_.value.token_stride(), false,
           packed_values_.in(call.scratch), packing_.in(call.scratch));
      for (size_t first = queries.begin; first < queries.end; first += strip_queries_) {
        if (call.stopped()) return;
        const Range strip{first, std::min(queries.end, first + strip_queries_)};
        const Range visible{first_key, std::min(first_key + keys.columns, keys_seen(head, strip.end - 1))};
        if (visible.empty()) continue;
        const Range next{strip.end, std::min(queries.end, strip.end + strip_queries_)};
        prefetch_tokens(head.query, problem_.query, next);
        prefetch_tokens(head.output, problem_.output, next);
        RunningSoftmax* own = softmaxes + (first - queries.begin);
        run_strip(head, strip, visible, values.panel_bytes(), own, call.scratch);
        if (visible.end == keys_seen(head, strip.end - 1)) finish_strip(head, strip, own);
      }
    }
    for (size_t query = queries.begin; query < queries.end && keys_seen(head, query) == 0; ++query)
      std::fill_n(head.output + query * problem_.output.token_stride(), width_, problem_.without_keys);
  }

  void finish_strip(const Head& head, Range queries, const RunningSoftmax* softmaxes) const {
    for (size_t query = queries.begin; query < queries.end; ++query) {
      float* output = head.output + query * problem_.output.token_stride();
      const float sum = softmaxes[query - queries.begin].sum;
      if (problem_.quirks.zeroes_nan && !(sum > 0)) {
        std::fill_n(output, width_, 0.0F);
      } else if (sum == 0) {
        std::fill_n(output, width_, problem_.without_keys);
      } else {
        kernels_.scale_row(output, width_, 1 / sum);
      }
    }
  }

  void add_mask(const Head& head, size_t query, Range keys, float* scores) const {
    const size_t step = problem_.mask.channel_stride(),
                 first = query * problem_.mask.token_stride() + keys.begin * step;
    if (problem_.mask_type == WEFT_BOOL) {
      kernels_.add_bool_mask(scores, keys.size(), problem_.scale, reinterpret_cast<const uint8_t*>(head.mask) + first,
                             step, problem_.quirks.hidden_score);
    } else {
      kernels_.add_float_mask(scores, keys.size(), problem_.scale, reinterpret_cast<const float*>(head.mask) + first,
                              step);
    }
  }

  void run_strip(const Head& head, Range queries, Range keys, size_t value_panel_bytes, RunningSoftmax* softmaxes,
                 std::byte* scratch) const {
    float *scores = scores_.in(scratch), *output = head.output + queries.begin * problem_.output.token_stride();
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
      if (head.mask) add_mask(head, queries.begin + r, keys, row);
      kernels_.weigh_scores(
          {.scores = row,
           .visible = std::clamp(keys_seen(head, queries.begin + r), keys.begin, keys.end) - keys.begin,
           .count = keys.size(),
           .scale = head.mask ? 1 : problem_.scale,
           .softmax = softmaxes + r,
           .mixture = keys.begin ? output + r * output_stride : nullptr,
           .mixture_size = width_});
      rows[r] = row;
    }

    block.columns = width_;
    block.segments = 1;
    block.depth = keys.size();
    block.panels = packed_values_.in(scratch);
    block.panel_bytes = value_panel_bytes;
    block.output = output;
    block.residual = keys.begin ? output : nullptr;
    block.output_stride = block.residual_stride = output_stride * sizeof(float);
    value_kernel_.run(block);
  }

  const TransformerKernels& kernels_;
  AttentionProblem problem_;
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

HeadLayout::HeadLayout(const Shape& shape) : shape(shape) {
  for (size_t axis = 0; axis < shape.rank; ++axis) strides[axis] = shape.product(axis + 1, shape.rank);
}

std::unique_ptr<Operator> make_attention(const Kernels& kernels, const Machine& machine,
                                         const AttentionProblem& problem) {
  return std::make_unique<Attention>(kernels, machine, problem);
}

}  // namespace weft
