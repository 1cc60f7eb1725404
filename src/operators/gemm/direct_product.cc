#include "operators/gemm/direct_product.h"

#include <algorithm>
#include <span>

#include "operators/gemm/matrix_product.h"
#include "ukernels/integer_gemm.h"
#include "ukernels/transformer.h"

namespace weft {
namespace {

constexpr size_t kMostDirectRows = 6;
constexpr size_t kMostExactDepth = INT32_MAX / (255 * 255);
// So few products take less time than calling a kernel.
constexpr size_t kMostScalarWeights = 16;
constexpr size_t kRowPadding = kAlignment / sizeof(int32_t);

// The grid is the products by their columns.
class DirectMatrixProduct final : public Operator {
 public:
  DirectMatrixProduct(const Kernels& kernels, const Machine& machine, const TensorInfo& left, const Filter& right,
                      Epilogue epilogue)
      : kernels_(kernels),
        bytes_per_cycle_(machine.streamed_bytes_per_cycle),
        epilogue_(std::move(epilogue)),
        left_(left),
        batch_(batch_of(epilogue_.result().shape)),
        left_batch_(batch_of(left.shape)),
        right_batch_(batch_of(right.tensor->shape)),
        rows_(left.shape.from_end(1)),
        columns_(right.columns),
        depth_(right.depth),
        by_column_(!right.transposed) {
    if (left.type == WEFT_F32) return;
    right_zero_point_ = right.unsigned_zero_point(0);
    codes_ = {.depth = depth_,
              .matrix_stride = matrix_stride(),
              .by_column = by_column_,
              .flip = static_cast<uint8_t>(sign_flip(right.tensor->type) ^ 0x80),
              .scale = right.sum_scale(0),
              .requantization = epilogue_.requantization()};
  }

  Work work() const override {
    const uint64_t elements = uint64_t{batch_.elements()} * columns_ * depth_;
    return {.rows = batch_.elements(),
            .columns = columns_,
            .column_granule = kAlignment,
            .cycles = static_cast<double>(elements * sizeof(float)) / bytes_per_cycle_ + epilogue_.cycles(),
            .multiply_adds = elements * rows_};
  }

  std::string kernel_name() const override { return left_.type == WEFT_F32 ? "gemm_f32_direct" : "gemm_i8_direct"; }
  size_t scratch_bytes() const override {
    return left_.type == WEFT_F32 ? 0 : (depth_ + kRowPadding) * sizeof(int32_t);
  }

  Fault run(Region region, const Call& call) const noexcept override {
    const size_t size = element_size(left_.type);
    const size_t left_stride = left_.pixel_bytes(), output_stride = epilogue_.result().pixel_bytes();
    const size_t first_weight = region.columns.begin * (by_column_ ? depth_ : 1);
    const bool broadcasts = left_batch_ != batch_ || right_batch_ != batch_;
    for (size_t index = region.rows.begin; index < region.rows.end; ++index) {
      const size_t left = broadcasts ? position_before_broadcast(index, batch_, left_batch_) : index;
      const size_t right = broadcasts ? position_before_broadcast(index, batch_, right_batch_) : index;
      const Product product{call.input(kDataInput) + left * rows_ * left_stride,
                            call.input(kPackedInput) + (right * columns_ * depth_ + first_weight) * size,
                            call.output() + index * rows_ * output_stride + region.columns.begin * size,
                            left_stride,
                            output_stride,
                            region.columns.size()};
      if (left_.type == WEFT_F32) {
        multiply_floats(product);
      } else if (columns_ * depth_ <= kMostScalarWeights) {
        multiply_few_codes(product);
      } else {
        multiply_codes(product, call.scratch);
      }
    }
    epilogue_.apply(call, {region.rows.begin * rows_, region.rows.end * rows_}, region.columns);
    return {};
  }

 private:
  struct Product {
    const std::byte *left, *right;
    std::byte* output;
    size_t left_stride, output_stride, columns;
  };

  size_t matrix_stride() const { return by_column_ ? depth_ : columns_; }

  void multiply_floats(const Product& product) const {
    const auto row = [&](size_t r) {
      return std::span(reinterpret_cast<float*>(product.output + r * product.output_stride), product.columns);
    };
    for (size_t r = 0; r < rows_; ++r) std::ranges::fill(row(r), 0.0F);
    const auto add = by_column_ ? kernels_.transformer.add_products : kernels_.transformer.add_combinations;
    add({.rows = rows_,
         .columns = product.columns,
         .depth = depth_,
         .inputs = reinterpret_cast<const float*>(product.left),
         .input_stride = product.left_stride / sizeof(float),
         .matrix = reinterpret_cast<const float*>(product.right),
         .matrix_stride = matrix_stride(),
         .sums = row(0).data(),
         .sums_stride = product.output_stride / sizeof(float)});
    for (size_t r = 0; r < rows_ && epilogue_.clamps(); ++r) {
      for (float& sum : row(r)) sum = std::clamp(sum, epilogue_.bounds().min, epilogue_.bounds().max);
    }
  }

  void multiply_few_codes(const Product& product) const {
    constexpr float kRounder = 0x1.8p23F;  // Adding it rounds to a whole number.
    const CodeProduct codes = codes_;      // Copies, which stores cannot alias.
    const size_t depth = depth_;
    const uint8_t flip = sign_flip(left_.type);
    const int32_t left_zero_point = signed_zero_point(left_), right_zero_point = right_zero_point_;
    const size_t column_step = by_column_ ? depth : 1, depth_step = by_column_ ? 1 : columns_;
    for (size_t r = 0; r < rows_; ++r) {
      const auto* left = reinterpret_cast<const uint8_t*>(product.left + r * product.left_stride);
      for (size_t c = 0; c < product.columns; ++c) {
        const auto* right = reinterpret_cast<const uint8_t*>(product.right) + c * column_step;
        int32_t sum = 0;
        for (size_t k = 0; k < depth; ++k) {
          sum += (static_cast<int8_t>(left[k] ^ flip) - left_zero_point) *
                 ((right[k * depth_step] ^ codes.flip) - right_zero_point);
        }
        const Requantization& to = codes.requantization;
        const float steps = std::min(std::max(static_cast<float>(sum) * codes.scale, to.min), to.max);
        const int32_t code = static_cast<int32_t>(steps + kRounder - kRounder) + to.zero_point;
        product.output[r * product.output_stride + c] = static_cast<std::byte>(code ^ to.flip);
      }
    }
  }

  void multiply_codes(const Product& product, std::byte* scratch) const {
    auto* row = reinterpret_cast<int32_t*>(scratch);
    std::fill_n(row + depth_, kRowPadding, 0);
    const uint8_t flip = sign_flip(left_.type);
    const int32_t zero_point = signed_zero_point(left_);
    CodeProduct codes = codes_;
    codes.columns = product.columns;
    codes.row = row;
    codes.matrix = reinterpret_cast<const uint8_t*>(product.right);
    for (size_t r = 0; r < rows_; ++r) {
      const auto* given = reinterpret_cast<const uint8_t*>(product.left + r * product.left_stride);
      int32_t sum = 0;
      for (size_t k = 0; k < depth_; ++k) {
        row[k] = static_cast<int8_t>(given[k] ^ flip) - zero_point;
        sum += row[k];
      }
      codes.start = -sum * right_zero_point_;
      codes.output = product.output + r * product.output_stride;
      kernels_.integer_gemm.multiply_codes(codes);
    }
  }

  const Kernels& kernels_;
  double bytes_per_cycle_;
  Epilogue epilogue_;
  TensorInfo left_;
  Shape batch_, left_batch_, right_batch_;
  size_t rows_, columns_, depth_;
  bool by_column_;
  CodeProduct codes_{};
  int32_t right_zero_point_ = 0;
};

}  // namespace

bool suits_direct_product(const TensorInfo& left, const Filter& right, const TensorInfo& result) {
  const bool all_floats = left.type == WEFT_F32 && right.tensor->type == WEFT_F32 && result.type == WEFT_F32;
  const bool all_codes = is_quantized8(left.type) && is_quantized8(right.tensor->type) && is_quantized8(result.type) &&
                         !right.tensor->quantization.scales && right.depth <= kMostExactDepth;
  return (all_floats || all_codes) && right.depth != 0 && left.shape.from_end(1) <= kMostDirectRows;
}

std::unique_ptr<Operator> make_direct_product(const Kernels& kernels, const Machine& machine, const TensorInfo& left,
                                              const Filter& right, Epilogue epilogue) {
  return std::make_unique<DirectMatrixProduct>(kernels, machine, left, right, std::move(epilogue));
}

}  // namespace weft
