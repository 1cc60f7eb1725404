#include "operators/elementwise/dequantize.h"

#include "operators/elementwise/code_encoder.h"

namespace weft {
namespace {

class FilterDequantize final : public Operator {
 public:
  explicit FilterDequantize(TensorInfo input) : input_(std::move(input)) {}

  Work work() const override {
    return {.rows = input_.shape.pixels(), .cycles = 3.0 * static_cast<double>(input_.shape.elements())};
  }

  std::string kernel_name() const override { return "dequantize filter"; }

  Fault run(Region region, const Call& call) const noexcept override {
    const Quantization& quantization = input_.quantization;
    const size_t columns = input_.shape.channels();
    const size_t row_bytes = is_quantized4(input_.type) ? divide_up(columns, 2) : columns;
    const float* scales = quantization.scales ? quantization.scales->data() : &quantization.scale;
    const size_t scale_count = quantization.scales ? quantization.scales->size() : 1;
    // How many consecutive elements share a scale.
    const size_t run = quantization.block_size ? quantization.block_size
                                               : input_.shape.product(quantization.axis + 1, input_.shape.rank);
    size_t scale = region.rows.begin * columns / run % scale_count, used = region.rows.begin * columns % run;
    for (size_t row = region.rows.begin; row < region.rows.end; ++row) {
      const uint8_t* codes = call.input<uint8_t>(0) + row * row_bytes;
      float* y = call.output<float>() + row * columns;
      for (size_t i = 0; i < columns; ++i) {
        y[i] = static_cast<float>(code_at(codes, i) - quantization.zero_point) * scales[scale];
        if (++used < run) continue;
        used = 0;
        if (++scale == scale_count) scale = 0;
      }
    }
    return {};
  }

 private:
  int32_t code_at(const uint8_t* row, size_t i) const {
    if (!is_quantized4(input_.type)) return code_of(row[i], input_.type);
    const int32_t nibble = row[i / 2] >> (i % 2 * 4) & 15;
    return input_.type == WEFT_QI4 ? (nibble ^ 8) - 8 : nibble;
  }

  TensorInfo input_;
};

}  // namespace

std::unique_ptr<Operator> make_filter_dequantize(const TensorInfo& input) {
  return std::make_unique<FilterDequantize>(input);
}

}  // namespace weft
