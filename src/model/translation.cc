#include "model/translation.h"

#include <utility>

namespace weft::model {
namespace {

Allowance allowance_for(const Network& network) {
  if (network.sources.empty()) return {};
  uint64_t bytes = 0;
  for (const Bytes source : network.sources) bytes += source.size();
  return Allowance::for_files(bytes);
}

// Names the nodes of one operator, also around another that is translated in the middle of it.
class ScopedLabel {
 public:
  ScopedLabel(Builder& builder, std::string label)
      : builder_(builder), outer_(builder.exchange_label(std::move(label))) {}
  ~ScopedLabel() { builder_.exchange_label(std::move(outer_)); }
  ScopedLabel(const ScopedLabel&) = delete;
  ScopedLabel& operator=(const ScopedLabel&) = delete;

 private:
  Builder& builder_;
  std::string outer_;
};

// The core names a node by its place in the subgraph, which means nothing to the model's user.
std::string without_node_number(std::string reason) {
  const size_t open = reason.find(" ("), close = reason.find("): ");
  if (!reason.starts_with("node ") || close == std::string::npos || open > close) return reason;
  const size_t name_end = std::min(close, reason.find_first_of(" ,", open + 2));
  return sentence(reason.substr(open + 2, name_end - open - 2), ": ", reason.substr(close + 3));
}

}  // namespace

OperatorError::OperatorError(const Structure& structure, Place where, const Error& error)
    : Error(error.status, sentence(structure.describe(where), " cannot run: ", without_node_number(error.what()))),
      place(where),
      reason(without_node_number(error.what())) {}

class Translation::OperatorSite final : public Site {
 public:
  OperatorSite(Translation& translation, const Operator& op)
      : translation_(translation), op_(op), results_(op.outputs.size()) {}

  Builder& builder() override { return translation_.builder_; }
  Value input(size_t index) override {
    return index < op_.inputs.size() ? translation_.read(op_.inputs[index]) : Value();
  }
  void set_output(size_t index, Value value) override {
    if (index < results_.size()) results_[index] = value;
  }
  Value read_variable(size_t variable) override { return translation_.read_variable(checked(variable)); }
  void assign_variable(size_t variable, Value value) override {
    if (!value) invalid("it assigns nothing to its variable");
    translation_.set(true, checked(variable), value);
  }

  void bind_results() {
    for (size_t i = 0; i < results_.size(); ++i) {
      if (op_.outputs[i] != kNoTensor && !results_[i]) refuse("Weft does not give its output ", i);
      translation_.bind(op_.outputs[i], results_[i]);
    }
  }

 private:
  size_t checked(size_t variable) const {
    if (variable >= translation_.network_.variables.size()) damaged("there is no variable ", variable);
    return variable;
  }

  Translation& translation_;
  const Operator& op_;
  Values results_;
};

Translation::Translation(Structure& structure, Surroundings& surroundings)
    : structure_(structure),
      network_(structure.network()),
      surroundings_(surroundings),
      builder_(allowance_for(network_)) {}

template <class Attempt>
void Translation::all_or_nothing(Attempt attempt) {
  const Builder::Mark mark = builder_.mark();
  const size_t change_count = changes_.size();
  try {
    attempt();
  } catch (const Error&) {
    builder_.rewind(mark);
    while (changes_.size() > change_count) {
      const Change change = changes_.back();
      set(change.of_variable, change.index, change.before);
      changes_.resize(changes_.size() - 2);  // Undoing it was a change too.
    }
    throw;
  }
}

void Translation::set(bool of_variable, size_t index, Value value) {
  const auto replace = [&](auto& values, auto key) {
    changes_.push_back({of_variable, index, std::exchange(values[key], value)});
    if (!value) values.erase(key);
  };
  if (of_variable) {
    replace(assigned_, index);
  } else {
    replace(written_, static_cast<TensorIndex>(index));
  }
}

void Translation::bind(TensorIndex tensor, Value value) {
  if (tensor != kNoTensor) set(false, tensor, value);
}

void Translation::add(Place place) {
  all_or_nothing([&] { translate(place); });
}

void Translation::add_by_rule(Place place) {
  all_or_nothing([&] { apply_rule(place); });
}

void Translation::translate(Place place) {
  const Operator& op = network_.graphs[place.graph].operators[place.op];
  switch (op.control) {
    case Control::kNone: return apply_rule(place);
    case Control::kCall: return inline_graph(op.graphs[0], op);
    case Control::kComposite: return translate_composite(place);
    case Control::kBranch: {
      const Value condition = read(op.inputs[0]);
      if (!condition.is_known() || condition.elements() != 1) throw NeedsInterpreter();
      return inline_graph(op.graphs[condition.real() != 0 ? 0 : 1], op);
    }
    default: throw NeedsInterpreter();
  }
}

void Translation::translate_composite(Place place) {
  try {
    add_by_rule(place);
  } catch (const OperatorError&) {
    const Operator& op = network_.graphs[place.graph].operators[place.op];
    inline_graph(op.graphs[0], op);
  }
}

void Translation::apply_rule(Place place) {
  const Operator& op = network_.graphs[place.graph].operators[place.op];
  const ScopedLabel label(builder_, op.label.empty() ? sentence("#", place.op) : op.label);
  try {
    if (!op.refusal.empty()) refuse(op.refusal);
    OperatorSite site(*this, op);
    network_.translate(place.graph, place.op, site);
    site.bind_results();
  } catch (const NeedsValue&) {
    throw;
  } catch (const OperatorError&) {
    throw;  // It names the operator on constants that this one reads.
  } catch (const Error& error) {
    throw OperatorError(structure_, place, error);
  }
}

void Translation::inline_graph(size_t index, const Operator& caller) {
  const Graph& graph = network_.graphs[index];
  const GraphStructure& structure = structure_.of(index);
  const std::span<const TensorIndex> arguments = arguments_of(caller);
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (structure.is_read_from(graph.inputs[i], 0)) bind(graph.inputs[i], read(arguments[i]));
  }
  try {
    for (size_t op = 0; op < graph.operators.size(); ++op) {
      if (structure.needs[op] == GraphStructure::Need::kInOrder) translate({index, op});
    }
  } catch (const NeedsValue&) {
    throw NeedsInterpreter();
  }
  for (size_t i = 0; i < caller.outputs.size(); ++i) {
    if (caller.outputs[i] != kNoTensor) bind(caller.outputs[i], read(graph.outputs[i]));
  }
}

Value Translation::read(TensorIndex tensor) {
  if (tensor == kNoTensor) return {};
  if (const auto found = written_.find(tensor); found != written_.end()) return found->second;
  if (const auto found = given_.find(tensor); found != given_.end()) return found->second;
  if (structure_.constant_source(tensor)) {
    compute_constant(tensor);
    return written_.at(tensor);
  }
  if (!network_.tensors[tensor].constant) return given_[tensor] = surroundings_.tensor(tensor, builder_);
  const Value constant = network_.constant(tensor, builder_);
  if (builder_.stored(constant)) return given_[tensor] = constant;
  bind(tensor, constant);
  return constant;
}

// With a stack of its own, since a chain of operators on constants may be long.
void Translation::compute_constant(TensorIndex tensor) {
  const auto is_missing = [&](TensorIndex other) {
    return other != kNoTensor && structure_.constant_source(other) && !written_.contains(other);
  };
  for (std::vector<TensorIndex> pending{tensor}; !pending.empty();) {
    const std::optional<Place>& place = structure_.constant_source(pending.back());
    if (!place || !is_missing(pending.back())) {
      pending.pop_back();
      continue;
    }
    const size_t count = pending.size();
    std::ranges::copy_if(network_.graphs[place->graph].operators[place->op].inputs, std::back_inserter(pending),
                         is_missing);
    if (pending.size() == count) apply_rule(*place);
  }
}

Value Translation::first_value(size_t variable) const {
  const auto found = given_variables_.find(variable);
  return found == given_variables_.end() ? Value() : found->second;
}

Value Translation::read_variable(size_t variable) {
  if (const auto found = assigned_.find(variable); found != assigned_.end()) return found->second;
  if (const auto found = given_variables_.find(variable); found != given_variables_.end()) return found->second;
  return given_variables_[variable] = surroundings_.variable(variable, builder_);
}

}  // namespace weft::model
