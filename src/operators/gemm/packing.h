// Packs a filter that is not constant, in each invoke: (filter, bias or null) -> the bytes of any layout.
#pragma once

#include <memory>

#include "operators/operator.h"
#include "weights/filter.h"

namespace weft {

// Its rows are the layout's pieces.
template <class Layout>
class FilterPacking final : public Operator {
 public:
  FilterPacking(Layout layout, const Filter& filter)
      : layout_(std::move(layout)), filter_(filter), tensor_(*filter.tensor) {}

  Work work() const override {
    const double bytes_per_cycle = is_quantized(tensor_.type) ? 1 : 6;
    return {.rows = layout_.pieces(), .cycles = static_cast<double>(layout_.bytes()) / bytes_per_cycle};
  }
  std::string kernel_name() const override { return "pack_filter"; }
  size_t scratch_bytes() const override { return layout_.scratch_bytes(); }

  Fault run(Region region, const Call& call) const noexcept override {
    Filter filter = filter_;
    filter.tensor = &tensor_;
    filter.data = call.input(0);
    filter.bias_data = call.input(1);
    for (size_t piece = region.rows.begin; piece < region.rows.end; ++piece) {
      layout_.pack(filter, piece, call.output(), call.scratch);
    }
    return {};
  }

 private:
  Layout layout_;
  Filter filter_;
  TensorInfo tensor_;
};

}  // namespace weft
