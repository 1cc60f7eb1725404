#include "subgraph/simplify/rewriter.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "subgraph/graph/evaluate.h"
#include "subgraph/graph/infer.h"
#include "subgraph/simplify/fixed_ranks.h"
#include "ukernels/levels.h"

namespace weft {
namespace {

// How often what a rule has added may itself be replaced. It keeps the work linear whatever the rules do together.
constexpr size_t kMostReplacements = 8;

// Enough for the scales, shifts and biases of any layer, but not for its filter.
constexpr size_t kMostComputedElements = size_t{1} << 16;
constexpr size_t kMostComputedDepth = 8;

bool reads_elements(const Node& node) { return node.params.op != WEFT_OP_SHAPE; }

}  // namespace

Rewriter::Rewriter(Graph& graph, Schedule nodes, const Target& target)
    : graph_(graph), target_(target), shapes_are_final_(true), facts_(graph.values.size()) {
  std::erase_if(nodes, [&](const SharedNode& node) { return node->shape_only || value(node->outputs[0]).data; });
  enlist(std::move(nodes));
}

Rewriter::Rewriter(Graph& graph, Schedule nodes, const Target& target, const std::vector<bool>& fixed_ranks)
    : graph_(graph), target_(target), shapes_are_final_(false), facts_(graph.values.size()) {
  for (size_t id = 0; id < facts_.size(); ++id) facts_[id].fixed_rank = fixed_ranks[id];
  enlist(std::move(nodes));
}

void Rewriter::enlist(Schedule nodes) {
  order_ = std::move(nodes);
  for (const SharedNode& node : order_) {
    count_reads(*node);
    for (const ValueId id : node->outputs) facts_[id].producer = node.get();
  }
  for (const SharedNode& node : order_) remove_if_unread(*node);
}

void Rewriter::apply(std::initializer_list<Rule> rules) {
  Schedule earlier_order = std::exchange(order_, {});
  order_.reserve(earlier_order.size());
  for (SharedNode& node : earlier_order) offer(std::move(node), rules, 0);
}

void Rewriter::offer(SharedNode node, std::initializer_list<Rule> rules, size_t depth) {
  if (shapes_are_final() && !is_live(*node)) return retired_.push_back(std::move(node));
  follow_stand_ins(node);
  ++visits_;
  for (const ValueId id : node->outputs) facts_[id].position = visits_;
  const bool may_be_replaced = is_live(*node) && depth < kMostReplacements;
  for (const Rule& rule : may_be_replaced ? rules : std::initializer_list<Rule>()) {
    offered_ = node.get();
    failed_ = replaced_ = false;
    rule(*this, *node);
    if (pending_.empty() && !replaced_) continue;

    std::vector<std::shared_ptr<Node>> added = std::exchange(pending_, {});
    for (const std::shared_ptr<Node>& unused : added) remove_if_unread(*unused);
    if (!replaced_) {
      retired_.insert(retired_.end(), added.begin(), added.end());
      continue;
    }
    retired_.push_back(std::move(node));
    for (std::shared_ptr<Node>& next : added) offer(std::move(next), rules, depth + 1);
    return;
  }
  order_.push_back(std::move(node));
}

void Rewriter::follow_stand_ins(SharedNode& node) {
  if (std::ranges::all_of(node->inputs, [&](ValueId id) { return resolve(id) == id; })) return;
  const auto copy = std::make_shared<Node>(*node);
  for (ValueId& id : copy->inputs) id = resolve(id);
  for (const ValueId id : copy->outputs) facts_[id].producer = copy.get();
  retired_.push_back(std::exchange(node, copy));
}

Schedule Rewriter::finish() {
  for (const ValueId id : computed_) {
    graph_.values[id].data = nullptr;
    graph_.values[id].storage = {};
  }
  for (Pin& pin : graph_.pins) pin.value = resolve(pin.value);
  if (shapes_are_final()) std::erase_if(order_, [&](const SharedNode& node) { return !is_live(*node); });
  return std::move(order_);
}

// ---- Looking -----------------------------------------------------------------------------------------------------

bool Rewriter::has_fixed_rank(ValueId id) const {
  return shapes_are_final() || (facts_[id].fixed_rank && shape(id).known());
}

const Node* Rewriter::producer(ValueId id) const {
  if (id == kNoValue || value(id).data || value(id).constant) return nullptr;
  const Node* node = facts_[id].producer;
  if (!node || graph_.writes_external(*node)) return nullptr;
  return node->epoch == offered_->epoch || !graph_.reads_overlapping(*node) ? node : nullptr;
}

const Node* Rewriter::producer(ValueId id, weft_op op) const {
  if (id == kNoValue || !facts_[id].producer || facts_[id].producer->params.op != op) return nullptr;
  return producer(id);
}

const Node* Rewriter::plain_producer(ValueId id, weft_op op) const {
  const Node* node = producer(id, op);
  return node && !node->params.bounds.enabled && view(*node).is_all_f32() ? node : nullptr;
}

const Node* Rewriter::constant_producer(ValueId id) const {
  return id != kNoValue && value(id).constant ? facts_[id].producer : nullptr;
}

const void* Rewriter::contents(ValueId id) { return compute(id, 0) ? value(id).data : nullptr; }

bool Rewriter::compute(ValueId id, size_t depth) {
  if (!value(id).constant || shape(id).elements() > kMostComputedElements) return false;
  if (value(id).data) return true;
  const Node* node = facts_[id].producer;
  if (!node || node->kind->pack || depth == kMostComputedDepth) return false;
  for (const ValueId input : node->inputs) {
    if (input != kNoValue && !compute(input, depth + 1)) return false;
  }
  if (!evaluate_node(graph_, *node, Target{&all_levels()[0].kernels}).ok()) return false;
  computed_.insert(computed_.end(), node->outputs.begin(), node->outputs.end());
  return true;
}

std::optional<float> Rewriter::number(ValueId id, ValueId other) const {
  const Value& given = value(id);
  const bool is_known = given.data && (given.constant || shapes_are_final());
  if (!is_known || given.type != WEFT_F32 || given.shape.elements() != 1) return std::nullopt;
  if (given.shape.rank != 0 && !(has_fixed_rank(other) && given.shape.rank <= shape(other).rank)) return std::nullopt;
  return *static_cast<const float*>(given.data);
}

// ---- Building ----------------------------------------------------------------------------------------------------

ValueId Rewriter::add_value(Value value) {
  facts_.push_back({.fixed_rank = value.constant});
  return graph_.add_value(std::move(value));
}

Node& Rewriter::append(Node node) {
  node.epoch = offered_->epoch;
  Node& placed = *pending_.emplace_back(std::make_shared<Node>(std::move(node)));
  count_reads(placed);
  for (const ValueId id : placed.outputs) facts_[id].producer = &placed;
  return placed;
}

const Node& Rewriter::add(Node node) {
  const auto is_constant = [&](ValueId id) { return id == kNoValue || value(id).constant; };
  const bool constant = !shapes_are_final() && std::ranges::all_of(node.inputs, is_constant);
  for (ValueId& id : node.outputs) {
    Value output{{value(id).type, {}, value(id).quantization}};
    output.constant = constant;
    id = add_value(std::move(output));
  }
  node.kind = kind_of(node.params.op);
  const Node& placed = append(std::move(node));
  failed_ = failed_ || !check_node(graph_, placed).ok() || !infer_node(graph_, placed).ok();

  const auto is_fixed = [&](ValueId id) { return facts_[id].fixed_rank; };
  const auto has_fixed_shape = [&](ValueId id) { return value(id).constant; };
  const bool fixed = !shapes_are_final() && outputs_have_fixed_ranks(placed, is_fixed, has_fixed_shape);
  for (const ValueId id : placed.outputs) {
    facts_[id].fixed_rank |= fixed;
    if (failed_) graph_.values[id].shape = {};
  }
  return placed;
}

const Node& Rewriter::add(Node node, const TensorInfo& encoding) {
  std::ranges::fill(node.outputs, add_value(Value{encoding}));
  return add(std::move(node));
}

Node Rewriter::new_node(const weft_node& params, std::vector<ValueId> inputs) const {
  const ValueId first = inputs[0];
  return {.kind = kind_of(params.op),
          .inputs = std::move(inputs),
          .outputs = {first},
          .name = offered_->name,
          .index = offered_->index,
          .params = params};
}

ValueId Rewriter::add(const weft_node& params, std::vector<ValueId> inputs) {
  return add(new_node(params, std::move(inputs))).outputs[0];
}

ValueId Rewriter::add(const weft_node& params, std::vector<ValueId> inputs, const TensorInfo& encoding) {
  return add(new_node(params, std::move(inputs)), encoding).outputs[0];
}

ValueId Rewriter::add_constant(const TensorInfo& tensor, const void* elements) {
  Value constant{tensor};
  constant.constant = true;
  constant.storage = target_.allocator.allocate(tensor.bytes());
  constant.data = std::memcpy(constant.storage.data(), elements, tensor.bytes());
  return add_value(std::move(constant));
}

ValueId Rewriter::reshaped(ValueId id, const Shape& wanted) {
  if (shape(id) == wanted) return id;
  weft_node reshape{.op = WEFT_OP_RESHAPE, .dims = {wanted.rank}};
  std::copy_n(wanted.dims, wanted.rank, reshape.dims.values);
  return add(reshape, {id});
}

ValueId Rewriter::transposed(ValueId id, const Permutation& order) {
  return order.is_identity() ? id : add({.op = WEFT_OP_TRANSPOSE, .axes = order.list()}, {id});
}

// ---- Replacing ---------------------------------------------------------------------------------------------------

bool Rewriter::replace(std::span<const ValueId> results) {
  if (failed_) return false;
  for (size_t i = 0; i < results.size(); ++i) {
    const Value &result = value(results[i]), &output = value(offered_->outputs[i]);
    if (!same_encoding(result, output) || (output.shape.known() && result.shape != output.shape)) return false;
    if (result.is_external() && output.is_external()) return false;
  }
  for (size_t i = 0; i < results.size(); ++i) hand_over(results[i], offered_->outputs[i]);
  release_inputs(*offered_);
  return replaced_ = true;
}

// Values keep their ids where they can, since later nodes, pins and externals name them.
void Rewriter::hand_over(ValueId result, ValueId output) {
  const bool is_output = value(output).is_external();
  const auto writer = std::ranges::find(pending_, facts_[result].producer, [](const auto& node) { return node.get(); });
  const bool is_new = facts_[result].reads == 0 && writer != pending_.end();
  if (is_new && !value(result).constant && !(value(output).may_overlap() && graph_.reads_overlapping(**writer))) {
    std::ranges::replace((*writer)->outputs, result, output);
    facts_[output].producer = writer->get();
  } else if (is_output || value(result).is_external()) {
    Node copy = new_node({.op = WEFT_OP_COPY}, {result});
    copy.outputs = {output};
    append(std::move(copy));
  } else {
    facts_[output].stand_in = result;
    facts_[output].producer = nullptr;
    facts_[result].reads += std::exchange(facts_[output].reads, 0);
    facts_[result].fixed_rank |= facts_[output].fixed_rank;
  }
}

bool Rewriter::merge(Node replacement) {
  replacement.outputs = offered_->outputs;
  if (failed_ || (graph_.reads_overlapping(replacement) && graph_.writes_overlapping(replacement))) return false;
  append(std::move(replacement));
  release_inputs(*offered_);
  return replaced_ = true;
}

ValueId Rewriter::resolve(ValueId id) const {
  while (id != kNoValue && facts_[id].stand_in != kNoValue) id = facts_[id].stand_in;
  return id;
}

void Rewriter::count_reads(const Node& node) {
  for (const ValueId id : node.inputs) {
    if (id != kNoValue && reads_elements(node)) ++facts_[id].reads;
  }
}

bool Rewriter::is_unread(const Node& node) const {
  return std::ranges::all_of(node.outputs, [&](ValueId id) { return readers(id) == 0; });
}

void Rewriter::remove_if_unread(const Node& node) {
  if (!is_live(node) || !is_unread(node)) return;
  facts_[node.outputs[0]].is_removed = true;
  release_inputs(node);
}

// Also removes what only this node needed. That chain may be as long as the graph, so this does not recurse.
void Rewriter::release_inputs(const Node& node) {
  for (const Node* next = &node;;) {
    for (const ValueId id : next->inputs) {
      if (id == kNoValue || !reads_elements(*next)) continue;
      Facts& input = facts_[resolve(id)];
      if (--input.reads != 0 || !input.producer || !is_live(*input.producer) || !is_unread(*input.producer)) continue;
      facts_[input.producer->outputs[0]].is_removed = true;
      unread_.push_back(input.producer);
    }
    if (unread_.empty()) return;
    next = unread_.back();
    unread_.pop_back();
  }
}

void Rewriter::place_inside(ValueId part, ValueId whole, size_t first_channel) {
  Value& placed = graph_.values[part];
  if (placed.is_external() || value(whole).is_external() || placed.owner != kNoValue) return;
  placed.owner = whole;
  placed.offset = first_channel * element_size(placed.type);
  placed.pixel_stride = value(whole).shape.channels();
}

std::shared_ptr<Fusion> extend_fusion(const Node& node, const Node& merged) {
  auto fusion = std::make_shared<Fusion>(node.fusion ? *node.fusion : Fusion{});
  // Any number of clamps can merge into one node, and a name that kept growing would make that quadratic.
  constexpr size_t kLongestNames = 200;
  if (fusion->names.size() >= kLongestNames) return fusion;
  fusion->names += '+';
  fusion->names += weft_op_name(merged.params.op);
  if (merged.fusion) fusion->names += merged.fusion->names;
  return fusion;
}

}  // namespace weft
