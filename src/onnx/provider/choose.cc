#include "onnx/provider/choose.h"

#include <numeric>
#include <set>

#include "model/claim.h"
#include "onnx/network.h"
#include "onnx/provider/calls.h"
#include "onnx/provider/describe.h"
#include "onnx/tensors.h"

namespace weft::onnx {
namespace {

using Parts = std::vector<std::vector<size_t>>;

// Whether a part with this node gains more than handing tensors over costs.
bool is_heavy(const Node& node) {
  constexpr std::string_view kStems[] = {"Conv", "MatMul", "Gemm", "Attention", "Einsum", "LSTM", "GRU", "RNN"};
  const auto is_in_name = [&](std::string_view stem) { return node.op_type.find(stem) != std::string::npos; };
  const auto has_heavy_body = [](const Attribute& attribute) {
    return attribute.graph && std::ranges::any_of(attribute.graph->nodes, is_heavy);
  };
  return std::ranges::any_of(kStems, is_in_name) || std::ranges::any_of(node.attributes, has_heavy_body);
}

class Chooser {
 public:
  explicit Chooser(const Description& description)
      : description_(description),
        graph_(description.model.graphs[0]),
        network_(make_network(description.model)),
        claim_(*network_),
        offers_(graph_.nodes.size()) {
    link_nodes();
    for (const std::vector<ValueInfo>* values : {&graph_.inputs, &graph_.value_infos}) {
      for (const ValueInfo& value : *values) {
        if (!element_type(value.type)) odd_values_.insert(value.name);
      }
    }
    for (size_t op = 0; op < offers_.size(); ++op) {
      if (description.foreign[op]) leave(op, "another provider has it, or a node in its body");
    }
  }

  bool can_take_all() const {
    const auto is_odd = [&](const ValueInfo& value) { return odd_values_.contains(value.name); };
    return claim_.takes_all(0) && std::ranges::none_of(graph_.inputs, is_odd) &&
           std::ranges::none_of(graph_.outputs, is_odd);
  }

  Parts choose() {
    if (can_take_all()) return group();
    leave_odd_types();
    leave_quantized_groups();
    for (const std::vector<size_t>& part : group()) {
      if (std::ranges::any_of(part, [&](size_t op) { return is_heavy(graph_.nodes[op]); })) continue;
      for (const size_t op : part) leave(op, "its part would be too small to gain");
    }
    std::erase_if(parts_, [&](const std::vector<size_t>& part) { return !claim_.takes(0, part[0]); });
    return parts_;
  }

  std::vector<std::string> report(size_t part_count) const {
    std::vector<int> numbers(offers_.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    return claim_.report(0, numbers, part_count);
  }

 private:
  void leave(size_t op, const std::string& reason) { claim_.leave(0, op, reason); }

  void link_nodes() {
    std::map<std::string_view, size_t> producers;
    std::set<std::string_view> constants{""};
    for (const Tensor& tensor : graph_.initializers) constants.insert(tensor.name);
    for (size_t op = 0; op < offers_.size(); ++op) {
      const Node& node = graph_.nodes[op];
      bool constant = true;
      for (const std::string& name : description_.reads[op]) {
        constant &= constants.contains(name);
        if (const auto found = producers.find(name); found != producers.end()) {
          offers_[op].producers.push_back(found->second);
        }
      }
      offers_[op].follows_readers = constant || node.op_type == "DequantizeLinear";
      for (const std::string& name : node.outputs) {
        if (constant) constants.insert(name);
        if (!name.empty()) producers[name] = op;
      }
    }
  }

  // Within a part such a value may do, but it cannot cross the edge of one.
  void leave_odd_types() {
    const auto is_odd = [&](const std::string& name) { return odd_values_.contains(name); };
    for (size_t op = 0; op < offers_.size(); ++op) {
      if (std::ranges::any_of(description_.reads[op], is_odd) ||
          std::ranges::any_of(graph_.nodes[op].outputs, is_odd)) {
        leave(op, "the type of an operand cannot be passed between ONNX Runtime and Weft");
      }
    }
  }

  // The host makes one integer operator of a node and the conversions around it.
  void leave_quantized_groups() {
    std::vector<bool> left(offers_.size());
    for (size_t op = 0; op < offers_.size(); ++op) left[op] = !claim_.takes(0, op);
    const char* reason = "it belongs to a quantised node that is left";
    for (size_t op = 0; op < offers_.size(); ++op) {
      for (const size_t producer : offers_[op].producers) {
        if (left[op] && graph_.nodes[producer].op_type == "DequantizeLinear") leave(producer, reason);
        if (left[producer] && graph_.nodes[op].op_type == "QuantizeLinear") leave(op, reason);
      }
    }
  }

  const Parts& group() {
    for (size_t op = 0; op < offers_.size(); ++op) offers_[op].taken = claim_.takes(0, op);
    return parts_ = model::group_into_parts(offers_);
  }

  const Description& description_;
  const Graph& graph_;
  const std::shared_ptr<const model::Network> network_;
  model::Claim claim_;
  std::vector<model::Offer> offers_;
  std::set<std::string_view> odd_values_;
  Parts parts_;
};

}  // namespace

Choice choose_parts(const host::Graph& graph) {
  const auto borrow = [](const std::string&) { return Keeping::kBorrow; };
  const Description description = describe(graph, borrow, Keeping::kBorrow);
  if (description.nodes.empty()) return {};
  Chooser chooser(description);
  // A body is offered before the node that holds it, and runs best as a piece of that node's part.
  if (ask(ort().Graph_GetParentNode, &graph) && chooser.can_take_all()) return {};

  Choice choice;
  for (const std::vector<size_t>& part : chooser.choose()) {
    std::vector<const host::Node*>& nodes = choice.parts.emplace_back();
    for (const size_t op : part) nodes.push_back(description.nodes[op]);
  }
  choice.report = chooser.report(choice.parts.size());
  return choice;
}

}  // namespace weft::onnx
