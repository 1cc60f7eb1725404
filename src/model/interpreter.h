// Runs a Network. It cuts each graph into segments as it first goes through it, keeps them for later runs, and itself
// runs what no segment can hold: loops, and branches on data. Most models are one segment.
#pragma once

#include "model/invoker.h"
#include "model/segment.h"
#include "weft_model.h"

namespace weft::model {

class Interpreter {
 public:
  // Everything that the options point to outlives it. `mapped` are the read-only files that constants may lie in.
  Interpreter(const Network& network, const weft_runtime_options& options, std::vector<Bytes> mapped);
  ~Interpreter();

  // As in weft_model.h, with the arguments already checked against the signature.
  void prepare(size_t signature, std::span<const weft_shape> inputs, weft_shape* outputs);
  void run(const weft_model_call& call);
  void reset();
  void cancel() noexcept { invoker_.cancel(); }

  Structure& structure() { return structure_; }
  const Slot& variable(size_t index) const { return slots_[slot_of_variable(network_, index)]; }
  const std::vector<std::shared_ptr<Segment>>& latest_segments() const { return latest_segments_; }
  size_t translation_count() const { return translation_count_; }
  size_t eviction_count() const { return eviction_count_; }

 private:
  static constexpr size_t kNoOutput = SIZE_MAX;

  // What is known about running a graph from one operator on.
  struct EntryPoint {
    std::vector<std::shared_ptr<Segment>> segments;  // The latest first.
    bool looks = false;                              // The operator's rule has needed data.
    bool interpreted = false;                        // The operator has needed the interpreter.
  };
  struct GraphState {
    std::vector<std::unique_ptr<EntryPoint>> entries;  // By operator, where a segment has begun.
    bool called_once = false;
  };
  struct Range {
    uintptr_t begin, end;
  };
  // A call's output while it is under way.
  struct Delivery {
    bool asked = false;  // `data` has been settled.
    void* data = nullptr;
    Slot result;
  };
  class RunScope;

  // In interpreter.cc. Those that return bool give false where a prepare can go no further.
  void start_variables();
  void unsettle();
  bool run_graph(size_t graph);
  Segment* segment_for(EntryPoint& entry, Place place);
  Segment* find_segment(EntryPoint& entry);
  Segment* keep_segment(EntryPoint& entry, std::shared_ptr<Segment> segment);
  bool run_segment(Segment& segment);
  void invoke(Segment& segment);
  Buffer buffer_for(const Segment::Output& output);
  const Slot& value_of(TensorIndex tensor);
  Slot& slot_to_fill(size_t index);
  void set_slot(size_t index, Slot value) { slot_to_fill(index) = std::move(value); }

  // In control.cc.
  bool run_operator(Place place);
  bool call(size_t graph, const Operator& caller);
  void run_while(Place place);
  void run_loop(Place place);
  std::span<Slot> take_arguments(Place place, size_t room);
  void call_with(size_t graph, std::span<Slot> arguments, bool keep);
  void take_results(size_t graph, std::span<Slot> results);
  void append_part(Slot& collected, const Slot& part);
  Slot scalar_slot(weft_type type, int64_t value);

  // In outputs.cc.
  void* callers_buffer(size_t output, const weft_shape& shape, size_t bytes);
  size_t count_overlaps(const void* data, size_t bytes) const;
  Slot result_for(size_t output);
  void deliver_outputs();

  const Network& network_;
  const Segment::Options options_;
  Structure structure_;
  Invoker invoker_;
  BufferPool pool_;
  Slots slots_;
  std::vector<GraphState> graphs_;
  std::map<std::pair<size_t, size_t>, EntryPoint> conversions_;  // By signature and output.
  std::vector<Slot> held_results_;                               // What the caller may still be reading.
  std::vector<std::shared_ptr<Segment>> latest_segments_;
  Segment* settled_ = nullptr;  // The only one that may be: the last to run.
  uint64_t run_count_ = 0;
  size_t translation_count_ = 0, eviction_count_ = 0;
  bool variables_started_ = false;

  // Of the run at hand. They are members so that their memory is kept.
  const weft_model_call* call_ = nullptr;  // Null in a prepare.
  bool has_data_ = false;
  std::vector<size_t> destinations_;  // For each slot, the call's output that it will become, or kNoOutput.
  std::vector<size_t> filled_slots_;  // To be cleared at the end.
  std::vector<bool> is_filled_;
  std::vector<Range> input_ranges_;
  std::vector<Delivery> deliveries_;
  std::vector<Buffer> results_;                            // Of the segment at hand.
  std::array<std::vector<Slot>, kMaxGraphDepth> carried_;  // For the loop at each depth.
  size_t loop_depth_ = 0;
};

}  // namespace weft::model
