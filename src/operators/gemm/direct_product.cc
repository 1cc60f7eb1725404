#include "operators/gemm/direct_product.h"

#include <algorithm>
#include <span>

#include "operators/gemm/matrix_product.h"
#include "ukernels/transformer.h"

namespace weft {
namespace {

// The grid is the products by their columns.
class DirectMatrixProduct final : public Operator {
 public:
  DirectMatrixProduct(const Kernels& kernels, const Machine& machine, const TensorInfo& left, const Shape& right_batch,
                      bool by_column, Epilogue epilogue)
      : add_(by_column ? kernels.transformer.add_products : kernels.transformer.add_combinations),
        by_column_(by_column),
        bytes_per_cycle_(machine.streamed_bytes_per_cycle),
        epilogue_(std::move(epilogue)),
        batch_(batch_of(epilogue_.result().shape)),
        left_batch_(batch_of(left.shape)),
        right_batch_(right_batch),
        whole_{.rows = left.shape.from_end(1),
               .columns = epilogue_.result().shape.channels(),
               .depth = left.shape.channels(),
               .input_stride = left.pixel_bytes() / sizeof(float),
               .matrix_stride = by_column ? left.shape.channels() : epilogue_.result().shape.channels(),
               .sums_stride = epilogue_.result().pixel_bytes() / sizeof(float)} {}

  Work work() const override {
    const uint64_t elements = uint64_t{batch_.elements()} * whole_.columns * whole_.depth;
    return {.rows = batch_.elements(),
            .columns = whole_.columns,
            .column_granule = kAlignment,
            .cycles = static_cast<double>(elements * sizeof(float)) / bytes_per_cycle_ + epilogue_.cycles(),
            .multiply_adds = elements * whole_.rows};
  }

  std::string kernel_name() const override { return "gemm_f32_direct"; }

  Fault run(Region region, const Call& call) const noexcept override {
    DirectProduct product = whole_;
    product.columns = region.columns.size();
    const size_t rows = whole_.rows;
    const size_t column_offset = region.columns.begin * (by_column_ ? whole_.depth : 1);
    for (size_t index = region.rows.begin; index < region.rows.end; ++index) {
      const size_t left = position_before_broadcast(index, batch_, left_batch_);
      const size_t right = position_before_broadcast(index, batch_, right_batch_);
      product.inputs = call.input<float>(kDataInput) + left * rows * whole_.input_stride;
      product.matrix = call.input<float>(kPackedInput) + right * whole_.columns * whole_.depth + column_offset;
      product.sums = call.output<float>() + index * rows * whole_.sums_stride + region.columns.begin;
      for (size_t r = 0; r < rows; ++r) std::fill_n(product.sums + r * whole_.sums_stride, product.columns, 0.0F);
      add_(product);
      if (epilogue_.clamps()) clamp_sums(product);
    }
    epilogue_.apply(call, {region.rows.begin * rows, region.rows.end * rows}, region.columns);
    return {};
  }

 private:
  void clamp_sums(const DirectProduct& product) const {
    const Bounds bounds = epilogue_.bounds();
    for (size_t r = 0; r < product.rows; ++r) {
      for (float& sum : std::span(product.sums + r * product.sums_stride, product.columns)) {
        sum = std::clamp(sum, bounds.min, bounds.max);
      }
    }
  }

  void (*add_)(const DirectProduct&);
  bool by_column_;
  double bytes_per_cycle_;
  Epilogue epilogue_;
  Shape batch_, left_batch_, right_batch_;
  DirectProduct whole_;
};

}  // namespace

std::unique_ptr<Operator> make_direct_product(const Kernels& kernels, const Machine& machine, const TensorInfo& left,
                                              const Shape& right_batch, bool by_column, Epilogue epilogue) {
  return std::make_unique<DirectMatrixProduct>(kernels, machine, left, right_batch, by_column, std::move(epilogue));
}

}  // namespace weft
