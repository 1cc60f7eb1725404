// Going through a graph segment by segment. Branches and loops are in control.cc, the caller's buffers in outputs.cc.
#include "model/interpreter.h"

#include <cstring>

namespace weft::model {
namespace {

// Enough for a model that takes turns between a prompt and single tokens, or between a few fixed sizes.
constexpr size_t kSegmentsKeptPerEntry = 4;

void fill_with_real_zeros(const Slot& slot) {
  const size_t bytes = slot.bytes(), width = byte_size(slot.encoding.type, {});
  const int64_t code = slot.encoding.quantization.zero_point;
  std::memset(slot.buffer.data(), width == 1 ? static_cast<int>(code) : 0, bytes);
  if (width == 1 || code == 0) return;
  for (size_t at = 0; at < bytes; at += width) std::memcpy(slot.buffer.data() + at, &code, width);  // Little-endian.
}

}  // namespace

// Leaves no reference to the caller's memory behind, however a run ends.
class Interpreter::RunScope {
 public:
  RunScope(Interpreter& interpreter, const weft_model_call* call) : self_(interpreter) {
    self_.invoker_.wait_for_cancels();
    self_.start_variables();
    self_.call_ = call;
    self_.has_data_ = call != nullptr;
    self_.latest_segments_.clear();
    self_.invoker_.begin_run(call ? call->deadline_nanoseconds : 0);
    ++self_.run_count_;
  }
  ~RunScope() {
    for (const size_t slot : self_.filled_slots_) {
      self_.slots_[slot].clear();
      self_.destinations_[slot] = kNoOutput;
      self_.is_filled_[slot] = false;
    }
    for (; self_.loop_depth_ > 0; --self_.loop_depth_) self_.carried_[self_.loop_depth_ - 1].clear();
    self_.filled_slots_.clear();
    self_.input_ranges_.clear();
    self_.deliveries_.clear();
    self_.results_.clear();
    self_.call_ = nullptr;
  }
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;

 private:
  Interpreter& self_;
};

Interpreter::Interpreter(const Network& network, const weft_runtime_options& options, std::vector<Bytes> mapped)
    : network_(network),
      options_{options, std::move(mapped), slot_of_variable(network, 0)},
      structure_(network),
      pool_(options.allocator),
      slots_(network.tensors.size() + network.variables.size()),
      graphs_(network.graphs.size()),
      destinations_(slots_.size(), kNoOutput),
      is_filled_(slots_.size()) {}

Interpreter::~Interpreter() { invoker_.wait_for_cancels(); }

void Interpreter::reset() {
  for (size_t i = 0; i < network_.variables.size(); ++i) slots_[slot_of_variable(network_, i)].clear();
  for (GraphState& graph : graphs_) graph.called_once = false;
  variables_started_ = false;
  unsettle();
}

// Comes before anything but the settled segment reads or writes a variable.
void Interpreter::unsettle() {
  if (settled_) std::exchange(settled_, nullptr)->unsettle();
}

void Interpreter::start_variables() {
  if (variables_started_) return;
  for (size_t i = 0; i < network_.variables.size(); ++i) {
    const std::optional<TensorType>& zeros = network_.variables[i].zeros;
    if (!zeros) continue;
    Slot& slot = slots_[slot_of_variable(network_, i)];
    slot = {zeros->encoding, zeros->shape, pool_.take(byte_size(zeros->encoding.type, zeros->shape))};
    fill_with_real_zeros(slot);
  }
  variables_started_ = true;
}

// The slot, noted as one to clear when the run ends.
Slot& Interpreter::slot_to_fill(size_t index) {
  if (index < network_.tensors.size() && !is_filled_[index]) {
    filled_slots_.push_back(index);
    is_filled_[index] = true;
  }
  return slots_[index];
}

void Interpreter::prepare(size_t index, std::span<const weft_shape> inputs, weft_shape* outputs) {
  const Signature& signature = network_.signatures[index];
  const Graph& graph = network_.graphs[signature.graph];
  const RunScope scope(*this, nullptr);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (graph.inputs[i] == kNoTensor || structure_.is_constant(graph.inputs[i])) continue;
    set_slot(graph.inputs[i], {signature.inputs[i].type.encoding, inputs[i]});
  }
  const bool has_shapes = std::ranges::none_of(inputs, [](const weft_shape& x) { return x.rank == WEFT_UNKNOWN_RANK; });
  if (has_shapes) run_graph(signature.graph);
  for (size_t i = 0; outputs && i < graph.outputs.size(); ++i) outputs[i] = value_of(graph.outputs[i]).shape;
}

void Interpreter::run(const weft_model_call& call) {
  const Signature& signature = network_.signatures[call.signature];
  const Graph& graph = network_.graphs[signature.graph];
  const RunScope scope(*this, &call);
  deliveries_.resize(call.output_count);
  for (size_t i = 0; i < call.output_count; ++i) {
    const TensorIndex tensor = graph.outputs[i];
    if (structure_.is_constant(tensor)) continue;
    slot_to_fill(tensor).clear();
    destinations_[tensor] = i;
  }
  for (size_t i = 0; i < call.input_count; ++i) {
    const weft_model_input& input = call.inputs[i];
    const Encoding& encoding = signature.inputs[i].type.encoding;
    const auto begin = reinterpret_cast<uintptr_t>(input.data);
    input_ranges_.push_back({begin, begin + byte_size(encoding.type, input.shape)});
    if (graph.inputs[i] == kNoTensor || structure_.is_constant(graph.inputs[i])) continue;
    slot_to_fill(graph.inputs[i]).assign(encoding, input.shape, pool_.borrow(input.data));
  }
  run_graph(signature.graph);
  deliver_outputs();
}

// A constant gets a slot only where the interpreter itself reads it, and then keeps it.
const Slot& Interpreter::value_of(TensorIndex tensor) {
  static const Slot kNothing;
  if (tensor == kNoTensor) return kNothing;
  Slot& slot = slots_[tensor];
  if (slot.is_set() || !structure_.is_constant(tensor)) return slot;

  struct NoSurroundings final : Surroundings {
    Value tensor(TensorIndex /*tensor*/, Builder& /*builder*/) override { throw NeedsValue(); }
    Value variable(size_t /*variable*/, Builder& /*builder*/) override { throw NeedsValue(); }
  } nothing;
  Translation translation(structure_, nothing);
  const Value constant = translation.read(tensor);
  if (constant.encoding().quantization.scales) {
    refuse(structure_.describe_tensor(tensor), " has several scales, and is no filter");
  }
  const Bytes bytes = constant.bytes();
  slot = {constant.encoding(), constant.shape(), pool_.take(bytes.size())};
  std::ranges::copy(bytes, slot.buffer.data());
  return slot;
}

bool Interpreter::run_graph(size_t graph) {
  const GraphStructure& structure = structure_.of(graph);
  std::vector<std::unique_ptr<EntryPoint>>& entries = graphs_[graph].entries;
  entries.resize(structure.needs.size());
  for (size_t op = 0; op < entries.size();) {
    if (structure.needs[op] != GraphStructure::Need::kInOrder) {
      ++op;
      continue;
    }
    if (!entries[op]) entries[op] = std::make_unique<EntryPoint>();
    EntryPoint& entry = *entries[op];
    if (Segment* segment = segment_for(entry, {graph, op})) {
      if (!run_segment(*segment)) return false;
      op = segment->end();
      continue;
    }
    if (!entry.interpreted || !run_operator({graph, op})) return false;
    for (const TensorIndex tensor : structure.dying[op]) {
      if (!structure_.is_constant(tensor)) slots_[tensor].clear();
    }
    ++op;
  }
  return true;
}

// Null if the operator is the interpreter's, or needs data that a prepare lacks.
Segment* Interpreter::segment_for(EntryPoint& entry, Place place) {
  if (entry.interpreted) return nullptr;
  if (Segment* segment = find_segment(entry)) return segment;
  invoker_.check();
  try {
    return keep_segment(entry, Segment::translate(structure_, place, entry.looks, slots_, options_));
  } catch (const NeedsInterpreter&) {
    entry.interpreted = true;
    return nullptr;
  } catch (const NeedsValue&) {
    if (!has_data_) return nullptr;
    if (std::exchange(entry.looks, true)) throw;
    return segment_for(entry, place);
  }
}

Segment* Interpreter::find_segment(EntryPoint& entry) {
  std::vector<std::shared_ptr<Segment>>& segments = entry.segments;
  const auto is_provisional = [](const auto& segment) { return segment->is_provisional(); };
  if (has_data_ && std::ranges::any_of(segments, is_provisional)) {
    unsettle();
    std::erase_if(segments, is_provisional);
  }
  auto found = std::ranges::find_if(segments, [&](const auto& segment) { return segment->is_ready_for(slots_); });
  if (found == segments.end()) {
    found = std::ranges::find_if(segments, [&](const auto& segment) { return segment->try_reshape(slots_); });
  }
  if (found == segments.end()) return nullptr;
  std::rotate(segments.begin(), found, found + 1);
  if (std::exchange(segments[0]->last_run, run_count_) != run_count_) latest_segments_.push_back(segments[0]);
  return segments[0].get();
}

Segment* Interpreter::keep_segment(EntryPoint& entry, std::shared_ptr<Segment> segment) {
  ++translation_count_;
  if (entry.segments.size() == kSegmentsKeptPerEntry) {
    invoker_.wait_for_cancels();
    unsettle();
    // A loop may translate on every turn, and the profile must not keep all of those.
    if (entry.segments.back()->last_run == run_count_) std::erase(latest_segments_, entry.segments.back());
    entry.segments.pop_back();
    ++eviction_count_;
  }
  segment->last_run = run_count_;
  latest_segments_.push_back(segment);
  return entry.segments.insert(entry.segments.begin(), std::move(segment))->get();
}

// Leaves the results in `results_`.
void Interpreter::invoke(Segment& segment) {
  results_.clear();
  for (const Segment::Output& output : segment.outputs()) results_.push_back(buffer_for(output));
  segment.bind(slots_, results_);
  invoker_.invoke(segment.runtime());
}

bool Interpreter::run_segment(Segment& segment) {
  if (&segment != settled_) unsettle();
  if (has_data_) invoke(segment);
  for (const size_t slot : segment.dying()) slots_[slot].clear();
  bool goes_on = true;
  const std::span<const Segment::Output> outputs = segment.outputs();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Segment::Output& output = outputs[i];
    if (has_data_) {
      slot_to_fill(output.slot).assign(output.encoding, output.shape, std::move(results_[i]));
    } else if (output.slot < network_.tensors.size()) {
      set_slot(output.slot, {output.encoding, output.shape});
    } else {
      // A prepare leaves variables alone, so what follows could be planned for the wrong shape.
      goes_on &= same_shape(slots_[output.slot].shape, output.shape);
    }
  }
  if (has_data_) {
    segment.settle(slots_);
    settled_ = &segment;
  }
  return goes_on;
}

}  // namespace weft::model
