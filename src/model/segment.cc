#include "model/segment.h"

#include <cstring>
#include <unordered_set>

#include "model/nodes.h"

namespace weft::model {
namespace {

int64_t carried_value(const Slot& slot, size_t element) {
  return index_at(slot.encoding.type, slot.buffer.data(), element);
}

}  // namespace

// Makes an input of whatever the operators read from the slots.
class Segment::SlotReader final : public Surroundings {
 public:
  SlotReader(const Structure& structure, const Slots& slots, Segment& segment)
      : structure_(structure), slots_(slots), segment_(segment) {}

  Value tensor(TensorIndex tensor, Builder& builder) override {
    if (!slots_[tensor].is_set()) damaged(structure_.describe_tensor(tensor), " is read, but has no value");
    return input(tensor, structure_.network().tensors[tensor].name, builder);
  }

  Value variable(size_t variable, Builder& builder) override {
    const std::string& name = structure_.network().variables[variable].name;
    const size_t slot = slot_of_variable(structure_.network(), variable);
    if (!slots_[slot].is_set()) {
      throw Error(WEFT_INVALID_STATE, sentence("the variable ", quoted_name(name), " is read before it is assigned"));
    }
    return input(slot, name, builder);
  }

 private:
  Value input(size_t index, const std::string& name, Builder& builder) {
    const Slot& slot = slots_[index];
    const Value x = builder.input(slot.encoding, slot.shape, slot.buffer.data(), 0, name);
    segment_.inputs_.push_back({index, x.id(), slot.encoding, slot.shape});
    return x;
  }

  const Structure& structure_;
  const Slots& slots_;
  Segment& segment_;
};

std::shared_ptr<Segment> Segment::translate(Structure& structure, Place begin, bool may_look, const Slots& slots,
                                            const Options& options) {
  const Network& network = structure.network();
  const std::vector<Operator>& operators = network.graphs[begin.graph].operators;
  const GraphStructure& graph = structure.of(begin.graph);
  const auto in_order = [&](size_t op) { return graph.needs[op] == GraphStructure::Need::kInOrder; };

  auto segment = std::make_shared<Segment>();
  SlotReader reader(structure, slots, *segment);
  Translation translation(structure, reader);
  translation.builder().set_mapped(options.mapped);
  if (may_look) translation.builder().allow_looking();
  size_t& end = segment->end_;
  try {
    for (end = begin.op; end < (may_look ? begin.op + 1 : operators.size()); ++end) {
      if (in_order(end)) translation.add({begin.graph, end});
    }
  } catch (const NeedsValue&) {
    if (end == begin.op) throw;
    segment->provisional_ = translation.builder().lacked_data();
  }

  Values results;
  const auto add_output = [&](size_t slot, Value result) {
    results.push_back(result);
    segment->outputs_.push_back({slot, WEFT_NO_ID, result.encoding()});
  };
  for (size_t op = begin.op; op < end; ++op) {
    if (!in_order(op)) continue;
    for (const TensorIndex tensor : operators[op].outputs) {
      if (graph.is_read_from(tensor, end)) add_output(tensor, translation.read(tensor));
    }
  }
  Values replaced(results.size());
  std::unordered_set<size_t> replaceable;
  for (const auto& [variable, value] : translation.assigned()) {
    add_output(slot_of_variable(network, variable), value);
    replaced.push_back(translation.first_value(variable));
    replaceable.insert(slot_of_variable(network, variable));
  }
  for (const Input& input : segment->inputs_) {
    const auto tensor = static_cast<TensorIndex>(input.slot);
    if (input.slot >= network.tensors.size() || !graph.is_read_from(tensor, 0) || graph.is_read_from(tensor, end)) {
      continue;
    }
    segment->dying_.push_back(input.slot);
    replaceable.insert(input.slot);
  }
  segment->create(translation.builder(), results, replaced, slots, options);
  for (Output& output : segment->outputs_) {
    if (!replaceable.contains(output.updated_slot)) output.updated_slot = kNoSlot;
  }
  return segment;
}

std::shared_ptr<Segment> Segment::convert(Structure& structure, TensorIndex tensor, const Encoding& encoding,
                                          const Slots& slots, const Options& options) {
  auto segment = std::make_shared<Segment>();
  Builder builder;
  const Value x = SlotReader(structure, slots, *segment).tensor(tensor, builder);
  const bool plain = x.type() == WEFT_BOOL || encoding.type == WEFT_BOOL;
  segment->outputs_.push_back({kNoSlot, WEFT_NO_ID, encoding});
  segment->create(builder, {plain ? cast(x, encoding) : model::convert(x, encoding)}, {}, slots, options);
  return segment;
}

void Segment::create(Builder& builder, const Values& results, const Values& replaced, const Slots& slots,
                     const Options& options) {
  builder.close();
  Builder::Finished done = builder.finish(results, Builder::Buffers::kApart, replaced);
  const auto input_with = [&](weft_id id) -> Input& { return *std::ranges::lower_bound(inputs_, id, {}, &Input::id); };
  for (const weft_id id : done.looked_at) {
    Input& input = input_with(id);
    const Slot& slot = slots[input.slot];
    input.looked_at = true;
    input.seen.assign(slot.buffer.data(), slot.buffer.data() + slot.bytes());
  }
  for (const Builder::Carrier& carrier : done.carriers) {
    const size_t slot = input_with(carrier.source).slot;
    carried_.push_back({carrier.id, slot, carrier.element, carried_value(slots[slot], carrier.element)});
  }
  const auto is_tensor = [&](const auto& port) { return port.slot < options.first_variable || port.slot == kNoSlot; };
  tensor_outputs_ = std::ranges::count_if(outputs_, is_tensor);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outputs_[i].id = done.outputs[i];
    if (done.updated[i] != WEFT_NO_ID) outputs_[i].updated_slot = input_with(done.updated[i]).slot;
  }
  tensor_inputs_ = std::stable_partition(inputs_.begin(), inputs_.end(), is_tensor) - inputs_.begin();
  for (const Input& input : inputs_) bindings_.push_back({input.id, nullptr});
  for (const Output& output : outputs_) bindings_.push_back({output.id, nullptr});
  moved_.reserve(bindings_.size());
  hosts_ = std::move(done.hosts);
  weft_runtime* runtime = nullptr;
  require(weft_create_runtime(done.subgraph.get(), &options.runtime, &runtime));
  runtime_.reset(runtime);
  read_output_shapes();
}

void Segment::read_output_shapes() {
  for (Output& output : outputs_) {
    require(weft_get_runtime_shape(runtime(), output.id, &output.shape));
    output.bytes = byte_size(output.encoding.type, output.shape);
  }
}

// Everything but the sizes and the carried values, which a reshape may change.
bool Segment::was_built_for(const Slots& slots) const {
  for (const Input& input : unsettled_inputs()) {
    const Slot& slot = slots[input.slot];
    if (slot.shape.rank != input.shape.rank || slot.encoding != input.encoding) return false;
    if (!input.looked_at) continue;
    if (!slot.buffer || !same_shape(slot.shape, input.shape)) return false;
    if (std::memcmp(slot.buffer.data(), input.seen.data(), input.seen.size()) != 0) return false;
  }
  return std::ranges::all_of(carried_, [&](const Carried& carried) {
    const Slot& slot = slots[carried.slot];
    return slot.buffer && carried.element < element_count(slot.shape);
  });
}

void Segment::settle(const Slots& slots) {
  if (settled_ || !carried_.empty()) return;
  const auto is_as_found = [&](const Input& input) {
    const Slot& slot = slots[input.slot];
    const bool in_place = slot.buffer.data() == bindings_[&input - inputs_.data()].data;
    return in_place && !input.looked_at && same_shape(slot.shape, input.shape) && slot.encoding == input.encoding;
  };
  const auto is_in_place = [&](const Output& output) {
    return output.updated_slot == output.slot && slots[output.slot].buffer.is_only_reference();
  };
  settled_ = std::ranges::all_of(std::span(inputs_).subspan(tensor_inputs_), is_as_found) &&
             std::ranges::all_of(std::span(outputs_).subspan(tensor_outputs_), is_in_place);
}

bool Segment::is_ready_for(const Slots& slots) const {
  if (!planned_) return false;
  for (const Input& input : unsettled_inputs()) {
    if (!same_shape(slots[input.slot].shape, input.shape)) return false;
  }
  const auto is_same = [&](const Carried& carried) {
    return carried_value(slots[carried.slot], carried.element) == carried.value;
  };
  return was_built_for(slots) && std::ranges::all_of(carried_, is_same);
}

// With no slots, it asks for the planned shapes again, which restores the runtime after a reshape that failed.
bool Segment::request_shapes(const Slots* slots) {
  for (const Input& input : inputs_) {
    const weft_shape& shape = slots ? (*slots)[input.slot].shape : input.shape;
    if (weft_reshape_input(runtime(), input.id, &shape) != WEFT_OK) return false;
  }
  for (const Carried& carried : carried_) {
    const int64_t value = slots ? carried_value((*slots)[carried.slot], carried.element) : carried.value;
    if (!Builder::can_carry(value)) return false;
    const weft_shape shape = Builder::carrier_shape(value);
    if (weft_reshape_input(runtime(), carried.id, &shape) != WEFT_OK) return false;
  }
  return weft_reshape_runtime(runtime()) == WEFT_OK;
}

bool Segment::try_reshape(const Slots& slots) {
  unsettle();
  if (!was_built_for(slots)) return false;
  if (!request_shapes(&slots)) {
    planned_ = request_shapes(nullptr);
    return false;
  }
  planned_ = true;
  bound_ = false;
  for (Input& input : inputs_) input.shape = slots[input.slot].shape;
  for (Carried& carried : carried_) carried.value = carried_value(slots[carried.slot], carried.element);
  read_output_shapes();
  return true;
}

void Segment::bind(const Slots& slots, std::span<const Buffer> results) {
  moved_.clear();
  auto binding = bindings_.begin();
  const auto point_at = [&](const Buffer& buffer) {
    if (!bound_ || binding->data != buffer.data()) moved_.push_back({binding->id, buffer.data()});
    binding->data = buffer.data();
    ++binding;
  };
  for (const Input& input : unsettled_inputs()) point_at(slots[input.slot].buffer);
  binding = bindings_.begin() + std::ssize(inputs_);
  for (const Buffer& result : results) point_at(result);
  if (moved_.empty()) return;
  const weft_status status = weft_setup_runtime(runtime(), moved_.size(), moved_.data());
  bound_ = status == WEFT_OK;
  require(status);
}

}  // namespace weft::model
