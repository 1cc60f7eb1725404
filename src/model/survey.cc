#include "model/survey.h"

#include <unordered_set>

#include "model/translation.h"

namespace weft::model {
namespace {

// Few networks accept an image or a sound of one cell, which is the usual hint.
weft_shape plausible_shape(const TensorType& type) {
  constexpr size_t kPlausibleSide = 64;
  weft_shape shape = type.shape;
  for (size_t axis = 1; axis < shape.rank; ++axis) {
    if ((type.open_axes >> axis & 1) && shape.dims[axis] == 1) shape.dims[axis] = kPlausibleSide;
  }
  return shape;
}

// Walks through one signature.
class Surveyor final : Surroundings {
 public:
  Surveyor(Structure& structure, bool with_callers, std::map<Place, std::string>& refused)
      : structure_(structure),
        network_(structure.network()),
        translation_(structure, *this),
        with_callers_(with_callers),
        refused_(refused) {}

  void visit(const Signature& signature) {
    structure_.of(signature);
    for (size_t i = 0; i < signature.inputs.size(); ++i) {
      const Port& port = signature.inputs[i];
      const TensorIndex tensor = network_.graphs[signature.graph].inputs[i];
      if (tensor == kNoTensor) continue;
      if (port.supported) {
        assume(tensor, port.type);
      } else {
        foreign_[tensor] = sentence("its input ", quoted_name(port.name), " has the unsupported type ", port.type_name);
      }
    }
    visit_graph(signature.graph);
  }

 private:
  // A tensor that could not be made is needed.
  Value tensor(TensorIndex tensor, Builder& /*builder*/) override {
    if (const auto found = foreign_.find(tensor); found != foreign_.end()) refuse(found->second);
    throw NeedsValue();
  }

  Value variable(size_t variable, Builder& builder) override {
    const std::optional<TensorType>& zeros = network_.variables[variable].zeros;
    if (!zeros) throw NeedsValue();
    return builder.input(zeros->encoding, zeros->shape);
  }

  void assume(TensorIndex tensor, const TensorType& type) {
    if (type.shape.rank == WEFT_UNKNOWN_RANK) return;
    try {
      translation_.bind(tensor, translation_.builder().input(type.encoding, plausible_shape(type)));
      if (type.open_axes != 0) hinted_.insert(tensor);
    } catch (const Error& error) {
      foreign_[tensor] = error.what();
    }
  }

  void assume_declared(TensorIndex tensor) {
    if (tensor == kNoTensor) return;
    translation_.bind(tensor, {});
    if (const std::optional<TensorType>& declared = network_.tensors[tensor].declared) assume(tensor, *declared);
  }

  // Gives `to` the value of `from` if it has one, and otherwise what the file declares.
  void pass(TensorIndex from, TensorIndex to, bool hinted) {
    if (to == kNoTensor) return;
    try {
      translation_.bind(to, translation_.read(from));
    } catch (const Error&) {
      assume_declared(to);
    }
    if (hinted || hinted_.contains(from)) hinted_.insert(to);
  }

  // Returns whether all of its operators can run.
  bool visit_graph(size_t graph) {
    const std::vector<GraphStructure::Need>& needs = structure_.of(graph).needs;
    bool sound = true;
    for (size_t op = 0; op < needs.size(); ++op) {
      if (needs[op] != GraphStructure::Need::kNever) sound &= visit_operator({graph, op});
    }
    return sound;
  }

  bool visit_operator(Place place) {
    const Operator& op = network_.graphs[place.graph].operators[place.op];
    if (op.control != Control::kNone && op.control != Control::kComposite) return visit_call(place, op);
    const bool hinted =
        uncertain_ || std::ranges::any_of(op.inputs, [&](TensorIndex x) { return hinted_.contains(x); });
    if (hinted) hinted_.insert(op.outputs.begin(), op.outputs.end());
    hinted_.erase(kNoTensor);
    bool sound = true;
    try {
      translation_.add_by_rule(place);
      return true;
    } catch (const OperatorError& error) {
      if (op.control == Control::kComposite) return visit_call(place, op);
      if (error.status == WEFT_INVALID_DATA && !hinted) throw;
      sound = hinted && error.status != WEFT_UNSUPPORTED;
      if (!sound) refused_.try_emplace(error.place, error.reason);
      if (!sound && with_callers_) refused_.try_emplace(place, error.what());
    } catch (const NeedsValue&) {
      sound = true;
    }
    for (const TensorIndex tensor : op.outputs) assume_declared(tensor);
    return sound;
  }

  bool visit_call(Place place, const Operator& op) {
    // The body of a branch may be meant for other shapes, and that of a loop may see others on each turn.
    const bool exact = op.control != Control::kBranch && op.control != Control::kWhile && op.control != Control::kLoop;
    const bool was_uncertain = std::exchange(uncertain_, uncertain_ || !exact);
    const std::span<const TensorIndex> arguments = arguments_of(op);
    bool sound = true;
    for (const size_t called : called_graphs(op)) {
      const std::vector<TensorIndex>& inputs = network_.graphs[called].inputs;
      for (size_t i = 0; i < inputs.size(); ++i) {
        const bool counts_turns = op.control == Control::kLoop && i < 2;
        if (!counts_turns) pass(arguments[i], inputs[i], !exact);
        if (counts_turns && inputs[i] != kNoTensor) assume(inputs[i], {i == 0 ? WEFT_I64 : WEFT_BOOL, {}});
      }
      sound &= visit_graph(called);
    }
    uncertain_ = was_uncertain;

    const std::vector<TensorIndex>& results = network_.graphs[called_graphs(op).back()].outputs;
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      if (op.control == Control::kLoop) {
        assume_declared(op.outputs[i]);
      } else {
        pass(results[i], op.outputs[i], !exact);
      }
    }
    if (!sound && (with_callers_ || op.control == Control::kComposite)) {
      refused_.try_emplace(place, "the graph that it calls has an operator that Weft cannot run");
    }
    return sound;
  }

  Structure& structure_;
  const Network& network_;
  Translation translation_;
  const bool with_callers_;
  std::map<Place, std::string>& refused_;
  std::unordered_set<TensorIndex> hinted_;                // Their shapes may not be the real ones.
  std::unordered_map<TensorIndex, std::string> foreign_;  // Why each cannot be read.
  bool uncertain_ = false;                                // No shape is sure in the graph at hand.
};

}  // namespace

std::vector<Refused> survey(const Network& network, bool with_callers) {
  Structure structure(network);
  std::map<Place, std::string> refused;
  for (const Signature& signature : network.signatures) Surveyor(structure, with_callers, refused).visit(signature);
  std::vector<Refused> listed;
  listed.reserve(refused.size());
  for (auto& [place, reason] : refused) listed.push_back({place.graph, place.op, std::move(reason)});
  return listed;
}

}  // namespace weft::model
