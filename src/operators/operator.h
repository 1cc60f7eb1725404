// What the planner and the executor know of an operator: the work that it has, and how to run a region of it. Lowering
// makes operators for concrete shapes, and they do not change afterwards, so threads may share them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/arithmetic.h"
#include "weft.h"

namespace weft {

// An operator's work is a grid, and a region is a rectangle of it whose edges lie on granules.
struct Region {
  Range rows, columns;
};

struct Work {
  size_t rows = 1, columns = 1;
  size_t row_granule = 1, column_granule = 1;
  // Rough costs, good to a factor of two: of the whole grid, and of what a cut through it makes both sides repeat.
  double cycles = 0, row_cut_cycles = 0, column_cut_cycles = 0;
  uint64_t multiply_adds = 0;
  size_t weight_bytes = 0;  // What every run of rows reads again.
  // If not null, those bytes lie here in the order of the columns, and are worth fetching before the operator starts.
  const std::byte* weights = nullptr;
  bool polls_stop = false;  // Otherwise long work is handed over in pieces, so that a stop reaches it.

  Region whole() const { return {{0, rows}, {0, columns}}; }
};

// The outcome of running. Unlike a Status it never allocates.
struct [[nodiscard]] Fault {
  weft_status code = WEFT_OK;
  const char* cause = "";  // A static string.

  explicit operator bool() const { return code != WEFT_OK; }
};

// Lets a long region end early when the invoke is being abandoned.
class StopSignal {
 public:
  virtual bool raised() const noexcept = 0;

 protected:
  ~StopSignal() = default;
};

// The memory that one run works on. An input that was left out is null.
struct Call {
  const void* const* inputs;
  void* const* outputs;
  std::byte* scratch;  // This worker's alone, aligned to a cache line, with arbitrary contents.
  const StopSignal* stop = nullptr;
  std::span<const std::byte> upcoming;  // What this worker will read soon after. It may only be prefetched.

  template <class T = std::byte>
  const T* input(size_t index) const {
    return static_cast<const T*>(inputs[index]);
  }
  template <class T = std::byte>
  T* output(size_t index = 0) const {
    return static_cast<T*>(outputs[index]);
  }
  bool stopped() const { return stop && stop->raised(); }
};

// Computes a requested region of its output from tensors that it is handed, and knows nothing about threads. It is
// built for concrete shapes and never changes. Every partition of its work gives the same bits.
class Operator {
 public:
  virtual ~Operator() = default;

  virtual Work work() const = 0;
  virtual std::string kernel_name() const = 0;
  virtual size_t scratch_bytes() const { return 0; }

  // Whether output 0 may occupy the very bytes of this input.
  virtual bool runs_in_place(size_t /*input*/) const { return false; }

  // The pixels of an input that a non-empty run of rows reads, or nothing if it cannot tell. An operator that answers
  // can join a chain: its rows are the pixels of its only output, and later rows never read earlier pixels.
  virtual std::optional<Range> reads(size_t /*input*/, Range /*rows*/) const { return std::nullopt; }

  // Fails only on data, such as an index out of range. Allocates nothing.
  virtual Fault run(Region region, const Call& call) const noexcept = 0;
};

}  // namespace weft
