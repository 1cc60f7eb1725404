#include "operators/sequence/recurrent.h"

#include <algorithm>
#include <cmath>

#include "operators/elementwise/conversion.h"
#include "operators/pacing.h"
#include "operators/scratch.h"
#include "ukernels/binary.h"
#include "ukernels/transformer.h"
#include "ukernels/unary.h"

namespace weft {
namespace {

// So many sequences take each step together, and share one reading of the filter.
constexpr size_t kMostSequences = 16;

// Takes floats to the nearest values of a quantised encoding, as floats. It has no kernel for any other.
ElementwiseFunction rounding_to(const TensorInfo& encoding, const Kernels& kernels) {
  if (!is_quantized(encoding.type)) return {};
  // The codes lie in a buffer of floats, one row after another.
  return staged_function({{narrowing_stage(encoding, {}, kernels).function}},
                         widening_stage(encoding, kernels).function, {});
}

// A matrix in scratch, with a row for each sequence.
struct StepRows {
  float* data;
  size_t stride;  // In elements.

  float* row(size_t r) const { return data + r * stride; }
  StepRows from(size_t column) const { return {data + column, stride}; }
  ElementwiseInput input() const { return {data, stride * sizeof(float)}; }
};

// Its rows are the sequences.
class Recurrence final : public Operator {
 public:
  Recurrence(const RecurrentProblem& problem, const Kernels& kernels)
      : problem_(problem),
        units_(problem.units),
        width_(gates_of(problem.op) * problem.units),
        kernels_(kernels),
        round_hidden_(rounding_to(problem.hidden, kernels)),
        round_cell_(rounding_to(problem.cell, kernels)) {
    const size_t sequences = std::min(problem.batch, kMostSequences);
    scratch_.add(gates_, sequences * width_);
    scratch_.add(spare_, sequences * units_);
  }

  Work work() const override {
    const uint64_t gates = uint64_t{problem_.steps} * problem_.batch * width_;
    return {.rows = problem_.batch,
            .cycles = static_cast<double>(gates) * (3 + static_cast<double>(units_) / 8),
            .multiply_adds = gates * units_,
            .polls_stop = true};
  }
  std::string kernel_name() const override { return weft_op_name(problem_.op); }
  size_t scratch_bytes() const override { return scratch_.bytes(); }

  Fault run(Region region, const Call& call) const noexcept override {
    for (size_t sequence = region.rows.begin; sequence < region.rows.end; ++sequence) {
      if (length_of(sequence, call) > problem_.steps) {
        return {WEFT_INVALID_DATA, "a length is negative or above the number of steps"};
      }
    }
    Pacer pacer(call);
    for (size_t first = region.rows.begin; first < region.rows.end; first += kMostSequences) {
      run_sequences({first, std::min(region.rows.end, first + kMostSequences)}, call, pacer);
    }
    return {};
  }

 private:
  // What one step works on. The state lives in the outputs that it ends in.
  struct Step {
    size_t rows;
    StepRows gates, spare, hidden, cell;
    const float *filter, *extra;
    Pacer& pacer;
  };

  size_t length_of(size_t sequence, const Call& call) const {
    const auto* lengths = call.input<int32_t>(kLengthsInput);
    return lengths ? static_cast<size_t>(lengths[sequence]) : problem_.steps;
  }

  void run_sequences(Range sequences, const Call& call, Pacer& pacer) const {
    const size_t first = sequences.begin * units_, count = sequences.size() * units_;
    std::copy_n(call.input<float>(kHiddenInput) + first, count, call.output<float>(kHiddenOutput) + first);
    if (problem_.op == WEFT_OP_LSTM) {
      std::copy_n(call.input<float>(kExtraInput) + first, count, call.output<float>(kCellOutput) + first);
    }
    for (size_t i = 0; i < problem_.steps && !pacer.stops_after(count); ++i) {
      const size_t time = problem_.reverse ? problem_.steps - 1 - i : i;
      // Neighbours that have not ended go together.
      for (size_t begin = sequences.begin, end; begin < sequences.end; begin = end + 1) {
        for (end = begin; end < sequences.end && time < length_of(end, call);) ++end;
        if (end > begin) take_step(time, {begin, end}, call, pacer);
        if (end < sequences.end) {
          std::fill_n(call.output<float>(kSequenceOutput) + (time * problem_.batch + end) * units_, units_, 0.0F);
        }
      }
    }
  }

  void take_step(size_t time, Range sequences, const Call& call, Pacer& pacer) const {
    const size_t row = time * problem_.batch + sequences.begin, first = sequences.begin * units_;
    const Step step{.rows = sequences.size(),
                    .gates = {gates_.in(call.scratch), width_},
                    .spare = {spare_.in(call.scratch), units_},
                    .hidden = {call.output<float>(kHiddenOutput) + first, units_},
                    .cell = {problem_.op == WEFT_OP_LSTM ? call.output<float>(kCellOutput) + first : nullptr, units_},
                    .filter = call.input<float>(kRecurrentFilterInput),
                    .extra = call.input<float>(kExtraInput),
                    .pacer = pacer};
    std::copy_n(call.input<float>(kGatesInput) + row * width_, step.rows * width_, step.gates.data);
    switch (problem_.op) {
      case WEFT_OP_LSTM: lstm_step(step); break;
      case WEFT_OP_GRU: gru_step(step); break;
      default: rnn_step(step);
    }
    round_state(step, round_hidden_, step.hidden);
    std::copy_n(step.hidden.data, step.rows * units_, call.output<float>(kSequenceOutput) + row * units_);
  }

  void rnn_step(const Step& step) const {
    add_products(step, step.hidden, {0, 1}, step.gates);
    const ElementwiseKernel activation = problem_.bounds.enabled ? kernels_.unary.clamp : kernels_.unary.tanh;
    apply(step, activation, step.gates, {}, step.hidden, 1, Bounds::of(problem_.bounds));
  }

  void gru_step(const Step& step) const {
    const BinaryKernels& binary = kernels_.binary;
    const StepRows update = step.gates, reset = update.from(units_), candidate = reset.from(units_);
    add_products(step, step.hidden, {0, 2}, step.gates);
    apply(step, kernels_.unary.sigmoid, update, {}, update, 2);
    if (problem_.reset_first) {
      apply(step, binary.multiply, reset, step.hidden, step.spare);
      add_products(step, step.spare, {2, 3}, candidate);
    } else {
      for (size_t r = 0; r < step.rows; ++r) {
        if (step.extra) {
          std::copy_n(step.extra, units_, step.spare.row(r));
        } else {
          std::fill_n(step.spare.row(r), units_, 0.0F);
        }
      }
      add_products(step, step.hidden, {2, 3}, step.spare);
      apply(step, binary.multiply, reset, step.spare, step.spare);
      apply(step, binary.add, candidate, step.spare, candidate);
    }
    apply(step, kernels_.unary.tanh, candidate, {}, candidate);
    // hidden = candidate + update * (hidden - candidate)
    apply(step, binary.subtract, step.hidden, candidate, step.hidden);
    apply(step, binary.multiply, step.hidden, update, step.hidden);
    apply(step, binary.add, step.hidden, candidate, step.hidden);
  }

  void lstm_step(const Step& step) const {
    const BinaryKernels& binary = kernels_.binary;
    const UnaryKernels& unary = kernels_.unary;
    const StepRows input = step.gates, forget = input.from(units_), candidate = forget.from(units_);
    const StepRows output = candidate.from(units_);
    add_products(step, step.hidden, {0, 4}, step.gates);
    apply(step, unary.sigmoid, input, {}, input, 2);
    apply(step, unary.tanh, candidate, {}, candidate);
    apply(step, unary.sigmoid, output, {}, output);
    apply(step, binary.multiply, forget, step.cell, step.cell);
    apply(step, binary.multiply, input, candidate, candidate);
    apply(step, binary.add, step.cell, candidate, step.cell, 1, Bounds::of(problem_.bounds));
    round_state(step, round_cell_, step.cell);
    apply(step, unary.tanh, step.cell, {}, step.spare);
    apply(step, binary.multiply, output, step.spare, step.hidden);
  }

  // Adds the products of a dense state with the filter's part for some gates.
  void add_products(const Step& step, StepRows state, Range gates, StepRows sums) const {
    const size_t columns = gates.size() * units_, most = round_up(divide_up(16 * kLongRun, units_), 16);
    for (size_t first = 0; first < columns && !step.pacer.stopped(); first += most) {
      const size_t count = std::min(most, columns - first);
      const float* filter = step.filter + (gates.begin * units_ + first) * units_;
      kernels_.transformer.add_products(
          {step.rows, count, units_, state.data, units_, filter, units_, sums.data + first, sums.stride});
      step.pacer.stops_after(step.rows * count * units_ / 16);
    }
  }

  // On so many neighbouring gates.
  void apply(const Step& step, ElementwiseKernel kernel, StepRows a, StepRows b, StepRows y, size_t gates = 1,
             Bounds bounds = {}) const {
    kernel({step.rows, gates * units_, {a.input(), b.input()}, y.data, y.stride * sizeof(float)},
           {bounds.min, bounds.max});
  }

  void round_state(const Step& step, const ElementwiseFunction& rounding, StepRows state) const {
    if (rounding.kernel) rounding({1, step.rows * units_, {{state.data}}, state.data});
  }

  RecurrentProblem problem_;
  size_t units_, width_;
  const Kernels& kernels_;
  ElementwiseFunction round_hidden_, round_cell_;
  ScratchLayout scratch_;
  ScratchPart<float> gates_, spare_;
};

}  // namespace

std::unique_ptr<Operator> make_recurrence(const RecurrentProblem& problem, const Kernels& kernels) {
  return std::make_unique<Recurrence>(problem, kernels);
}

}  // namespace weft
