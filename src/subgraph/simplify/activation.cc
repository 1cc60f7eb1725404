// Recognises activations that converters spell out.
#include <algorithm>
#include <numeric>

#include "subgraph/graph/lowering.h"
#include "subgraph/kinds/elementwise.h"
#include "subgraph/simplify/formula.h"
#include "subgraph/simplify/rules.h"

namespace weft {
namespace {

struct Activation {
  weft_op op;
  size_t most_kinks = 0;
};

constexpr Activation kActivations[] = {
    {WEFT_OP_GELU}, {WEFT_OP_GELU_TANH}, {WEFT_OP_SILU}, {WEFT_OP_SIGMOID}, {WEFT_OP_HARD_SWISH, 1}};

// Around the bends and kinks of all of them, and far out on both sides.
constexpr Probe kActivationProbes[] = {{-2.9, -1.7, -0.9, -0.21, 0.13, 0.7, 1.9, 2.93},
                                       {-3.1, -4.3, -2.3, 0, 1.2, 2.4, 3.07, 4.6},
                                       {-3e5, -700, -31, -7.7, 6.4, 27, 650, 2e5}};

// Allows for constants that were typed with seven digits. The two forms of GELU differ by 4e-4.
constexpr double kActivationTolerance = 1e-6;

std::optional<weft_op> activation_of(const Formula& formula) {
  const Probe first = formula.evaluate(kActivationProbes[0]);
  for (const Activation& activation : kActivations) {
    const auto agrees = [&](const Probe& probe) {
      Probe wanted;
      std::ranges::transform(probe, wanted.begin(), [&](double x) { return exact_unary(activation.op, x); });
      return probes_agree(&probe == kActivationProbes ? first : formula.evaluate(probe), wanted, kActivationTolerance,
                          1);
    };
    if (formula.kinks() <= activation.most_kinks && std::ranges::all_of(kActivationProbes, agrees)) {
      return activation.op;
    }
  }
  return std::nullopt;
}

// Each of them needs one of these, and most arithmetic has none.
bool bends(const Node* node) {
  const weft_op op = node->params.op;
  return op == WEFT_OP_ERF || op == WEFT_OP_TANH || op == WEFT_OP_SIGMOID || op == WEFT_OP_EXP;
}

}  // namespace

void recognise_activation(Rewriter& rewriter, const Node& last) {
  if (last.kind != &kBinaryKind) return;
  Formula formula(rewriter, last, Formula::Reach::kPointwise);
  while (formula.extend() && formula.has_moderate_numbers()) {
    if (formula.kinks() == 0 && std::ranges::none_of(formula.nodes(), bends)) continue;
    const std::optional<weft_op> op = activation_of(formula);
    if (!op) continue;
    const ValueId result = rewriter.add({.op = *op, .bounds = last.params.bounds}, {formula.argument()});
    const Shape& shape = rewriter.shape(last.outputs[0]);
    rewriter.replace(rewriter.shapes_are_final() ? rewriter.reshaped(result, shape) : result);
    return;
  }
}

}  // namespace weft
