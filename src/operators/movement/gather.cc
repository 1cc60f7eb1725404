#include "operators/movement/gather.h"

#include <algorithm>
#include <span>

#include "operators/movement/indices.h"
#include "ukernels/movement.h"
#include "weights/codes.h"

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
          const uint64_t index =
              index_within(call.input(1), layout_.index_type, next_index++, size, layout_.negative_indices);
          if (index >= size) return {WEFT_INVALID_DATA, "an index is out of range"};
          slice = slice * size + index;
        }
        offsets[i] = slice * slice_bytes + region.columns.begin;
      }
      std::byte* to = call.output() + rows.begin * slice_bytes + region.columns.begin;
      copy_slices(call.input(0), {offsets, count}, region.columns.size(), to);
      rows.begin += count;
    }
    return {};
  }

 private:
  void copy_slices(const std::byte* table, std::span<const size_t> offsets, size_t bytes, std::byte* to) const {
    if (!layout_.decoded_table) {
      const auto stride = static_cast<ptrdiff_t>(layout_.slice_bytes);
      kernels_.gather({.from = table, .to = to, .bytes = bytes, .inner = {.count = offsets.size(), .to = stride}},
                      offsets.data());
      return;
    }
    for (const size_t offset : offsets) {
      read_reals(*layout_.decoded_table, table, offset / sizeof(float), bytes / sizeof(float),
                 reinterpret_cast<float*>(to));
      to += layout_.slice_bytes;
    }
  }

  GatherLayout layout_;
  const MovementKernels& kernels_;
};

}  // namespace

std::unique_ptr<Operator> make_gather(GatherLayout layout, const Kernels& kernels) {
  return std::make_unique<GatherOperator>(std::move(layout), kernels);
}

}  // namespace weft
