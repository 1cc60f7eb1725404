// Recognises a rotary embedding. With the channels of x paired as a and b, converters write it in two ways:
//
//   join(a cos - b sin, b cos + a sin)        or        x cos + join(-b, a) sin
//
// where a and b are the halves of the last axis, or its even and odd channels.
#include <algorithm>

#include "subgraph/simplify/movement.h"
#include "subgraph/simplify/rules.h"

namespace weft {
namespace {

struct Signed {
  ValueId value;
  bool negative = false;
};

Signed signed_value(const Rewriter& rewriter, ValueId id) {
  const ValueId plain = before_reshapes(rewriter, id);
  if (const Node* negate = rewriter.plain_producer(plain, WEFT_OP_NEGATE)) return {negate->inputs[0], true};
  const Node* multiply = rewriter.producer(plain, WEFT_OP_MULTIPLY);
  const std::optional<Scaled> scaled = multiply ? scaling_of(rewriter, *multiply) : std::nullopt;
  if (scaled && scaled->factor == -1) return {scaled->value, true};
  return {id};
}

// A signed product of some channels and a table of cosines or sines.
struct Term {
  ValueId channels, table;
  bool negative;
  Shape shape;
};

using Terms = std::array<Term, 2>;

// The ways to read a sum or difference as two terms, each with as many elements as the sum.
std::vector<Terms> readings_of(const Rewriter& rewriter, const Node* sum) {
  const bool is_sum = sum && (sum->params.op == WEFT_OP_ADD || sum->params.op == WEFT_OP_SUBTRACT);
  if (!is_sum || sum->params.bounds.enabled) return {};
  const size_t elements = rewriter.shape(sum->outputs[0]).elements();
  std::vector<Term> sides[2];
  for (size_t side = 0; side < 2; ++side) {
    const Signed term = signed_value(rewriter, sum->inputs[side]);
    const Node* product = rewriter.plain_producer(term.value, WEFT_OP_MULTIPLY);
    if (!product) return {};
    const bool subtracted = side == 1 && sum->params.op == WEFT_OP_SUBTRACT;
    for (size_t first = 0; first < 2; ++first) {
      const Signed channels = signed_value(rewriter, product->inputs[first]);
      if (elements == 0 || rewriter.shape(channels.value).elements() != elements) continue;
      const bool negative = (term.negative != subtracted) != channels.negative;
      sides[side].push_back({channels.value, product->inputs[1 - first], negative, rewriter.shape(term.value)});
    }
  }
  std::vector<Terms> readings;
  for (const Term& left : sides[0]) {
    for (const Term& right : sides[1]) {
      if (left.shape == right.shape) readings.insert(readings.end(), {{left, right}, {right, left}});
    }
  }
  return readings;
}

// The value that a and b were cut from, if joining them in turns of `run` elements gives it back.
ValueId rejoined(const Rewriter& rewriter, ValueId a, ValueId b, size_t run) {
  const ValueId halves[] = {before_reshapes(rewriter, a), before_reshapes(rewriter, b)};
  const size_t elements = rewriter.shape(a).elements();
  ValueId whole = kNoValue;
  for (size_t i = 0; i < 2; ++i) {
    const Node* cut = rewriter.producer(halves[i]);
    if (!cut || rewriter.shape(cut->inputs[0]).elements() != 2 * elements) return kNoValue;
    const ValueId source = before_reshapes(rewriter, cut->inputs[0]);
    const StridedView all = StridedView::dense(2 * elements);
    const StridedView wanted = all.sliced({elements / run, 2, run}, 1, i, 1, 1);
    if (view_after(rewriter, *cut, halves[i], all) != wanted || (i == 1 && source != whole)) return kNoValue;
    whole = source;
  }
  return whole;
}

// How many elements of each of its two inputs a node takes in turn, or 0 if it does not join two of one shape.
size_t joined_run(const Rewriter& rewriter, const Node* join) {
  const bool joins = join && (join->params.op == WEFT_OP_CONCATENATE || join->params.op == WEFT_OP_STACK);
  if (!joins || join->inputs.size() != 2 || join->params.bounds.enabled || !rewriter.view(*join).is_all_f32()) return 0;
  const Shape& part = rewriter.shape(join->inputs[0]);
  if (part != rewriter.shape(join->inputs[1]) || part.elements() == 0) return 0;
  return part.product(*resolve_axis(join->params.axis, rewriter.shape(join->outputs[0]).rank), part.rank);
}

// `shape` is that of x, and the tables broadcast to it on all other axes than the last.
bool replace_with_rotary(Rewriter& rewriter, const Node& last, ValueId x, const Shape& shape, const Terms& terms,
                         size_t run) {
  const Shape& table = rewriter.shape(terms[0].table);
  const bool interleaved = run == 1;
  const bool pairs_within_rows = interleaved ? shape.channels() % 2 == 0 : shape.channels() == 2 * run;
  if (x == kNoValue || !pairs_within_rows || table.channels() != terms[0].shape.channels()) return false;
  const weft_node rotary{.op = WEFT_OP_ROTATE_PAIRS, .interleaved = interleaved};
  const ValueId y = rewriter.add(rotary, {rewriter.reshaped(x, shape), terms[0].table, terms[1].table});
  return rewriter.replace(rewriter.reshaped(y, rewriter.shape(last.outputs[0])));
}

// join(a cos - b sin, b cos + a sin)
void recognise_joined_sums(Rewriter& rewriter, const Node& join, size_t run) {
  const auto readings = [&](size_t input) {
    return readings_of(rewriter, rewriter.producer(before_reshapes(rewriter, join.inputs[input])));
  };
  const std::vector<Terms> seconds = readings(1);
  for (const Terms& first : readings(0)) {
    const auto& [a_cos, b_sin] = first;
    const auto completes_first = [&](const Terms& second) {
      const auto& [b_cos, a_sin] = second;
      return !b_cos.negative && !a_sin.negative && b_cos.shape == first[0].shape &&
             b_cos.channels == first[1].channels && b_cos.table == first[0].table &&
             a_sin.channels == first[0].channels && a_sin.table == first[1].table;
    };
    if (a_cos.negative || !b_sin.negative || a_cos.shape.rank == 0 || std::ranges::none_of(seconds, completes_first)) {
      continue;
    }
    Shape shape = a_cos.shape;
    shape[shape.rank - 1] *= 2;
    const ValueId x = rejoined(rewriter, a_cos.channels, b_sin.channels, run);
    if (replace_with_rotary(rewriter, join, x, shape, first, run)) return;
  }
}

// x cos + join(-b, a) sin
void recognise_sum_with_join(Rewriter& rewriter, const Node& sum) {
  for (const Terms& terms : readings_of(rewriter, &sum)) {
    const Node* join = rewriter.producer(before_reshapes(rewriter, terms[1].channels));
    const size_t run = joined_run(rewriter, join);
    if (run == 0 || terms[0].negative) continue;
    const Signed b = signed_value(rewriter, join->inputs[0]);
    const Signed a = signed_value(rewriter, join->inputs[1]);
    if (b.negative == terms[1].negative || a.negative != terms[1].negative) continue;
    const ValueId x = rejoined(rewriter, a.value, b.value, run);
    if (x != before_reshapes(rewriter, terms[0].channels)) continue;
    if (replace_with_rotary(rewriter, sum, terms[0].channels, terms[0].shape, terms, run)) return;
  }
}

}  // namespace

void recognise_rotary(Rewriter& rewriter, const Node& last) {
  if (const size_t run = joined_run(rewriter, &last)) return recognise_joined_sums(rewriter, last, run);
  recognise_sum_with_join(rewriter, last);
}

}  // namespace weft
