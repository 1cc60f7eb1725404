#include "operators/gemm/matrix_product.h"

#include <algorithm>

#include "operators/gemm/driver.h"

namespace weft {
namespace {

// The grid is the rows of all products by the panels of one.
class MatrixProduct final : public Operator {
 public:
  MatrixProduct(const Kernels& kernels, const Machine& machine, std::shared_ptr<const PackedPanels> weights,
                const Shape& weight_batch, const TensorInfo& input, const Epilogue& epilogue, InputScales scales)
      : weights_(std::move(weights)),
        // Against a single matrix, all of the input's matrices are one tall one.
        batch_(weights_->layout.groups == 1 ? Shape{} : batch_of(epilogue.result().shape)),
        input_batch_(weights_->layout.groups == 1 ? Shape{} : batch_of(input.shape)),
        weight_batch_(weight_batch),
        rows_(epilogue.result().shape.pixels() / batch_.elements()),
        matrix_bytes_(rows_ * input.pixel_bytes()),
        driver_(kernels, machine, weights_->layout, {.x = {rows_, rows_}}, input, epilogue,
                {.pixels_per_range = scales == InputScales::kOneRange ? rows_ : 0,
                 .fine_input = scales == InputScales::kByRowsFinely}) {}

  Work work() const override {
    Work work = driver_.work(batch_.elements());
    work.rows *= batch_.elements();
    work.row_cut_cycles /= static_cast<double>(batch_.elements());
    work.weights = weights_->data.data();
    return work;
  }

  std::string kernel_name() const override { return driver_.kernel_name(); }
  size_t scratch_bytes() const override { return driver_.scratch_bytes(); }

  std::optional<Range> reads(size_t input, Range rows) const override {
    if (input == kPackedInput || input == kRangesInput || input_batch_.elements() != batch_.elements()) {
      return std::nullopt;
    }
    return input == kDataInput ? rows : driver_.epilogue().reads(input, rows);
  }

  Fault run(Region region, const Call& call) const noexcept override {
    for (size_t index = divide(region.rows.begin, rows_).whole; index * rows_ < region.rows.end; ++index) {
      const size_t first = index * rows_;
      const size_t left = position_before_broadcast(index, batch_, input_batch_);
      const size_t right = position_before_broadcast(index, batch_, weight_batch_);
      driver_.run({.input = call.input(kDataInput) + left * matrix_bytes_,
                   .panels = packed_data(*weights_, call),
                   .headers = weights_->headers.data(),
                   .ranges = call.input<DynamicQuantization>(kRangesInput),
                   .group = right,
                   .first_pixel = first},
                  {std::max(region.rows.begin, first) - first, std::min(region.rows.end - first, rows_)},
                  region.columns, call);
    }
    return {};
  }

 private:
  std::shared_ptr<const PackedPanels> weights_;
  Shape batch_, input_batch_, weight_batch_;
  size_t rows_, matrix_bytes_;
  GemmDriver driver_;
};

}  // namespace

std::unique_ptr<Operator> make_matrix_product(const Kernels& kernels, const Machine& machine,
                                              std::shared_ptr<const PackedPanels> weights, const Shape& weight_batch,
                                              const TensorInfo& input, const Epilogue& epilogue, InputScales scales) {
  return std::make_unique<MatrixProduct>(kernels, machine, std::move(weights), weight_batch, input, epilogue, scales);
}

}  // namespace weft
