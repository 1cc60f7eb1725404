// The operators that the interpreter runs itself. Values pass into and out of graphs by reference.
#include <cstring>

#include "model/interpreter.h"

namespace weft::model {
namespace {

int64_t only_integer(const Slot& slot, const char* what) {
  const weft_type type = slot.encoding.type;
  if (!slot.is_set() || element_count(slot.shape) != 1 || !(type == WEFT_BOOL || is_index(type))) {
    invalid("the ", what, " must be one bool or integer, but is ", type, slot.shape);
  }
  return type == WEFT_BOOL ? *slot.buffer.data() : index_at(type, slot.buffer.data(), 0);
}

bool holds(const Slot& condition) { return only_integer(condition, "condition") != 0; }

// What a loop without turns collects.
Slot nothing_collected(const Tensor& part, const Tensor& whole, Buffer buffer) {
  Slot empty{.shape = {1, {0}}, .buffer = std::move(buffer)};
  if (whole.declared) empty.encoding = whole.declared->encoding;
  if (!part.declared) return empty;
  empty.encoding = part.declared->encoding;
  const weft_shape& shape = part.declared->shape;
  for (size_t axis = 0; shape.rank < WEFT_MAX_RANK && axis < shape.rank; ++axis) {
    empty.shape.dims[empty.shape.rank++] = (part.declared->open_axes >> axis & 1) ? 0 : shape.dims[axis];
  }
  return empty;
}

}  // namespace

bool Interpreter::run_operator(Place place) {
  const Operator& op = network_.graphs[place.graph].operators[place.op];
  if (op.control == Control::kOnce) {
    if (graphs_[op.graphs[0]].called_once) return true;
    // It has no inputs, so a prepare can run it too.
    const bool had_data = has_data_;
    has_data_ |= structure_.of(op.graphs[0]).captures.empty();
    if (has_data_) graphs_[op.graphs[0]].called_once = run_graph(op.graphs[0]);
    return std::exchange(has_data_, had_data);
  }
  if (op.control == Control::kCall || op.control == Control::kComposite) return call(op.graphs[0], op);
  if (!has_data_) return false;
  if (op.control == Control::kBranch) return call(op.graphs[holds(value_of(op.inputs[0])) ? 0 : 1], op);
  ++loop_depth_;
  if (op.control == Control::kWhile) {
    run_while(place);
  } else {
    run_loop(place);
  }
  carried_[--loop_depth_].clear();
  return true;
}

bool Interpreter::call(size_t index, const Operator& caller) {
  const Graph& graph = network_.graphs[index];
  const GraphStructure& structure = structure_.of(index);
  const auto is_own = [&](TensorIndex tensor) {
    return structure.is_read_from(tensor, 0) && !structure_.is_constant(tensor);
  };
  // The graph may write an output of the model where the caller wants it.
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    if (!is_own(graph.outputs[i]) || caller.outputs[i] == kNoTensor) continue;
    set_slot(graph.outputs[i], {});
    destinations_[graph.outputs[i]] = destinations_[caller.outputs[i]];
  }
  const std::span<const TensorIndex> arguments = arguments_of(caller);
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (is_own(graph.inputs[i])) set_slot(graph.inputs[i], value_of(arguments[i]));
  }
  if (!run_graph(index)) return false;
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    if (caller.outputs[i] != kNoTensor) set_slot(caller.outputs[i], value_of(graph.outputs[i]));
  }
  for (const TensorIndex tensor : graph.outputs) {
    if (!is_own(tensor)) continue;
    slots_[tensor].clear();
    destinations_[tensor] = kNoOutput;
  }
  return true;
}

// The loop's inputs, followed by empty slots up to `room`.
std::span<Slot> Interpreter::take_arguments(Place place, size_t room) {
  const Operator& op = network_.graphs[place.graph].operators[place.op];
  std::vector<Slot>& carried = carried_[loop_depth_ - 1];
  carried.resize(room);
  for (size_t i = 0; i < op.inputs.size(); ++i) carried[i] = value_of(op.inputs[i]);
  return carried;
}

// Unless the arguments are kept, the graph holds the only references, and may update them in place.
void Interpreter::call_with(size_t index, std::span<Slot> arguments, bool keep) {
  const std::vector<TensorIndex>& inputs = network_.graphs[index].inputs;
  const GraphStructure& structure = structure_.of(index);
  invoker_.check();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (structure.is_read_from(inputs[i], 0)) set_slot(inputs[i], arguments[i]);
    if (!keep) arguments[i].clear();
  }
  run_graph(index);
}

void Interpreter::take_results(size_t index, std::span<Slot> results) {
  const Graph& graph = network_.graphs[index];
  const GraphStructure& structure = structure_.of(index);
  for (size_t i = 0; i < results.size(); ++i) results[i] = value_of(graph.outputs[i]);
  for (const TensorIndex tensor : graph.outputs) {
    if (structure.is_read_from(tensor, 0) && !structure_.is_constant(tensor)) slots_[tensor].clear();
  }
}

void Interpreter::run_while(Place place) {
  const Operator& op = network_.graphs[place.graph].operators[place.op];
  const std::span<Slot> carried = take_arguments(place, op.inputs.size());
  for (;;) {
    Slot condition;
    call_with(op.graphs[0], carried, true);
    take_results(op.graphs[0], {&condition, 1});
    if (!holds(condition)) break;
    call_with(op.graphs[1], carried, false);
    take_results(op.graphs[1], carried);
  }
  for (size_t i = 0; i < carried.size(); ++i) {
    if (op.outputs[i] != kNoTensor) set_slot(op.outputs[i], std::move(carried[i]));
  }
}

Slot Interpreter::scalar_slot(weft_type type, int64_t value) {
  Slot slot{type, {}, pool_.take(sizeof value)};
  std::memcpy(slot.buffer.data(), &value, sizeof value);  // Little-endian, so a bool finds its byte first.
  return slot;
}

void Interpreter::append_part(Slot& collected, const Slot& part) {
  if (!part.is_set()) damaged("a loop collects a tensor that has no value");
  if (part.shape.rank == WEFT_MAX_RANK) refuse("a loop would collect a tensor of a rank above ", WEFT_MAX_RANK);
  weft_shape shape{part.shape.rank + 1, {collected.is_set() ? collected.shape.dims[0] : 0}};
  std::copy_n(part.shape.dims, part.shape.rank, shape.dims + 1);
  if (collected.is_set() && (!same_shape(shape, collected.shape) || part.encoding != collected.encoding)) {
    invalid("a loop has collected ", collected.encoding.type, collected.shape, ", and its next part is ",
            part.encoding.type, part.shape);
  }
  const size_t filled = byte_size(part.encoding.type, shape);
  ++shape.dims[0];
  const size_t needed = byte_size(part.encoding.type, shape);
  if (!collected.buffer || needed > collected.buffer.capacity()) {
    const Buffer outgrown = std::exchange(collected.buffer, pool_.take(needed + filled));
    std::copy_n(outgrown.data(), filled, collected.buffer.data());
  }
  std::copy_n(part.buffer.data(), needed - filled, collected.buffer.data() + filled);
  collected.encoding = part.encoding;
  collected.shape = shape;
}

void Interpreter::run_loop(Place place) {
  const Operator& op = network_.graphs[place.graph].operators[place.op];
  const size_t carried_count = op.inputs.size() - 2, part_count = op.outputs.size() - carried_count;
  // The turn, the condition, the carried values, one turn's parts, and what has been collected of each.
  const std::span<Slot> all = take_arguments(place, 2 + carried_count + 2 * part_count);
  const std::span<Slot> parts = all.subspan(2 + carried_count, part_count), collected = all.last(part_count);
  Slot &turn_slot = all[0], &condition = all[1];

  const int64_t limit = turn_slot.is_set() ? only_integer(turn_slot, "number of turns") : INT64_MAX;
  for (int64_t turn = 0; turn < limit && (!condition.is_set() || holds(condition)); ++turn) {
    turn_slot = scalar_slot(WEFT_I64, turn);
    if (!condition.is_set()) condition = scalar_slot(WEFT_BOOL, 1);
    call_with(op.graphs[0], all, false);
    take_results(op.graphs[0], all.subspan(1, 1 + carried_count + part_count));
    for (size_t i = 0; i < part_count; ++i) {
      if (op.outputs[carried_count + i] != kNoTensor) append_part(collected[i], parts[i]);
      parts[i].clear();
    }
  }

  for (size_t i = 0; i < op.outputs.size(); ++i) {
    const TensorIndex output = op.outputs[i], last = network_.graphs[op.graphs[0]].outputs[1 + i];
    if (output == kNoTensor) continue;
    Slot& result = i < carried_count ? all[2 + i] : collected[i - carried_count];
    if (i >= carried_count && !result.is_set() && last != kNoTensor) {
      result = nothing_collected(network_.tensors[last], network_.tensors[output], pool_.take(0));
    }
    set_slot(output, std::move(result));
  }
}

}  // namespace weft::model
