// A stretch of a graph's operators as one runtime, with the slots that it reads and writes. It serves every set of
// input shapes that its pins allow.
#pragma once

#include "model/buffers.h"
#include "model/translation.h"

namespace weft::model {

// The present value of every tensor, and then of every variable. No graph calls itself, so one slot each is enough.
using Slots = std::vector<Slot>;

inline size_t slot_of_variable(const Network& network, size_t variable) { return network.tensors.size() + variable; }

class Segment {
 public:
  static constexpr size_t kNoSlot = SIZE_MAX;

  struct Options {
    weft_runtime_options runtime;
    std::vector<Bytes> mapped;  // See Builder::set_mapped().
    size_t first_variable;      // Among the slots.
  };

  struct Output {
    size_t slot;
    weft_id id;
    Encoding encoding;
    weft_shape shape{};
    size_t bytes = 0;
    size_t updated_slot = kNoSlot;  // An input that it may overwrite, and that nothing reads after this segment.
  };

  // Translates as many operators from `begin` on as need no data. With `may_look` it takes just the first, which may
  // see the data in the slots. Throws NeedsValue if it cannot take even that one.
  static std::shared_ptr<Segment> translate(Structure& structure, Place begin, bool may_look, const Slots& slots,
                                            const Options& options);
  // Gives the slot's value another encoding.
  static std::shared_ptr<Segment> convert(Structure& structure, TensorIndex tensor, const Encoding& encoding,
                                          const Slots& slots, const Options& options);

  // A streaming model's runs are so short that going through its variables would take a fifth of one. So once a run
  // has left them just where and as it found them, the segment is settled, and passes over them until it is unsettled.
  void settle(const Slots& slots);
  void unsettle() { settled_ = false; }

  // Whether it is planned for just what the slots hold.
  bool is_ready_for(const Slots& slots) const;
  // Plans for it, unless it was built for something else.
  bool try_reshape(const Slots& slots);

  // Points the runtime at the slots' buffers, and at one buffer for each output.
  void bind(const Slots& slots, std::span<const Buffer> results);

  size_t end() const { return end_; }  // The first operator after it.
  // It ends early only because it was made without data, so a run should translate again.
  bool is_provisional() const { return provisional_; }
  // Those of variables come last, and are left out while it is settled.
  std::span<const Output> outputs() const { return {outputs_.data(), settled_ ? tensor_outputs_ : outputs_.size()}; }
  const std::vector<size_t>& dying() const { return dying_; }  // The slots of inputs that nothing reads afterwards.
  weft_runtime* runtime() const { return runtime_.get(); }

  uint64_t last_run = 0;  // The interpreter's count of runs when it last used this.

 private:
  class SlotReader;

  struct Input {
    size_t slot;
    weft_id id;
    Encoding encoding;
    weft_shape shape;
    bool looked_at = false;
    std::vector<uint8_t> seen;  // What the rules saw, if they looked.
  };
  struct Carried {
    weft_id id;
    size_t slot, element;
    int64_t value;
  };

  void create(Builder& builder, const Values& results, const Values& replaced, const Slots& slots,
              const Options& options);
  bool was_built_for(const Slots& slots) const;
  bool request_shapes(const Slots* slots);
  void read_output_shapes();
  std::span<const Input> unsettled_inputs() const {
    return {inputs_.data(), settled_ ? tensor_inputs_ : inputs_.size()};
  }

  std::vector<std::shared_ptr<HostFunction>> hosts_;
  RuntimeHandle runtime_;
  std::vector<Input> inputs_;  // Those of variables come last.
  std::vector<Carried> carried_;
  std::vector<Output> outputs_;
  std::vector<size_t> dying_;
  std::vector<weft_binding> bindings_;  // Of the inputs, then of the outputs.
  std::vector<weft_binding> moved_;     // Those that a run changes. It is a member so that its memory is kept.
  size_t end_ = 0, tensor_inputs_ = 0, tensor_outputs_ = 0;
  bool planned_ = true;  // Unless a reshape failed, and there was no memory to go back.
  bool bound_ = false, settled_ = false, provisional_ = false;
};

}  // namespace weft::model
