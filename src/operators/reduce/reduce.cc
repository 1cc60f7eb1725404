#include "operators/reduce/reduce.h"

#include <algorithm>

#include "base/memory.h"
#include "operators/pacing.h"
#include "operators/reduce/reducer.h"

namespace weft {
namespace {

// Neighbouring axes that are all kept or all reduced, seen as one.
struct AxisRun {
  size_t size = 1, stride = 0;  // The stride is in bytes.
};

// The byte offset of a row-major position among runs, which are listed innermost first.
size_t run_offset(const std::vector<AxisRun>& runs, size_t position) {
  size_t offset = 0;
  for (const AxisRun& run : runs) {
    offset += position % run.size * run.stride;
    position /= run.size;
  }
  return offset;
}

// Kernels work on the innermost kept run and the innermost reduced run. The former gives the work's columns, and the
// other kept runs its rows.
class ReduceOperator final : public Operator {
 public:
  ReduceOperator(weft_op op, const TensorInfo& input, unsigned axes, const TensorInfo& output, Bounds bounds,
                 const Kernels& kernels)
      : result_bytes_(element_size(output.type)) {
    size_t stride = element_size(input.type);
    const std::vector<AxisRun>* previous = nullptr;
    for (size_t axis = input.shape.rank; axis-- > 0; stride *= input.shape[axis]) {
      if (input.shape[axis] == 1) continue;
      const bool reduced = axes >> axis & 1;
      std::vector<AxisRun>& runs = reduced ? outer_reduced_ : outer_kept_;
      if (!previous) along_ = reduced;
      if (previous != &runs) runs.push_back({1, stride});
      runs.back().size *= input.shape[axis];
      (reduced ? count_ : results_) *= input.shape[axis];
      previous = &runs;
    }
    kept_ = take_innermost(outer_kept_);
    reduced_ = take_innermost(outer_reduced_);
    by_pixels_ = !along_ && count_ != 0 && outer_reduced_.empty() && kept_.size == input.shape.channels() &&
                 kept_.size == output.shape.channels() && reduced_.stride == input.pixel_bytes();
    reducer_ = make_reducer(op, input, count_, output, bounds, kernels);
  }

  Work work() const override {
    const double each =
        static_cast<double>(count_) * reducer_.element_cycles + reducer_.result_cycles + (along_ ? 5 : 0);
    return {.rows = results_ / kept_.size,
            .columns = kept_.size,
            .column_granule = along_ ? size_t{1} : 32,
            .cycles = static_cast<double>(results_) * each};
  }

  std::string kernel_name() const override { return reducer_.name; }

  // Only where each output pixel comes from its own run of input pixels.
  std::optional<Range> reads(size_t /*input*/, Range rows) const override {
    if (!by_pixels_) return std::nullopt;
    return Range{rows.begin * count_, rows.end * count_};
  }

  Fault run(Region region, const Call& call) const noexcept override {
    constexpr size_t kMostTotals = 512;
    alignas(kAlignment) std::byte totals[kMostTotals * kTotalBytes];
    Pacer pacer(call);
    for (size_t row = region.rows.begin; row < region.rows.end; ++row) {
      const size_t offset = run_offset(outer_kept_, row);
      for (size_t column = region.columns.begin; column < region.columns.end; column += kMostTotals) {
        const size_t width = std::min(kMostTotals, region.columns.end - column);
        reducer_.start(totals, width);
        if (count_ != 0) accumulate(call.input(0) + offset + column * kept_.stride, width, totals, pacer);
        if (pacer.stopped()) return {};
        reducer_.finish(totals, width, call.output() + (row * kept_.size + column) * result_bytes_);
      }
    }
    return {};
  }

 private:
  static AxisRun take_innermost(std::vector<AxisRun>& runs) {
    if (runs.empty()) return {};
    const AxisRun innermost = runs.front();
    runs.erase(runs.begin());
    return innermost;
  }

  void accumulate(const std::byte* input, size_t width, void* totals, Pacer& pacer) const {
    const size_t band = along_ ? kLongRun : reducer_.most_rows;
    for (size_t outer = 0; outer * reduced_.size < count_; ++outer) {
      const std::byte* run = input + run_offset(outer_reduced_, outer);
      for (size_t first = 0; first < reduced_.size; first += band) {
        const std::byte* x = run + first * reduced_.stride;
        const size_t length = std::min(band, reduced_.size - first);
        const auto position = static_cast<uint32_t>(outer * reduced_.size + first);
        if (along_) {
          reducer_.kernels.along({x, width, length, kept_.stride, totals, position, reducer_.codes});
        } else {
          reducer_.kernels.down({x, length, width, reduced_.stride, totals, position, reducer_.codes});
        }
        if (pacer.stops_after(length * width)) return;
      }
    }
  }

  size_t result_bytes_;
  size_t count_ = 1, results_ = 1;
  bool along_ = false;  // The innermost run of all is reduced.
  bool by_pixels_ = false;
  AxisRun kept_, reduced_;
  std::vector<AxisRun> outer_kept_, outer_reduced_;
  Reducer reducer_;
};

}  // namespace

std::unique_ptr<Operator> make_reduce(weft_op op, const TensorInfo& input, unsigned axes, const TensorInfo& output,
                                      Bounds bounds, const Kernels& kernels) {
  return std::make_unique<ReduceOperator>(op, input, axes, output, bounds, kernels);
}

}  // namespace weft
