// Reductions, scans, softmax and norms.
#include <algorithm>
#include <cmath>

#include "reference/results.h"

namespace weft::test {
namespace {

using Group = std::vector<size_t>;

// The positions in `x` that share each index of the axes that are not listed. An empty list means all axes.
std::vector<Group> groups_along(const Tensor& x, const weft_list& axes, Dims* dropped = nullptr, Dims* kept = nullptr) {
  Tensor folded{.dims = x.dims};
  for (size_t axis = 0; axis < x.dims.size(); ++axis) {
    bool listed = axes.count == 0;
    for (size_t i = 0; i < axes.count; ++i) listed |= positive_axis(axes.values[i], x.dims.size()) == axis;
    if (listed) folded.dims[axis] = 1;
    if (!listed && dropped) dropped->push_back(x.dims[axis]);
  }
  if (kept) *kept = folded.dims;
  std::vector<Group> groups(folded.size());
  for (size_t i = 0, size = x.size(); i < size; ++i) groups[folded.broadcast_offset(x.index(i))].push_back(i);
  return groups;
}

// Sums and products are taken as Sum, which is unsigned for whole numbers so that they wrap.
template <class Number, class Sum, class Element>
Number fold_group(weft_op op, const Group& group, Number highest, Number lowest, Element element) {
  Number total = op == WEFT_OP_REDUCE_MIN ? highest : op == WEFT_OP_REDUCE_MAX ? lowest : op == WEFT_OP_REDUCE_PRODUCT;
  for (const size_t i : group) {
    const Number x = element(i);
    switch (op) {
      case WEFT_OP_REDUCE_MIN: total = total <= x || std::isnan(static_cast<double>(total)) ? total : x; break;
      case WEFT_OP_REDUCE_MAX: total = total >= x || std::isnan(static_cast<double>(total)) ? total : x; break;
      case WEFT_OP_REDUCE_PRODUCT: total = Sum(total) * Sum(x); break;
      case WEFT_OP_REDUCE_SUM:
      case WEFT_OP_REDUCE_MEAN: total = Sum(total) + Sum(x); break;
      default: total = Sum(total) + Sum(x) * Sum(x);
    }
  }
  return total;
}

size_t winning_position(const Tensor& x, const Group& group, double sign) {
  size_t best = 0;
  for (size_t i = 0; i < group.size() && !std::isnan(x.get(group[best])); ++i) {
    if (!(sign * x.get(group[i]) <= sign * x.get(group[best]))) best = i;
  }
  return best;
}

void reduce_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  const weft_op op = e.node.op;
  Dims dropped, kept;
  const std::vector<Group> groups = groups_along(x, e.node.axes, &dropped, &kept);
  e.output().resize(e.node.keep_dims ? kept : dropped);
  for (size_t n = 0; n < groups.size(); ++n) {
    const Group& group = groups[n];
    const size_t divisor = op == WEFT_OP_REDUCE_MEAN || op == WEFT_OP_REDUCE_MEAN_OF_SQUARES ? group.size() : 1;
    if (op == WEFT_OP_ARG_MIN || op == WEFT_OP_ARG_MAX) {
      set_whole_result(e, n, static_cast<int64_t>(winning_position(x, group, op == WEFT_OP_ARG_MAX ? 1 : -1)));
    } else if (x.is_integer()) {
      const int64_t highest = x.type == WEFT_I64 ? INT64_MAX : INT32_MAX;
      const auto total =
          fold_group<int64_t, uint64_t>(op, group, highest, -highest - 1, [&](size_t i) { return x.code(i); });
      const int64_t result = total / std::max<int64_t>(static_cast<int64_t>(divisor), 1);
      set_whole_result(e, n, op == WEFT_OP_REDUCE_MIN || op == WEFT_OP_REDUCE_MAX ? result : wrapped(result, x.type));
    } else {
      const bool logical = x.type == WEFT_BOOL;
      const auto total = fold_group<double, double>(op, group, logical ? 1 : INFINITY, logical ? 0 : -INFINITY,
                                                    [&](size_t i) { return x.get(i); });
      set_result(e, n, total / static_cast<double>(divisor));
    }
  }
}

void softmax_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  Tensor& y = e.output().resize(x.dims);
  const double beta = e.node.beta == 0 ? 1 : e.node.beta;
  for (const Group& group : groups_along(x, e.node.axes.count ? e.node.axes : weft_list{1, {-1}})) {
    double top = -INFINITY, sum = 0;
    for (const size_t i : group) top = std::max(top, beta * x.get(i));
    for (const size_t i : group) sum += std::exp(beta * x.get(i) - top);
    for (const size_t i : group) {
      const double shifted = beta * x.get(i) - top;
      y.set(i, e.node.op == WEFT_OP_SOFTMAX ? std::exp(shifted) / sum : shifted - std::log(sum));
    }
  }
}

void norm_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  Tensor& y = e.output().resize(x.dims);
  const auto parameter = [&](size_t input, size_t i, float absent) {
    return e.has_input(input) ? static_cast<float>(e.input(input).get(i)) : absent;
  };
  for (const Group& group : groups_along(x, {1, {-1}})) {
    const auto count = static_cast<double>(group.size());
    double sum = 0, squares = 0;
    for (const size_t i : group) sum += x.get(i);
    const double mean = e.node.op == WEFT_OP_LAYER_NORM ? sum / count : 0;
    for (const size_t i : group) squares += std::pow(x.get(i) - mean, 2);
    const double divisor = e.node.op == WEFT_OP_L2_NORM ? std::max<double>(std::sqrt(squares), e.node.epsilon)
                                                        : std::sqrt(squares / count + e.node.epsilon);
    for (size_t k = 0; k < group.size(); ++k) {
      y.set(group[k],
            (divisor == 0 ? 0 : (x.get(group[k]) - mean) / divisor) * parameter(1, k, 1) + parameter(2, k, 0));
    }
  }
}

void group_norm_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  Tensor& y = e.output().resize(x.dims);
  if (x.size() == 0) return;
  const size_t channels = x.dims.back(), groups = std::max(e.node.groups, 1U);
  const Tensor grouped{.dims = {x.dims[0], x.size() / x.dims[0] / channels, groups, channels / groups}};
  for (const Group& group : groups_along(grouped, {2, {1, 3}})) {
    const auto count = static_cast<double>(group.size());
    double sum = 0, squares = 0;
    for (const size_t i : group) sum += x.get(i);
    for (const size_t i : group) squares += std::pow(x.get(i) - sum / count, 2);
    const double divisor = std::sqrt(squares / count + e.node.epsilon);
    for (const size_t i : group) {
      const double normal = divisor == 0 ? 0 : (x.get(i) - sum / count) / divisor;
      const double scale = e.has_input(1) ? e.input(1).get(i % channels) : 1;
      y.set(i, normal * scale + (e.has_input(2) ? e.input(2).get(i % channels) : 0));
    }
  }
}

void cumulation_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  Tensor& y = e.output().resize(x.dims);
  const weft_op op = e.node.op == WEFT_OP_CUMULATIVE_SUM ? WEFT_OP_REDUCE_SUM : WEFT_OP_REDUCE_PRODUCT;
  for (Group line : groups_along(x, {1, {e.node.axis}})) {
    if (e.node.reverse) std::reverse(line.begin(), line.end());
    for (size_t k = 0; k < line.size(); ++k) {
      const Group taken(line.data(), line.data() + k + !e.node.exclusive);
      if (x.is_float()) {
        y.set(line[k], fold_group<float, float>(op, taken, 0, 0, [&](size_t i) { return x.get(i); }));
      } else {
        y.set_code(line[k], wrapped(fold_group<int64_t, uint64_t>(op, taken, 0, 0, [&](size_t i) { return x.code(i); }),
                                    x.type));
      }
    }
  }
}

void top_k_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  const size_t axis = positive_axis(e.node.axis, x.dims.size());
  Dims dims = x.dims;
  dims[axis] = e.has_input(1) ? e.input(1).code(0) : e.node.count;
  Tensor &values = e.output(0).resize(dims), &positions = e.output(1).resize(dims);
  const auto less = [&](size_t i, size_t j) {
    if (!x.is_float()) return x.code(i) < x.code(j);
    return x.get(i) < x.get(j) || (std::isnan(x.get(j)) && !std::isnan(x.get(i)));
  };
  for (Group line : groups_along(x, {1, {e.node.axis}})) {
    std::stable_sort(line.begin(), line.end(),
                     [&](size_t i, size_t j) { return e.node.reverse ? less(i, j) : less(j, i); });
    for (size_t k = 0; k < dims[axis]; ++k) {
      Dims at = x.index(line[k]);
      const auto position = static_cast<int64_t>(at[axis]);
      at[axis] = k;
      positions.set_code(values.offset(at), position);
      if (x.is_float()) {
        values.set(values.offset(at), x.get(line[k]));
      } else {
        values.set_code(values.offset(at), x.code(line[k]));
      }
    }
  }
}

void nonzero_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  Tensor& coordinates = e.output(0).resize({x.size(), x.dims.size()});
  size_t next = 0;
  int64_t count = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    if (x.get(i) == 0) continue;
    for (const size_t coordinate : x.index(i)) coordinates.set_code(next++, static_cast<int64_t>(coordinate));
    ++count;
  }
  e.output(1).resize({}).set_code(0, count);
}

const ReferenceFor kScanReferences[] = {{{WEFT_OP_GROUP_NORM}, group_norm_reference},
                                        {{WEFT_OP_CUMULATIVE_SUM, WEFT_OP_CUMULATIVE_PRODUCT}, cumulation_reference},
                                        {{WEFT_OP_TOP_K}, top_k_reference},
                                        {{WEFT_OP_NONZERO}, nonzero_reference}};
const ReferenceFor kReduceReference({WEFT_OP_REDUCE_SUM, WEFT_OP_REDUCE_MEAN, WEFT_OP_REDUCE_PRODUCT,
                                     WEFT_OP_REDUCE_MIN, WEFT_OP_REDUCE_MAX, WEFT_OP_REDUCE_SUM_OF_SQUARES,
                                     WEFT_OP_REDUCE_MEAN_OF_SQUARES, WEFT_OP_ARG_MIN, WEFT_OP_ARG_MAX},
                                    reduce_reference);
const ReferenceFor kSoftmaxReference({WEFT_OP_SOFTMAX, WEFT_OP_LOG_SOFTMAX}, softmax_reference);
const ReferenceFor kNormReference({WEFT_OP_LAYER_NORM, WEFT_OP_RMS_NORM, WEFT_OP_L2_NORM}, norm_reference);

}  // namespace
}  // namespace weft::test
