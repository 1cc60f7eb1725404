// Operators that choose, count or scatter by what a tensor holds. The shapes of many depend on the data.
#include <bit>
#include <cmath>
#include <map>

#include "model/recipes/sampling.h"
#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

void map_top_k(Site& site) {
  Value x = site.input(0);
  if (x.type() == WEFT_QI16) x = to_reals(x);
  const Values results =
      site.builder().nodes({.op = WEFT_OP_TOP_K, .axis = -1}, {x, site.known(1)}, {x.encoding(), WEFT_I32});
  site.set_output(0, results[0]);
  site.set_output(1, results[1]);
}

void map_where(Site& site) {
  const Values found = site.builder().nodes({.op = WEFT_OP_NONZERO}, {site.input(0)}, {WEFT_I64, WEFT_I32});
  site.set_output(0, first_along(found[0], 0, found[1]));
}

// Gives the position of each distinct value's first occurrence, each element's place among those, and their count.
template <class Element, class Key>
void find_distinct(const weft_custom_call& call, Key key_of) {
  const auto* elements = static_cast<const Element*>(call.inputs[0]);
  auto* firsts = static_cast<int32_t*>(call.outputs[0]);
  auto* places = static_cast<int32_t*>(call.outputs[1]);
  const size_t count = call.input_shapes[0].dims[0];
  std::fill_n(firsts, count, 0);
  std::map<decltype(key_of(elements[0])), int32_t> seen;
  for (size_t i = 0; i < count; ++i) {
    const auto [entry, is_new] = seen.try_emplace(key_of(elements[i]), static_cast<int32_t>(seen.size()));
    if (is_new) firsts[entry->second] = static_cast<int32_t>(i);
    places[i] = entry->second;
  }
  *static_cast<int32_t*>(call.outputs[2]) = static_cast<int32_t>(seen.size());
}

void map_unique(Site& site) {
  const Value x = site.input(0);
  if (x.rank() != 1) invalid("its input must be a vector");
  const bool floats = model::is_float(x.type());
  model::HostFunction function;
  function.infer = [](std::span<const weft_shape> inputs, std::span<weft_shape> outputs) {
    outputs[0] = inputs[0];
    outputs[1] = inputs[0];
    outputs[2] = {};
  };
  function.run = [floats](const weft_custom_call& call) {
    if (floats) {
      find_distinct<float>(
          call, [](float value) { return std::isnan(value) ? std::pair(true, 0.0F) : std::pair(false, value); });
    } else {
      find_distinct<int64_t>(call, [](int64_t value) { return value; });
    }
  };
  const Values found =
      site.builder().host(function, {cast(x, floats ? WEFT_F32 : WEFT_I64)}, {WEFT_I32, WEFT_I32, WEFT_I32});
  site.set_output(0, gather(x, first_along(found[0], 0, found[2])));
  site.set_output(1, found[1]);
}

void map_range(Site& site) {
  Builder& builder = site.builder();
  if (model::is_float(site.input(0).type())) {
    const float start = site.input(0).real();
    const float step = site.input(2).real();
    const float count = std::ceil((site.input(1).real() - start) / step);
    if (!(count >= 0 && count < static_cast<float>(INT32_MAX))) invalid("its steps do not reach its limit");
    site.set_output(0, steps_from(builder, start, step, static_cast<int64_t>(count)));
    return;
  }
  site.finish({.op = WEFT_OP_RANGE},
              {builder.known(site.input(0)), builder.known(site.input(1)), builder.known(site.input(2))});
}

Value scatter_rows(Value x, Value indices, Value updates, weft_combine combine) {
  return x.builder().node({.op = WEFT_OP_SCATTER_ND, .combine = combine}, {x, indices, updates});
}

// Updates that meet are added.
void map_scatter_nd(Site& site) {
  Value updates = site.input(1);
  if (!model::is_index(updates.type())) updates = to_reals(updates);
  const Value zeros = broadcast(site.builder().scalar(0, updates.type()), site.known(2));
  site.set_output(0, scatter_rows(zeros, site.indices(0), updates, WEFT_COMBINE_ADD));
}

void map_sparse_to_dense(Site& site) {
  Value indices = site.indices(0);
  if (indices.rank() < 2) indices = reshape(indices, Integers{-1, 1});
  const Value values = broadcast(site.input(2), size_of(indices, 0));
  const Value dense = broadcast(reshape(convert(site.input(3), values.encoding()), Integers{}), site.known(1));
  site.set_output(0, scatter_rows(dense, indices, values, WEFT_COMBINE_REPLACE));
}

// Rows with a negative id go to one more segment, which is then dropped.
void finish_segments(Site& site, Value count, weft_combine combine) {
  const Value data = site.input(0);
  const Value ids = site.indices(1);
  const double most = model::is_float(data.type()) ? std::numeric_limits<float>::max() : INFINITY;
  double start = combine == WEFT_COMBINE_MULTIPLY ? 1 : 0;
  if (combine == WEFT_COMBINE_MINIMUM) start = most;
  if (combine == WEFT_COMBINE_MAXIMUM) start = -most;
  const Value rows = reshape(cast(count, WEFT_I64), Integers{1}) + 1;
  const Value row_shape = sizes_of(data, rank_of(ids), rank_of(data));
  const Value empty =
      broadcast(site.builder().scalar(start, data.encoding()), model::concatenate({rows, row_shape}, 0));
  const Value targets = expand_dims(maximum(ids, -1) + 1, {-1});
  site.set_output(0, slice(scatter_rows(empty, targets, data, combine), 0, 1, INT64_MAX));
}

void map_sorted_segment_sum(Site& site) {
  const Value last = maximum(reduce(WEFT_OP_REDUCE_MAX, site.indices(1), {0}), -1);
  finish_segments(site, site.builder().known(last + 1), WEFT_COMBINE_ADD);
}

template <weft_combine kCombine>
void map_segments(Site& site) {
  finish_segments(site, site.known(2), kCombine);
}

// (ids [n], positions [n, rank], shape [rank], weights [n], table): the weighted rows are added up along the last axis
// of that sparse shape.
void map_sparse_lookup(Site& site) {
  Integers buckets = site.integers(2, "shape");
  if (buckets.empty()) invalid("its shape is empty");
  buckets.pop_back();
  const Value table = site.input(4);
  const Value targets = slice(site.indices(1), 1, 0, -1);
  const Value weights = expand_dims(site.input(3), {1});
  const auto add_up = [&](Value rows) {
    Integers dims = buckets;
    dims.push_back(rows.size(1));
    return scatter_rows(broadcast(site.builder().scalar(0), dims), targets, rows, WEFT_COMBINE_ADD);
  };
  const int64_t rank = rank_of(table);
  Value sums = add_up(merge_axes(to_reals(gather(table, site.indices(0))), 1, rank) * weights);
  if (const Combiner combiner = site.options().combiner; combiner != Combiner::kNothing) {
    const Value divisor =
        combiner == Combiner::kSumOfWeights ? add_up(weights) : unary(WEFT_OP_SQRT, add_up(weights * weights));
    const Value counts = add_up(broadcast(site.builder().scalar(1), shape_of(weights)));
    sums = select(equal(counts, 0.0), sums, sums / divisor);
  }
  Integers row_dims = table.dims();
  row_dims.erase(row_dims.begin());
  site.set_output(0, reshape_axes(sums, std::ssize(buckets), std::ssize(buckets) + 1, row_dims));
}

// (wanted keys, sorted keys, rows) -> the row of each, or zeros, and whether it was found. The search halves its steps.
void map_lookup_by_key(Site& site) {
  const Value wanted = site.indices(0);
  const Value keys = site.indices(1);
  const Value rows = site.input(2);
  const uint32_t count = positive(keys.size(0), "number of keys");
  Value position = broadcast(site.builder().scalar(0, WEFT_I64), shape_of(wanted));
  for (uint32_t step = std::bit_floor(count); step > 0; step /= 2) {
    const Value further = minimum(position + step, count - 1);
    position = select(less_equal(gather(keys, further), wanted), further, position);
  }
  const Value found = equal(gather(keys, position), wanted);
  site.set_output(0, select(along_axis(found, 0, rank_of(rows)), gather(rows, position), 0.0));
  site.set_output(1, found);
}

// Version 5 can also lower scores instead of dropping boxes, and gives the scores.
void map_suppression(Site& site) {
  const bool gives_scores = site.source().code == Builtin::NON_MAX_SUPPRESSION_V5;
  const float overlap = site.input(3).real();
  if (!(overlap > 0)) refuse("the overlap threshold must be positive");
  // TFLite also drops a box whose overlap equals the threshold.
  const weft_suppression suppression{.max_boxes = positive(site.integer(2, "number of boxes"), "number of boxes"),
                                     .iou_threshold = std::min(std::nextafter(overlap, 0.0F), 1.0F),
                                     .has_score_threshold = true,
                                     .score_threshold = site.input(4).real(),
                                     .soft_sigma = gives_scores ? site.input(5).real() : 0};
  std::vector<Encoding> encodings = {WEFT_I32, WEFT_I32};
  if (gives_scores) encodings.emplace_back(WEFT_F32);
  const Values kept = site.builder().nodes({.op = WEFT_OP_NON_MAX_SUPPRESSION, .suppression = suppression},
                                           {site.input(0), site.input(1)}, encodings);
  site.set_output(0, kept[0]);
  if (gives_scores) site.set_output(1, kept[2]);
  site.set_output(gives_scores ? 2 : 1, kept[1]);
}

constexpr Rule kSelectionRules[] = {
    {Builtin::TOPK_V2, 3, map_top_k},
    {Builtin::WHERE, 2, map_where},
    {Builtin::UNIQUE, 1, map_unique},
    {Builtin::RANGE, 2, map_range},
    {Builtin::SCATTER_ND, 1, map_scatter_nd},
    {Builtin::SPARSE_TO_DENSE, 3, map_sparse_to_dense},
    {Builtin::SEGMENT_SUM, 1, map_sorted_segment_sum},
    {Builtin::UNSORTED_SEGMENT_SUM, 1, map_segments<WEFT_COMBINE_ADD>},
    {Builtin::UNSORTED_SEGMENT_PROD, 1, map_segments<WEFT_COMBINE_MULTIPLY>},
    {Builtin::UNSORTED_SEGMENT_MIN, 1, map_segments<WEFT_COMBINE_MINIMUM>},
    {Builtin::UNSORTED_SEGMENT_MAX, 1, map_segments<WEFT_COMBINE_MAXIMUM>},
    {Builtin::EMBEDDING_LOOKUP_SPARSE, 1, map_sparse_lookup},
    {Builtin::HASHTABLE_LOOKUP, 1, map_lookup_by_key},
    {Builtin::NON_MAX_SUPPRESSION_V4, 1, map_suppression},
    {Builtin::NON_MAX_SUPPRESSION_V5, 1, map_suppression},
};

}  // namespace

std::span<const Rule> selection_rules() { return kSelectionRules; }

}  // namespace weft::tflite
