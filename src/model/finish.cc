// How a Builder writes the real subgraph from its record, and finds the outputs that may overwrite an input.
#include "model/builder.h"

namespace weft::model {

Builder::Finished Builder::finish(const Values& outputs, Buffers buffers, const Values& replaced) const {
  Finished done{.subgraph = make_subgraph(), .carriers = carriers_, .looked_at = looked_at_, .hosts = hosts_};
  weft_subgraph* subgraph = done.subgraph.get();

  // A node writes an output itself, unless that would keep the core from seeing it as constant or known.
  std::vector<bool> is_output(entries_.size());
  for (const Value x : outputs) {
    const Step* step = producer(x);
    const bool direct = step && !x.is_constant() && !x.is_known() && !is_output[x.id()];
    if (direct) is_output[x.id()] = true;
    done.outputs.push_back(direct ? x.id() : WEFT_NO_ID);
  }
  done.updated = updated_inputs(outputs, done.outputs, replaced);
  std::vector<bool> is_exclusive(entries_.size(), buffers == Buffers::kApart);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (done.updated[i] != WEFT_NO_ID) is_exclusive[done.updated[i]] = is_exclusive[done.outputs[i]] = false;
  }
  for (weft_id id = 0; id < entries_.size(); ++id) {
    weft_tensor tensor = entries_[id].tensor;
    if (is_output[id]) tensor.role = WEFT_OUTPUT;
    tensor.exclusive = is_exclusive[id];
    define_tensor(subgraph, tensor, entries_[id].name);
    const bool has_rank = tensor.role == WEFT_INPUT && tensor.shape.rank != WEFT_UNKNOWN_RANK;
    if (has_rank && !entries_[id].is_place) require(weft_pin_shape(subgraph, id, 0));
  }

  for (const Step& step : steps_) define_step(subgraph, step);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (done.outputs[i] != WEFT_NO_ID) continue;
    const Encoding encoding = outputs[i].encoding();
    const weft_tensor copy{.type = encoding.type,
                           .role = WEFT_OUTPUT,
                           .quantization = encoding.quantization,
                           .exclusive = buffers == Buffers::kApart};
    const weft_node node{.op = WEFT_OP_COPY};
    const weft_id source = outputs[i].id();
    done.outputs[i] = define_tensor(subgraph, copy, {});
    require(weft_define_node(subgraph, &node, 1, &source, 1, &done.outputs[i]));
  }
  define_pins(subgraph);
  return done;
}

// `ids` has WEFT_NO_ID for the outputs that are copied at the end.
std::vector<weft_id> Builder::updated_inputs(const Values& outputs, const std::vector<weft_id>& ids,
                                             const Values& replaced) const {
  struct Read {
    size_t step = kNoStep, operand = 0;
    bool operator==(const Read&) const = default;
  };
  std::vector<Read> last_reads(entries_.size());
  for (size_t s = 0; s < steps_.size(); ++s) {
    const Step& step = steps_[s];
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      if (step.inputs[i] && step.node.op != WEFT_OP_SHAPE) last_reads[step.inputs[i].id()] = {s, i};
    }
  }
  for (const Value x : outputs) last_reads[x.id()] = {};

  std::vector<weft_id> updated(outputs.size(), WEFT_NO_ID);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Step* step = producer(outputs[i]);
    if (ids[i] == WEFT_NO_ID) continue;
    const size_t writer = entries_[ids[i]].step;
    if (step->node.op == WEFT_OP_UPDATE_SLICE) {
      const weft_id old = step->inputs[0].id();
      if (last_reads[old] == Read{writer, 0} && entries_[old].tensor.role == WEFT_INPUT) updated[i] = old;
    } else if (step->node.op == WEFT_OP_SLICE && i < replaced.size() && replaced[i]) {
      // A streaming model's window of past frames. Written in place, its buffer need not be bound anew for each run.
      if (last_reads[replaced[i].id()].step < writer) updated[i] = replaced[i].id();
    }
  }
  return updated;
}

void Builder::define_pins(weft_subgraph* subgraph) const {
  std::vector<uint32_t> pinned_axes(entries_.size());
  std::vector<bool> pinned_contents(entries_.size());
  for (const Pin& pin : pins_) {
    pinned_axes[pin.id] |= pin.axes;
    if (pin.contents) pinned_contents[pin.id] = true;
  }
  for (weft_id id = 0; id < entries_.size(); ++id) {
    const void* unused = nullptr;
    if (pinned_axes[id] != 0) require(weft_pin_shape(subgraph, id, pinned_axes[id]));
    if (pinned_contents[id]) require(weft_pin_values(subgraph, id, &unused, nullptr));
  }
}

}  // namespace weft::model
