// Recognises layer, RMS and group norms. The arithmetic is tried as a Formula. What remains is to see that every value
// in it, whatever its shape, lines up with the elements that it stands for.
#include <algorithm>
#include <cmath>

#include "subgraph/kinds/elementwise.h"
#include "subgraph/kinds/reduce.h"
#include "subgraph/simplify/formula.h"
#include "subgraph/simplify/movement.h"
#include "subgraph/simplify/rules.h"

namespace weft {
namespace {

// ---- Arithmetic --------------------------------------------------------------------------------------------------

constexpr Probe kRow = {0.83, -1.27, 2.11, 0.05, -0.46, 1.62, 0.97, -0.19};
constexpr Probe kScales = {1.3, 0.7, -0.9, 1.9, 0.4, -1.1, 2.3, 0.6};
constexpr Probe kShifts = {-0.2, 0.9, 0.3, -1.4, 1.1, 0.5, -0.8, 1.7};
// Allows for 1 / n as an fp32 constant.
constexpr double kNormTolerance = 1e-6;

struct FittedNorm {
  weft_op op;
  float epsilon = 0;
  ValueId scale = kNoValue, shift = kNoValue;
};

struct ScaledRow {
  Probe elements, deviations;
  double variance = 0;

  ScaledRow(weft_op op, double size) {
    double mean = 0;
    for (size_t i = 0; i < kProbeSize; ++i) {
      elements[i] = kRow[i] * size;
      if (op == WEFT_OP_LAYER_NORM) mean += elements[i] / kProbeSize;
    }
    for (size_t i = 0; i < kProbeSize; ++i) {
      deviations[i] = elements[i] - mean;
      variance += deviations[i] * deviations[i] / kProbeSize;
    }
  }
};

// Finds epsilon, if the formula is this form of norm.
bool fits_form(const Formula& formula, double row_length, FittedNorm& form) {
  const auto evaluate = [&](const ScaledRow& row, const Probe& scales, const Probe& shifts) {
    std::array<Probe, Formula::kMostCoefficients> coefficients;
    for (size_t i = 0; i < formula.coefficients().size(); ++i) {
      coefficients[i] = formula.coefficients()[i] == form.scale ? scales : shifts;
    }
    return formula.evaluate(row.elements, coefficients, row_length);
  };
  // Beside the variance of so faint a row, any epsilon shows.
  constexpr double kFaint = 1e-20;
  const ScaledRow faint(form.op, kFaint);
  const double scale = form.scale == kNoValue ? 1 : kScales[0];
  const double root = faint.deviations[0] * scale / evaluate(faint, kScales, {})[0];
  const double epsilon = root * root - faint.variance;
  form.epsilon = std::abs(epsilon) <= kNormTolerance * faint.variance ? 0 : static_cast<float>(epsilon);
  if (!(form.epsilon >= 0) || !std::isfinite(form.epsilon)) return false;

  for (const double size : {1.0, 1e4, std::sqrt(double{form.epsilon}) + kFaint}) {
    const ScaledRow row(form.op, size);
    Probe wanted;
    for (size_t i = 0; i < kProbeSize; ++i) {
      wanted[i] = row.deviations[i] / std::sqrt(row.variance + form.epsilon);
      if (form.scale != kNoValue) wanted[i] *= kScales[i];
      if (form.shift != kNoValue) wanted[i] += kShifts[i];
    }
    if (!probes_agree(evaluate(row, kScales, kShifts), wanted, kNormTolerance, 1)) return false;
  }
  return true;
}

std::optional<FittedNorm> norm_form(const Formula& formula, double row_length) {
  std::array<ValueId, 2> roles{kNoValue, kNoValue};
  std::ranges::copy(formula.coefficients(), roles.begin());
  for (const weft_op op : {WEFT_OP_LAYER_NORM, WEFT_OP_RMS_NORM}) {
    for (size_t first = 0; first < (formula.coefficients().empty() ? 1 : 2); ++first) {
      FittedNorm form{.op = op, .scale = roles[first], .shift = roles[1 - first]};
      if (fits_form(formula, row_length, form)) return form;
    }
  }
  return std::nullopt;
}

// ---- Alignment ---------------------------------------------------------------------------------------------------

// The frame is the shape in which the argument is reduced. Each value of a formula varies along some of its axes.
class Alignment {
 public:
  Alignment(const Rewriter& rewriter, const Node& reduction)
      : rewriter_(rewriter), frame_(rewriter.shape(reduction.inputs[0])) {
    for (size_t axis = 0; axis < frame_.rank; ++axis) all_ |= unsigned{frame_[axis] != 1} << axis;
    reduced_ = *reduced_axes(rewriter.view(reduction)) & all_;
  }

  // Goes from the result back to the argument, and gives each operand its axes.
  bool holds_for(const Formula& formula) {
    if (!assign(formula.nodes()[0]->outputs[0], all_)) return false;
    for (const Node* node : formula.nodes()) {
      if (!assign_operands(*node)) return false;
    }
    return axes_of(formula.argument()) == all_;
  }

  const Shape& frame() const { return frame_; }
  unsigned reduced() const { return reduced_; }
  // The frame, with 1 where the value does not vary.
  Shape shape_of(ValueId id) const { return only(axes_of(id)); }
  size_t row_length() const { return only(reduced_).elements(); }

 private:
  static constexpr unsigned kUnassigned = ~0U;

  Shape only(unsigned axes) const {
    Shape shape = frame_;
    for (size_t axis = 0; axis < shape.rank; ++axis) {
      if (!(axes >> axis & 1)) shape[axis] = 1;
    }
    return shape;
  }

  unsigned axes_of(ValueId id) const {
    const auto found = std::ranges::find(assigned_, id, &std::pair<ValueId, unsigned>::first);
    return found == assigned_.end() ? kUnassigned : found->second;
  }

  bool assign(ValueId id, unsigned axes) {
    if (axes == kUnassigned || rewriter_.shape(id).elements() != only(axes).elements()) return false;
    if (axes_of(id) == kUnassigned) assigned_.emplace_back(id, axes);
    return axes_of(id) == axes;
  }

  // The axes of `part`, which broadcasts to `whole`, whose own axes are given.
  unsigned axes_within(const Shape& part, const Shape& whole, unsigned whole_axes) const {
    const StridedView view = StridedView::dense(part.elements()).broadcast(part, whole);
    const Shape seen = only(whole_axes);
    unsigned axes = 0;
    for (size_t axis = 0; axis < seen.rank; ++axis) {
      const StridedView along = view.axis(seen, axis);
      if (!along.is_even()) return kUnassigned;
      axes |= unsigned{along.stride() != 0} << axis;
    }
    return axes;
  }

  bool assign_operands(const Node& node) {
    const unsigned axes = axes_of(node.outputs[0]);
    if (is_reshape(node)) return assign(node.inputs[0], axes);
    if (is_sum_or_mean(node)) {
      const Shape& input = rewriter_.shape(node.inputs[0]);
      const unsigned own_reduced = *reduced_axes(rewriter_.view(node));
      Shape kept = input;
      for (size_t axis = 0; axis < kept.rank; ++axis) {
        if (own_reduced >> axis & 1) kept[axis] = 1;
      }
      return axes == (all_ & ~reduced_) && assign(node.inputs[0], all_) && axes_within(kept, input, all_) == axes;
    }
    return std::ranges::all_of(node.inputs, [&](ValueId id) {
      return assign(id, axes_within(rewriter_.shape(id), rewriter_.shape(node.outputs[0]), axes));
    });
  }

  const Rewriter& rewriter_;
  Shape frame_;
  unsigned all_ = 0, reduced_ = 0;  // As bits, without the axes of size 1.
  std::vector<std::pair<ValueId, unsigned>> assigned_;
};

// Whether everything lines up for every shape: the only change of shape is a mean that keeps the last axis as 1.
bool is_aligned_by_spelling(const Rewriter& rewriter, const Formula& formula) {
  const ValueId x = formula.argument();
  const auto is_last_axis = [&](int64_t axis) {
    return axis == -1 || (rewriter.has_fixed_rank(x) && axis + 1 == static_cast<int64_t>(rewriter.shape(x).rank));
  };
  const auto keeps_alignment = [&](const Node* node) {
    const weft_node& params = node->params;
    if (!is_sum_or_mean(*node)) return !is_reshape(*node);
    const bool is_mean = params.op == WEFT_OP_REDUCE_MEAN || params.op == WEFT_OP_REDUCE_MEAN_OF_SQUARES;
    return is_mean && params.keep_dims && params.axes.count == 1 && is_last_axis(params.axes.values[0]);
  };
  return formula.coefficients().empty() && std::ranges::all_of(formula.nodes(), keeps_alignment);
}

// ---- Building ----------------------------------------------------------------------------------------------------

// A tensor as [batch, pixels, groups, group_channels], normalised over its pixels and each group's channels.
struct NormGrouping {
  size_t batch = 1, pixels = 1, groups = 1, group_channels = 1;

  // Adds an inner axis, or returns false if the axes no longer have this form.
  bool append(size_t size, bool reduced) {
    if (size == 1) return true;
    if (!reduced && group_channels != 1) return false;
    (reduced ? (groups == 1 ? pixels : group_channels) : (pixels == 1 ? batch : groups)) *= size;
    return true;
  }
  bool is_rows() const { return groups == 1; }
};

std::optional<NormGrouping> grouping_of(const Shape& shape, unsigned reduced) {
  NormGrouping grouping;
  for (size_t axis = 0; axis < shape.rank; ++axis) {
    if (!grouping.append(shape[axis], reduced >> axis & 1)) return std::nullopt;
  }
  return grouping;
}

// The result has the elements of x in their order, but perhaps another shape.
ValueId add_norm(Rewriter& rewriter, weft_op op, float epsilon, ValueId x, const NormGrouping& grouping) {
  if (grouping.is_rows()) {
    const bool fits = rewriter.shape(x).rank != 0 && rewriter.shape(x).channels() == grouping.pixels;
    return rewriter.add({.op = op, .epsilon = epsilon},
                        {fits ? x : rewriter.reshaped(x, {grouping.batch, grouping.pixels})});
  }
  const Shape shape{grouping.batch, grouping.pixels, grouping.groups * grouping.group_channels};
  const weft_node norm{.op = WEFT_OP_GROUP_NORM, .groups = static_cast<uint32_t>(grouping.groups), .epsilon = epsilon};
  return rewriter.add(norm, {rewriter.reshaped(x, shape)});
}

// Without its leading axes of size 1.
Shape shortest_form(const Shape& shape) {
  Shape shorter;
  for (const size_t size : std::span(shape.dims, shape.rank)) {
    if (size != 1 || shorter.rank != 0) shorter.push_back(size);
  }
  return shorter;
}

struct FoundNorm {
  FittedNorm form;
  ValueId x;
  // For final shapes:
  NormGrouping grouping;
  Shape frame, scale_shape, shift_shape;
};

std::optional<FoundNorm> norm_of(const Rewriter& rewriter, const Formula& formula, const Node& reduction) {
  if (!rewriter.shapes_are_final()) {
    const std::optional<FittedNorm> form =
        is_aligned_by_spelling(rewriter, formula) ? norm_form(formula, kProbeSize) : std::nullopt;
    return form ? std::optional(FoundNorm{*form, formula.argument()}) : std::nullopt;
  }
  if (rewriter.shape(reduction.inputs[0]).elements() == 0) return std::nullopt;
  Alignment alignment(rewriter, reduction);
  const std::optional<FittedNorm> form = norm_form(formula, static_cast<double>(alignment.row_length()));
  if (!form || !alignment.holds_for(formula)) return std::nullopt;
  const std::optional<NormGrouping> grouping = grouping_of(alignment.frame(), alignment.reduced());
  if (!grouping || (form->op == WEFT_OP_RMS_NORM && !grouping->is_rows())) return std::nullopt;
  return FoundNorm{*form,
                   formula.argument(),
                   *grouping,
                   alignment.frame(),
                   shortest_form(alignment.shape_of(form->scale)),
                   shortest_form(alignment.shape_of(form->shift))};
}

ValueId add_found_norm(Rewriter& rewriter, const FoundNorm& found, const Shape& shape) {
  const FittedNorm& form = found.form;
  if (!rewriter.shapes_are_final()) return rewriter.add({.op = form.op, .epsilon = form.epsilon}, {found.x});
  ValueId y = add_norm(rewriter, form.op, form.epsilon, found.x, found.grouping);
  // These join the norm again once it has found its place.
  if (form.scale != kNoValue) {
    y = rewriter.add({.op = WEFT_OP_MULTIPLY},
                     {rewriter.reshaped(y, found.frame), rewriter.reshaped(form.scale, found.scale_shape)});
  }
  if (form.shift != kNoValue) {
    y = rewriter.add({.op = WEFT_OP_ADD},
                     {rewriter.reshaped(y, found.frame), rewriter.reshaped(form.shift, found.shift_shape)});
  }
  return rewriter.reshaped(y, shape);
}

// ---- Scale and shift ---------------------------------------------------------------------------------------------

bool is_norm(const Node* node) {
  const weft_op op = node ? node->params.op : WEFT_OP_COPY;
  return op == WEFT_OP_LAYER_NORM || op == WEFT_OP_RMS_NORM || op == WEFT_OP_GROUP_NORM;
}

bool absorb_vector(Rewriter& rewriter, const Node& last, ValueId normalized, ValueId vector) {
  constexpr size_t kScale = 1, kShift = 2;
  const Node* norm = rewriter.sole_producer(normalized);
  if (!is_norm(norm) || !rewriter.view(*norm).is_all_f32()) return false;
  const size_t slot = last.params.op == WEFT_OP_MULTIPLY ? kScale : kShift;
  if (rewriter.view(*norm).has_input(slot) || rewriter.view(*norm).has_input(kShift)) return false;
  const size_t channels = rewriter.shape(normalized).channels();
  const Shape& given = rewriter.shape(vector);
  if (given.channels() != channels || given.pixels() != 1) return false;

  Node merged = *norm;
  merged.inputs.resize(kShift + 1, kNoValue);
  merged.inputs[slot] = rewriter.reshaped(vector, {channels});
  merged.fusion = extend_fusion(*norm, last);
  const ValueId result = rewriter.add(std::move(merged)).outputs[0];
  return rewriter.replace(rewriter.reshaped(result, rewriter.shape(last.outputs[0])));
}

}  // namespace

void recognise_norm(Rewriter& rewriter, const Node& last) {
  if (last.kind != &kBinaryKind) return;
  // A layer norm is also the RMS norm of its deviations, so the longest formula wins.
  std::optional<FoundNorm> found;
  Formula formula(rewriter, last, Formula::Reach::kRows);
  while (formula.extend() && formula.kinks() == 0) {
    const auto reduction =
        std::ranges::find_if(formula.nodes(), [](const Node* node) { return is_sum_or_mean(*node); });
    if (reduction == formula.nodes().end()) continue;
    if (std::optional<FoundNorm> longer = norm_of(rewriter, formula, **reduction)) found = longer;
    if (found && found->form.op == WEFT_OP_LAYER_NORM) break;
  }
  if (found) replace_within_bounds(rewriter, last, add_found_norm(rewriter, *found, rewriter.shape(last.outputs[0])));
}

void normalise_before_transposes(Rewriter& rewriter, const Node& norm) {
  const NodeView node = rewriter.view(norm);
  if (norm.params.op != WEFT_OP_LAYER_NORM || node.has_input(1) || node.has_input(2) || !node.is_all_f32()) return;
  const Shape& shape = node.output().shape;
  find_trace(rewriter, norm.inputs[0], Movement::kPermutations, [&](const Trace& trace) {
    // The source's axes, with their strides in the norm's input. Those below the length of a row are reduced.
    const StridedView stored = trace.view.inverse();
    if (trace.view.is_dense() || !stored.valid() || trace.view.runs().size() > kMaxRank) return false;
    const size_t row = shape.channels();
    NormGrouping grouping;
    for (const auto [size, stride] : stored.runs()) {
      const size_t reduced = std::clamp<size_t>(row / stride, 1, size);
      const bool divides = size % reduced == 0 && (stride >= row ? stride % row == 0 : row % (stride * reduced) == 0);
      if (!divides || !grouping.append(size / reduced, false) || !grouping.append(reduced, true)) return false;
    }
    if (grouping.is_rows() || (grouping.group_channels == 1 && !trace.sole)) return false;
    const ValueId y = add_norm(rewriter, WEFT_OP_LAYER_NORM, norm.params.epsilon, trace.source, grouping);
    return rewriter.replace(add_permutation(rewriter, y, trace.view, shape));
  });
}

void absorb_scale_or_shift(Rewriter& rewriter, const Node& last) {
  const bool is_affine = last.params.op == WEFT_OP_MULTIPLY || last.params.op == WEFT_OP_ADD;
  if (!is_affine || last.params.bounds.enabled || !rewriter.view(last).is_all_f32()) return;
  if (!absorb_vector(rewriter, last, last.inputs[0], last.inputs[1])) {
    absorb_vector(rewriter, last, last.inputs[1], last.inputs[0]);
  }
}

}  // namespace weft
