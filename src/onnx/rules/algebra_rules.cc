// Einsum, as transposes and matrix products, and determinants.
#include <cmath>
#include <utility>

#include "onnx/rules/rules.h"

namespace weft::onnx {
namespace {

// Far above what eight axes for each of dozens of operands need.
constexpr size_t kLongestEquation = 4096;
constexpr std::string_view kEllipsis = "...";
// The axes of an ellipsis get the last of these names, which sort before all letters.
constexpr std::string_view kEllipsisLabels = "01234567";

// A tensor with a label for each axis.
struct Factor {
  Value value;
  std::string labels;
};

bool mentions(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

template <class Keep>
std::string labels_where(std::string labels, Keep keep) {
  std::erase_if(labels, [&](char label) { return !keep(label); });
  return labels;
}

// Replaces an ellipsis by so many labels.
std::string spell_labels(std::string term, size_t ellipsis_axes) {
  const size_t dots = term.find(kEllipsis);
  if (dots != std::string::npos) term.erase(dots, kEllipsis.size());
  for (const char label : term) {
    if ((label < 'a' || label > 'z') && (label < 'A' || label > 'Z')) {
      invalid("its equation has a label that is no letter");
    }
  }
  if (dots != std::string::npos) term.insert(dots, kEllipsisLabels.substr(kEllipsisLabels.size() - ellipsis_axes));
  return term;
}

Factor label_operand(Value x, const std::string& term) {
  const size_t letters = spell_labels(term, 0).size();
  const std::string labels = spell_labels(term, x.rank() - std::min(letters, x.rank()));
  if (labels.size() != x.rank()) invalid("the term ", quoted_name(term), " does not fit a tensor of rank ", x.rank());
  return {x, labels};
}

// `labels` are the factor's own, in another order.
Value arranged(const Factor& factor, std::string_view labels) {
  Integers order;
  for (const char label : labels) order.push_back(static_cast<int64_t>(factor.labels.find(label)));
  return transpose(factor.value, order);
}

// Takes diagonals, and sums over the labels that are not needed again.
Factor simplified(Factor factor, std::string_view needed) {
  for (size_t first = 0; first < factor.labels.size(); ++first) {
    for (size_t second; (second = factor.labels.find(factor.labels[first], first + 1)) != std::string::npos;) {
      const auto axis = static_cast<int64_t>(first);
      const Value square = move_axis(factor.value, static_cast<int64_t>(second), axis + 1);
      if (square.size(axis) != square.size(axis + 1)) invalid("two axes with one label differ in size");
      factor.value = slice(merge_axes(square, axis, axis + 2), axis, 0, INT64_MAX, square.size(axis) + 1);
      factor.labels.erase(second, 1);
    }
  }
  Integers summed;
  for (size_t axis = 0; axis < factor.labels.size(); ++axis) {
    if (!mentions(needed, factor.labels[axis])) summed.push_back(static_cast<int64_t>(axis));
  }
  if (summed.empty()) return factor;
  return {reduce(WEFT_OP_REDUCE_SUM, factor.value, summed),
          labels_where(factor.labels, [&](char label) { return mentions(needed, label); })};
}

// With an axis for each of `labels`: of 1 where the factor has none.
Value spread_over(const Factor& factor, const std::string& labels) {
  Integers missing;
  for (size_t axis = 0; axis < labels.size(); ++axis) {
    if (!mentions(factor.labels, labels[axis])) missing.push_back(static_cast<int64_t>(axis));
  }
  return expand_dims(arranged(factor, labels_where(labels, [&](char label) { return mentions(factor.labels, label); })),
                     missing);
}

Factor contract(const Factor& a, const Factor& b, std::string_view needed) {
  const std::string shared = labels_where(a.labels, [&](char label) { return mentions(b.labels, label); });
  const auto unshared = [&](char label) { return !mentions(shared, label); };
  const std::string left = labels_where(a.labels, unshared), right = labels_where(b.labels, unshared);
  const std::string batch = labels_where(shared, [&](char label) { return mentions(needed, label); });
  const std::string depth = labels_where(shared, [&](char label) { return !mentions(needed, label); });
  if (depth.empty() || !is_float(a.value.type())) {
    const std::string all = batch + left + right + depth;
    return simplified({spread_over(a, all) * spread_over(b, all), all}, needed);
  }
  const Value rows = arranged(a, batch + left + depth), columns = arranged(b, batch + depth + right);
  const int64_t first = std::ssize(batch);
  const auto as_matrices = [&](Value x, int64_t middle) {
    return merge_axes(merge_axes(x, middle, rank_of(x)), first, middle);
  };
  const Value product =
      matrix_multiply(as_matrices(rows, first + std::ssize(left)), as_matrices(columns, first + std::ssize(depth)));
  const Value dims = concatenate({sizes_of(product, 0, first), sizes_of(rows, first, first + std::ssize(left)),
                                  sizes_of(columns, first + std::ssize(depth), std::ssize(b.labels))},
                                 0);
  return {left.size() == 1 && right.size() == 1 ? product : reshape(product, dims), batch + left + right};
}

// Without an arrow: the ellipsis, and the letters that occur once, in order.
std::string result_labels(const std::string& equation, size_t arrow, const std::string& all) {
  std::string sorted = all;
  std::ranges::sort(sorted);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  const auto in_ellipsis = [](char label) { return mentions(kEllipsisLabels, label); };
  if (arrow == std::string::npos) {
    return labels_where(sorted, [&](char label) { return in_ellipsis(label) || std::ranges::count(all, label) == 1; });
  }
  std::string labels = spell_labels(equation.substr(arrow + 2), std::ranges::count_if(sorted, in_ellipsis));
  for (const char label : labels) {
    if (!mentions(all, label) || std::ranges::count(labels, label) != 1) {
      invalid("a label of its result is new or repeated");
    }
  }
  return labels;
}

// Operands are taken from left to right.
void translate_einsum(const Operation& op) {
  std::string equation = op.text("equation");
  if (equation.size() > kLongestEquation) refuse("its equation has over ", kLongestEquation, " characters");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string terms = equation.substr(0, arrow) + ',';
  if (static_cast<size_t>(std::ranges::count(terms, ',')) != op.input_count()) {
    invalid("its equation does not have a term for each input");
  }
  std::vector<Factor> factors;
  std::string later;  // The labels of the factors that are still to come.
  for (size_t begin = 0, end; begin < terms.size(); begin = end + 1) {
    end = terms.find(',', begin);
    factors.push_back(label_operand(op.input(factors.size()), terms.substr(begin, end - begin)));
    later += factors.back().labels;
  }
  const std::string result = result_labels(equation, arrow, later);

  Factor product;
  for (const Factor& factor : factors) {
    later.erase(0, factor.labels.size());
    const std::string needed = result + later;
    const Factor next = simplified(factor, needed + product.labels);
    product = product.value ? contract(product, next, needed) : next;
  }
  op.finish(arranged(product, result));
}

// By elimination with partial pivoting.
double determinant(std::vector<double> matrix, size_t side) {
  const auto at = [&](size_t row, size_t column) -> double& { return matrix[row * side + column]; };
  double product = 1;
  for (size_t k = 0; k < side; ++k) {
    size_t pivot = k;
    for (size_t row = k + 1; row < side; ++row) {
      if (std::abs(at(row, k)) > std::abs(at(pivot, k))) pivot = row;
    }
    if (pivot != k) std::swap_ranges(&at(k, 0), &at(k, 0) + side, &at(pivot, 0));
    product *= pivot == k ? at(k, k) : -at(k, k);
    for (size_t row = k + 1; row < side && at(k, k) != 0; ++row) {
      const double factor = at(row, k) / at(k, k);
      for (size_t column = k + 1; column < side; ++column) at(row, column) -= factor * at(k, column);
    }
  }
  return product;
}

void translate_determinant(const Operation& op) {
  const auto infer = [](std::span<const weft_shape> inputs, std::span<weft_shape> outputs) {
    const weft_shape& x = inputs[0];
    if (x.rank < 2 || x.dims[x.rank - 1] != x.dims[x.rank - 2]) invalid("shape ", x, " does not end in a square");
    outputs[0] = {x.rank - 2, {}};
    std::copy_n(x.dims, x.rank - 2, outputs[0].dims);
  };
  const auto run = [](const weft_custom_call& call) {
    const size_t side = call.input_shapes[0].dims[call.input_shapes[0].rank - 1],
                 count = element_count(call.output_shapes[0]);
    for (size_t i = 0; i < count; ++i) {
      const float* matrix = static_cast<const float*>(call.inputs[0]) + i * side * side;
      static_cast<float*>(call.outputs[0])[i] = static_cast<float>(determinant({matrix, matrix + side * side}, side));
    }
  };
  op.finish(op.builder().host({infer, run}, {convert(op.input(0), WEFT_F32)}, {WEFT_F32})[0]);
}

constexpr Rule kAlgebraRules[] = {
    {"Det", translate_determinant},
    {"Einsum", translate_einsum, "equation"},
};

}  // namespace

std::span<const Rule> algebra_rules() { return kAlgebraRules; }

}  // namespace weft::onnx
