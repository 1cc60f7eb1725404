// LSTM, GRU and RNN: (x, filters, recurrent filters, biases?, lengths?, hidden?, cell?, peepholes?), where the weights
// and the state have an entry for each direction.
#include <cctype>
#include <cmath>

#include "model/recipes/recurrent.h"
#include "onnx/rules/rules.h"

namespace weft::onnx {
namespace {

struct NamedActivation {
  const char* name;  // In lower case.
  Value (*apply)(Value x, double alpha, double beta);
  std::optional<float> alpha{}, beta{};  // The defaults of those that it takes.
};

constexpr NamedActivation kNamedActivations[] = {
    {"relu", [](Value x, double, double) { return clamp(x, 0, INFINITY); }},
    {"tanh", [](Value x, double, double) { return unary(WEFT_OP_TANH, x); }},
    {"sigmoid", [](Value x, double, double) { return unary(WEFT_OP_SIGMOID, x); }},
    {"softplus", [](Value x, double, double) { return unary(WEFT_OP_SOFTPLUS, x); }},
    {"softsign", [](Value x, double, double) { return x / (unary(WEFT_OP_ABS, x) + 1); }},
    {"affine", [](Value x, double alpha, double beta) { return x * alpha + beta; }, 1, 0},
    {"leakyrelu", [](Value x, double alpha, double) { return binary(WEFT_OP_PRELU, x, alpha); }, 0.01F},
    {"thresholdedrelu", [](Value x, double alpha, double) { return select(greater(x, alpha), x, 0); }, 1},
    {"scaledtanh", [](Value x, double alpha, double beta) { return unary(WEFT_OP_TANH, x * beta) * alpha; }, 1, 1},
    {"hardsigmoid", [](Value x, double alpha, double beta) { return clamp(x * alpha + beta, 0, 1); }, 0.2F, 0.5F},
    {"elu", [](Value x, double alpha, double) { return select(less(x, 0), unary(WEFT_OP_ELU, x) * alpha, x); }, 1},
};

// Hands out a node's activations in order. Each takes the next of the alphas and betas, if it has such a parameter.
class ActivationList {
 public:
  explicit ActivationList(const Operation& op)
      : names_(op.texts("activations")), alphas_{op.reals("activation_alpha")}, betas_{op.reals("activation_beta")} {
    for (std::string& name : names_) {
      for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
  }

  // Passes over the next one if it has this name.
  bool skip(std::string_view name) {
    const bool found = next_ < names_.size() && names_[next_] == name;
    next_ += found;
    return found;
  }

  Activation take(std::string_view usual) {
    if (names_.empty() || skip(usual)) return {};
    if (next_ == names_.size()) invalid("it has too few activations");
    for (const NamedActivation& known : kNamedActivations) {
      if (!skip(known.name)) continue;
      return [apply = known.apply, alpha = alphas_.take(known.alpha), beta = betas_.take(known.beta)](Value x) {
        return apply(x, alpha, beta);
      };
    }
    refuse("its activation ", quoted_name(names_[next_]), " is unknown");
  }

 private:
  struct Parameters {
    std::vector<float> values;
    size_t next = 0;

    float take(std::optional<float> fallback) {
      return fallback && next < values.size() ? values[next++] : fallback.value_or(0);
    }
  };

  std::vector<std::string> names_;
  size_t next_ = 0;
  Parameters alphas_, betas_;
};

enum RecurrentInput : size_t { kSequence, kFilters, kRecurrentFilters, kBiases, kLengths, kHidden, kCell, kPeepholes };

class RecurrentNode {
 public:
  explicit RecurrentNode(const Operation& op)
      : op_(op), batch_first_(op.flag("layout")), x_(time_first(op.input(kSequence))), activations_(op) {}

  RecurrentResults run_direction(int64_t direction, bool reverse) {
    direction_ = direction;
    Recurrence layer{.op = op_.op(),
                     .filter = in_core_order(own(kRecurrentFilters)),
                     .hidden = initial_state(kHidden),
                     .lengths = op_.optional_input(kLengths),
                     .reverse = reverse,
                     .gate_clip = op_.real("clip", 0)};
    choose_activations(layer);
    Value bias;
    if (layer.op == WEFT_OP_GRU) layer.reset_first = !op_.flag("linear_before_reset");
    if (op_.has_input(kBiases)) bias = place_biases(layer);
    if (layer.op == WEFT_OP_LSTM) add_cell(layer);
    return recur(dense(x_, in_core_order(own(kFilters)), bias), layer);
  }

  // Swaps the first two axes where the node has the batch first.
  Value time_first(Value x) const { return batch_first_ ? move_axis(x, 0, 1) : x; }
  bool batch_first() const { return batch_first_; }

 private:
  Value own_part(Value all) const { return squeeze(slice(all, 0, direction_, direction_ + 1), {0}); }
  Value own(RecurrentInput input) const { return own_part(op_.input(input)); }

  // An LSTM's gates come as input, output, forget, candidate.
  Value in_core_order(Value weights) const {
    if (op_.op() != WEFT_OP_LSTM) return weights;
    const Values gates = split(weights, 0, 4);
    return concatenate({gates[0], gates[2], gates[3], gates[1]}, 0);
  }

  Value initial_state(RecurrentInput input) const {
    if (op_.has_input(input)) return own_part(time_first(op_.input(input)));
    return broadcast(op_.builder().scalar(0),
                     concatenate({size_of(x_, 1), size_of(op_.input(kRecurrentFilters), 2)}, 0));
  }

  void choose_activations(Recurrence& layer) {
    if (layer.op == WEFT_OP_RNN && activations_.skip("relu")) {
      layer.bounds = {true, 0, INFINITY};
      return;
    }
    if (layer.op != WEFT_OP_RNN) layer.gate_activation = activations_.take("sigmoid");
    layer.candidate_activation = activations_.take("tanh");
    if (layer.op == WEFT_OP_LSTM) layer.cell_activation = activations_.take("tanh");
  }

  // The two biases can be added up front, except the part that a GRU's reset gate scales.
  Value place_biases(Recurrence& layer) const {
    const Values biases = split(own(kBiases), 0, 2);
    if (layer.op != WEFT_OP_GRU || layer.reset_first) return in_core_order(biases[0] + biases[1]);
    const Values given = split(biases[0], 0, 3), recurrent = split(biases[1], 0, 3);
    layer.candidate_bias = recurrent[2];
    return concatenate({given[0] + recurrent[0], given[1] + recurrent[1], given[2]}, 0);
  }

  void add_cell(Recurrence& layer) const {
    layer.cell = initial_state(kCell);
    layer.forgets_by_input_gate = op_.flag("input_forget");
    if (!op_.has_input(kPeepholes)) return;
    const Values peepholes = split(own(kPeepholes), 0, 3);
    layer.peepholes = {peepholes[0], peepholes[2], peepholes[1]};
  }

  const Operation& op_;
  bool batch_first_;
  Value x_;
  ActivationList activations_;
  int64_t direction_ = 0;
};

void translate_recurrent(const Operation& op) {
  const auto reversals =
      op.choice<Integers>("direction", {{"forward", {0}}, {"reverse", {1}}, {"bidirectional", {0, 1}}});
  if (op.input(kFilters).size(0) != std::ssize(reversals)) {
    invalid("its filters do not have one entry for each direction");
  }
  RecurrentNode node(op);
  Values sequences, hiddens, cells;
  for (int64_t direction = 0; direction < std::ssize(reversals); ++direction) {
    const RecurrentResults results = node.run_direction(direction, reversals[direction] != 0);
    sequences.push_back(results.sequence);
    hiddens.push_back(results.hidden);
    cells.push_back(results.cell);
  }
  if (op.wants_output(0)) {
    op.set_output(0, node.batch_first() ? node.time_first(stack(sequences, 2)) : stack(sequences, 1));
  }
  if (op.wants_output(1)) op.set_output(1, node.time_first(stack(hiddens, 0)));
  if (op.wants_output(2)) op.set_output(2, node.time_first(stack(cells, 0)));
}

constexpr Rule kRecurrentRules[] = {
    {"GRU", translate_recurrent,
     "activation_alpha activation_beta activations clip direction hidden_size layout linear_before_reset", WEFT_OP_GRU},
    {"LSTM", translate_recurrent,
     "activation_alpha activation_beta activations clip direction hidden_size input_forget layout", WEFT_OP_LSTM},
    {"RNN", translate_recurrent, "activation_alpha activation_beta activations clip direction hidden_size layout",
     WEFT_OP_RNN},
};

}  // namespace

std::span<const Rule> recurrent_rules() { return kRecurrentRules; }

}  // namespace weft::onnx
