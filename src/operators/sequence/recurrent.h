// The step-by-step part of RNN, GRU and LSTM layers, on dense floats. Threads share the sequences of a batch.
#pragma once

#include <memory>

#include "base/tensor.h"
#include "operators/operator.h"
#include "ukernels/kernels.h"

namespace weft {

enum RecurrentInput : size_t { kGatesInput, kRecurrentFilterInput, kHiddenInput, kExtraInput, kLengthsInput };
enum RecurrentOutput : size_t { kSequenceOutput, kHiddenOutput, kCellOutput };

constexpr size_t gates_of(weft_op op) { return op == WEFT_OP_LSTM ? 4 : op == WEFT_OP_GRU ? 3 : 1; }

struct RecurrentProblem {
  weft_op op;
  size_t steps, batch, units;
  bool reverse, reset_first;
  weft_bounds bounds;
  TensorInfo hidden, cell;  // The encodings that state is rounded to, where they are quantised.
};

std::unique_ptr<Operator> make_recurrence(const RecurrentProblem& problem, const Kernels& kernels);

}  // namespace weft
