#include "operators/movement/gather.h"

#include <algorithm>

#include "operators/movement/indices.h"
#include "ukernels/movement.h"

namespace weft {
namespace {

// Its rows are the output's slices, and its columns their bytes.
class GatherOperator final : public Operator {
 public:
  GatherOperator(GatherLayout layout, const Kernels& kernels)
      : layout_(std::move(layout)), kernels_(kernels.movement) {}

  Work work() const override {
    const size_t slices = layout_.batches * layout_.outer * layout_.count;
    return {.rows = slices,
            .columns = layout_.slice_bytes,
            .column_granule = 1024,
            .cycles = static_cast<double>(slices) * (5 + static_cast<double>(layout_.slice_bytes) / 12)};
  }

  std::string kernel_name() const override { return "gather"; }

  Fault run(Region region, const Call& call) const noexcept override {
    constexpr size_t kMostOffsets = 256;
    size_t offsets[kMostOffsets];
    const size_t slice_bytes = layout_.slice_bytes;
    for (Range rows = region.rows; !rows.empty();) {
      const size_t table = rows.begin / layout_.count, first = rows.begin % layout_.count;
      const size_t count = std::min({rows.size(), layout_.count - first, kMostOffsets});
      size_t next_index = (table / layout_.outer * layout_.count + first) * layout_.indexed.size();
      for (size_t i = 0; i < count; ++i) {
        size_t slice = table;
        for (const size_t size : layout_.indexed) {
          const uint64_t index = index_at(call.input(1), layout_.index_type, next_index++);
          if (index >= size) return {WEFT_INVALID_DATA, "an index is out of range"};
          slice = slice * size + index;
        }
        offsets[i] = slice * slice_bytes + region.columns.begin;
      }
      kernels_.gather({.from = call.input(0),
                       .to = call.output() + rows.begin * slice_bytes + region.columns.begin,
                       .bytes = region.columns.size(),
                       .inner = {.count = count, .to = static_cast<ptrdiff_t>(slice_bytes)}},
                      offsets);
      rows.begin += count;
    }
    return {};
  }

 private:
  GatherLayout layout_;
  const MovementKernels& kernels_;
};

}  // namespace

std::unique_ptr<Operator> make_gather(GatherLayout layout, const Kernels& kernels) {
  return std::make_unique<GatherOperator>(std::move(layout), kernels);
}

}  // namespace weft
