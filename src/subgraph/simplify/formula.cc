#include "subgraph/simplify/formula.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "subgraph/simplify/movement.h"

namespace weft {
namespace {

constexpr float kLargestModerateNumber = 64;

using RealFunction = double (*)(double a, double b);

// A node with one input gets it twice.
RealFunction real_function_of(weft_op op) {
  switch (op) {
    case WEFT_OP_ADD: return [](double a, double b) { return a + b; };
    case WEFT_OP_SUBTRACT: return [](double a, double b) { return a - b; };
    case WEFT_OP_SQUARE:
    case WEFT_OP_MULTIPLY: return [](double a, double b) { return a * b; };
    case WEFT_OP_DIVIDE: return [](double a, double b) { return a / b; };
    case WEFT_OP_POWER: return [](double a, double b) { return std::pow(a, b); };
    case WEFT_OP_SQUARED_DIFFERENCE: return [](double a, double b) { return (a - b) * (a - b); };
    case WEFT_OP_MINIMUM: return [](double a, double b) { return std::min(a, b); };
    case WEFT_OP_MAXIMUM: return [](double a, double b) { return std::max(a, b); };
    case WEFT_OP_CLAMP: return [](double a, double) { return a; };
    case WEFT_OP_NEGATE: return [](double a, double) { return -a; };
    case WEFT_OP_SQRT: return [](double a, double) { return std::sqrt(a); };
    case WEFT_OP_RSQRT: return [](double a, double) { return 1 / std::sqrt(a); };
    case WEFT_OP_EXP: return [](double a, double) { return std::exp(a); };
    case WEFT_OP_TANH: return [](double a, double) { return std::tanh(a); };
    case WEFT_OP_ERF: return [](double a, double) { return std::erf(a); };
    case WEFT_OP_SIGMOID: return [](double a, double) { return 1 / (1 + std::exp(-a)); };
    default: return nullptr;
  }
}

double reduce_probe(weft_op op, const Probe& row, double row_length) {
  const bool squares = op == WEFT_OP_REDUCE_SUM_OF_SQUARES || op == WEFT_OP_REDUCE_MEAN_OF_SQUARES;
  const bool sums = op == WEFT_OP_REDUCE_SUM_OF_SQUARES || op == WEFT_OP_REDUCE_SUM;
  double mean = 0;
  for (const double element : row) mean += (squares ? element * element : element) / kProbeSize;
  return sums ? mean * row_length : mean;
}

Probe filled(double number) {
  Probe probe;
  probe.fill(number);
  return probe;
}

// A reshape's second input is not an operand.
size_t operand_count(const Node& node) { return is_reshape(node) ? 1 : node.inputs.size(); }

}  // namespace

bool is_sum_or_mean(const Node& node) {
  const weft_op op = node.params.op;
  return op == WEFT_OP_REDUCE_SUM || op == WEFT_OP_REDUCE_MEAN || op == WEFT_OP_REDUCE_SUM_OF_SQUARES ||
         op == WEFT_OP_REDUCE_MEAN_OF_SQUARES;
}

Formula::Formula(const Rewriter& rewriter, const Node& last, Reach reach)
    : rewriter_(rewriter), last_(last), reach_(reach) {}

bool Formula::extend() {
  if (nodes_.empty()) {
    if (!take(last_)) return false;
    if (open_.size() == 1) return true;
  }
  while (!open_.empty()) {
    // Nothing earlier can read the latest value, so each node is taken once, and after all that read it.
    ValueId* const latest = std::ranges::max_element(open_, {}, [&](ValueId id) { return rewriter_.position(id); });
    const Node* node = rewriter_.producer(*latest);
    open_.erase(latest);
    if (!node || !take(*node)) return false;
    if (open_.size() == 1) return true;
  }
  return false;
}

bool Formula::take(const Node& node) {
  const bool has_rows = reach_ == Reach::kRows;
  const bool is_known = real_function_of(node.params.op) || (has_rows && (is_sum_or_mean(node) || is_reshape(node)));
  if (!is_known || nodes_.size() == (has_rows ? kMostRowNodes : kMostPointwiseNodes)) return false;
  if (rewriter_.value(node.outputs[0]).type != WEFT_F32) return false;
  for (size_t input = 0; input < operand_count(node); ++input) {
    if (!take_operand(node, input)) return false;
  }
  kinks_ += node.params.op == WEFT_OP_MINIMUM || node.params.op == WEFT_OP_MAXIMUM;
  if (node.params.bounds.enabled && &node != &last_) {
    ++kinks_;
    note_number(node.params.bounds.min);
    note_number(node.params.bounds.max);
  }
  nodes_.push_back(&node);
  return true;
}

bool Formula::take_operand(const Node& node, size_t input) {
  const ValueId id = node.inputs[input];
  const Value& value = rewriter_.value(id);
  if (value.type != WEFT_F32) return false;
  const bool is_constant = value.constant || (value.data && rewriter_.shapes_are_final());
  if (is_constant && value.shape.elements() == 1) {
    if (operand_count(node) != 2) return false;
    // With final shapes, the rules see to a constant that raises the rank.
    const bool is_number =
        rewriter_.shapes_are_final() ? value.data != nullptr : rewriter_.number(id, node.inputs[1 - input]).has_value();
    if (is_number) note_number(*static_cast<const float*>(value.data));
    return is_number;
  }
  if (!is_constant && std::ranges::count(open_, id) == 0) open_.push_back(id);
  if (is_constant && std::ranges::count(coefficients_, id) == 0) coefficients_.push_back(id);
  return coefficients_.size() <= (reach_ == Reach::kRows ? kMostCoefficients : 0);
}

void Formula::note_number(float number) {
  const float size = std::abs(number);
  moderate_ &= size == 0 || (size <= kLargestModerateNumber && size >= 1 / kLargestModerateNumber);
}

Probe Formula::evaluate(const Probe& argument, std::span<const Probe> coefficients, double row_length) const {
  std::array<Probe, kMostRowNodes> results;
  const auto probe_of = [&](ValueId id) -> Probe {
    if (id == open_[0]) return argument;
    const auto* node = std::ranges::find(nodes_, id, [](const Node* taken) { return taken->outputs[0]; });
    if (node != nodes_.end()) return results[node - nodes_.begin()];
    const auto* coefficient = std::ranges::find(coefficients_, id);
    if (coefficient != coefficients_.end()) return coefficients[coefficient - coefficients_.begin()];
    return filled(*static_cast<const float*>(rewriter_.value(id).data));
  };
  for (size_t n = nodes_.size(); n-- > 0;) {
    const Node& node = *nodes_[n];
    Probe& result = results[n];
    result = probe_of(node.inputs[0]);
    if (is_sum_or_mean(node)) {
      result = filled(reduce_probe(node.params.op, result, row_length));
    } else if (!is_reshape(node)) {
      const Probe second = probe_of(node.inputs.back());
      std::ranges::transform(result, second, result.begin(), real_function_of(node.params.op));
    }
    if (!node.params.bounds.enabled || &node == &last_) continue;
    for (double& element : result) {
      element = std::clamp<double>(element, node.params.bounds.min, node.params.bounds.max);
    }
  }
  return results[0];
}

bool probes_agree(const Probe& found, const Probe& wanted, double tolerance, double unit) {
  const auto is_close = [&](double a, double b) { return std::abs(a - b) <= tolerance * std::max(std::abs(b), unit); };
  return std::ranges::equal(found, wanted, is_close);
}

bool replace_within_bounds(Rewriter& rewriter, const Node& last, ValueId result) {
  if (last.params.bounds.enabled) result = rewriter.add({.op = WEFT_OP_CLAMP, .bounds = last.params.bounds}, {result});
  return rewriter.replace(result);
}

}  // namespace weft
