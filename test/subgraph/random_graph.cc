#include "subgraph/random_graph.h"

#include <cmath>

#include "reference/reference.h"
#include "support/random_node.h"

namespace weft::test {
namespace {

// These come up more often, so that rewrites, views and chains find their patterns.
weft_op common_operation(Random& random) {
  return random.pick({WEFT_OP_CONVOLUTION_2D, WEFT_OP_CONVOLUTION_2D, WEFT_OP_DEPTHWISE_CONVOLUTION_2D,
                      WEFT_OP_FULLY_CONNECTED, WEFT_OP_ADD, WEFT_OP_ADD, WEFT_OP_MULTIPLY, WEFT_OP_CLAMP, WEFT_OP_PAD,
                      WEFT_OP_CONCATENATE, WEFT_OP_COPY, WEFT_OP_SPLIT, WEFT_OP_HARD_SWISH});
}

class GraphGrower {
 public:
  GraphGrower(Random& random, const Tensor* image)
      : random_(random), deep_(image != nullptr), most_elements_(image ? 2 * image->size() : 8000) {
    if (image) readable_.push_back(define(*image, WEFT_INPUT));
  }

  void add_node() {
    for (;;) {
      const weft_op op = random_.one_in(2) ? common_operation(random_) : any_of(all_operations());
      weft_id x = choose([&](const Tensor& value) { return suits(op, value); });
      if (x == WEFT_NO_ID && deep_) continue;
      if (x == WEFT_NO_ID) x = define(random_subject(op, random_), random_.one_in(8) ? WEFT_CONSTANT : WEFT_INPUT);
      if (would_round_differently(op, x)) continue;
      return splice(random_node(op, facts_[x].value, random_), x);
    }
  }

  // Most unread results become outputs, and the rest are dead.
  TestGraph finish() {
    const std::vector<TestGraph::Operation> operations = graph_.operations;
    for (const TestGraph::Operation& operation : operations) {
      for (const weft_id id : operation.outputs) {
        if (&operation != &operations.back() && random_.one_in(8) != facts_[id].read) continue;
        // Were a result of constants an output itself, it would no longer count as a constant.
        graph_.output(facts_[id].known ? graph_.add({.op = WEFT_OP_COPY}, {id}) : id);
      }
    }
    return graph_;
  }

 private:
  struct Facts {
    Tensor value;  // According to the reference.
    bool known = false, read = false;
    weft_op producer{};
  };

  template <class T>
  T any_of(const std::vector<T>& choices) {
    return choices[random_.bits() % choices.size()];
  }

  // Mostly the latest tensor that fits.
  template <class Fits>
  weft_id choose(Fits fits) {
    std::vector<weft_id> fitting;
    std::ranges::copy_if(readable_, std::back_inserter(fitting), [&](weft_id id) { return fits(facts_[id].value); });
    return fitting.empty() ? WEFT_NO_ID : random_.one_in(deep_ ? 8 : 3) ? any_of(fitting) : fitting.back();
  }

  // The rewrites to SiLU and to attention change the last bits, and have tests of their own. So does folding a
  // convolution, which then does without Winograd.
  bool would_round_differently(weft_op op, weft_id id) const {
    const Facts& facts = facts_[id];
    return facts.value.is_float() && ((op == WEFT_OP_MULTIPLY && facts.producer == WEFT_OP_SIGMOID) ||
                                      (op == WEFT_OP_MATRIX_MULTIPLY && facts.producer == WEFT_OP_SOFTMAX) ||
                                      (op == WEFT_OP_CONVOLUTION_2D && facts.known));
  }

  weft_id define(const Tensor& tensor, weft_role role) {
    facts_.push_back({tensor, role == WEFT_CONSTANT});
    return graph_.define(tensor, role);
  }

  // An operand of a new node: an earlier tensor in its place, or the operand itself, at times behind a node.
  weft_id operand_for(weft_op op, const TestGraph::Entry& entry) {
    const Tensor& wanted = entry.tensor;
    const bool any_scale = family_of(op) == Family::kBinary;
    const bool filter = family_of(op) == Family::kProduct && entry.role == WEFT_CONSTANT;
    if (entry.role == WEFT_INPUT && (any_scale || (wanted.type != WEFT_I32 && wanted.type != WEFT_I64))) {
      const weft_id earlier = choose([&](const Tensor& value) {
        return value.dims == wanted.dims && value.type == wanted.type &&
               (any_scale || (value.scale == wanted.scale && value.zero_point == wanted.zero_point));
      });
      if (earlier != WEFT_NO_ID && !would_round_differently(op, earlier) && !random_.one_in(4)) return earlier;
    }
    const weft_id id = define(wanted, entry.role);
    if (!random_.one_in(4) || !wanted.scales.empty() || shares_bytes(wanted.type)) return id;
    const bool widens = filter && wanted.is_float();
    const weft_id result = define(widens ? Tensor{} : Tensor(wanted).resize({}), WEFT_INTERNAL);
    append({{.op = widens ? WEFT_OP_CONVERT : WEFT_OP_COPY}, {id}, {result}});
    return result;
  }

  void splice(const TestGraph& single, weft_id x) {
    TestGraph::Operation operation = single.operations.at(0);
    for (weft_id& id : operation.inputs) {
      if (id != WEFT_NO_ID) id = id == 0 ? x : operand_for(operation.node.op, single.tensors[id]);
    }
    for (weft_id& id : operation.outputs) id = define(single.tensors[id].tensor, WEFT_INTERNAL);
    append(operation);
    for (const weft_id id : operation.outputs) {
      const Tensor& value = facts_[id].value;
      if (value.size() <= most_elements_ && (!deep_ || value.size() > most_elements_ / 8) && is_tame(value)) {
        readable_.push_back(id);
      }
    }
    if (std::ranges::count(readable_, x) == 0) readable_.insert(readable_.begin(), x);
  }

  void append(const TestGraph::Operation& operation) {
    Evaluation evaluation{operation.node};
    bool known = true;
    for (const weft_id id : operation.inputs) {
      evaluation.inputs.push_back(id == WEFT_NO_ID ? nullptr : &facts_[id].value);
      if (id == WEFT_NO_ID) continue;
      facts_[id].read = true;
      known &= facts_[id].known;
    }
    for (const weft_id id : operation.outputs) {
      evaluation.outputs.push_back(&facts_[id].value);
      facts_[id].known = known || operation.node.op == WEFT_OP_SHAPE;
      facts_[id].producer = operation.node.op;
    }
    evaluate(evaluation);
    graph_.operations.push_back(operation);
  }

  Random& random_;
  const bool deep_;
  const size_t most_elements_;
  TestGraph graph_;
  std::vector<Facts> facts_;  // By id.
  std::vector<weft_id> readable_;
};

}  // namespace

bool is_tame(const Tensor& tensor) {
  if (tensor.element_bytes() == 1) return true;
  return std::ranges::all_of(tensor.values(), [](double value) { return std::abs(value) <= 64; });
}

TestGraph random_graph(Random& random, size_t nodes, const Tensor* image) {
  GraphGrower grower(random, image);
  for (size_t i = 0; i < nodes; ++i) grower.add_node();
  return grower.finish();
}

}  // namespace weft::test
