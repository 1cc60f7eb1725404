#include "weights/matrix_choice.h"

namespace weft {
namespace {

// Saving, loading and giving back the unit's state.
constexpr double kTakingCycles = 400;
// A sum leaves the unit through memory.
constexpr double kCyclesPerSum = 2.0 / kMatrixGroup;

const MatrixKernel* matrix_kernel_for(const MatrixKernels& kernels, const PanelLayout& layout) {
  if (layout.width % kMatrixGroup != 0 || layout.depth == 0) return nullptr;
  switch (layout.format) {
    case WeightFormat::kI8: return layout.depth_step == 4 ? &kernels.i8 : nullptr;
    case WeightFormat::kBlocks8: return &kernels.blocks8;
    case WeightFormat::kBlocks4: return &kernels.blocks4;
    case WeightFormat::kBlocks2: return &kernels.blocks2;
    case WeightFormat::kF32:
      if (layout.precision == WEFT_PRECISION_BF16) return &kernels.f32_as_bf16;
      return layout.precision == WEFT_PRECISION_BF16X3 ? &kernels.f32_split : &kernels.f32;
    default: return nullptr;
  }
}

double vector_cycles(const Kernels& kernels, const Machine& machine, const PanelLayout& layout, size_t rows) {
  const GemmKernel& kernel = kernel_for(kernels, layout);
  const auto weights = static_cast<double>(layout.padded_depth() * round_up(layout.columns, kernel.lanes));
  return static_cast<double>(rows) * weights / multiply_adds_per_cycle(kernel, machine);
}

double unit_cycles(const MatrixKernel& kernel, const Machine& machine, const PanelLayout& layout, size_t rows) {
  const auto depth = static_cast<double>(round_up(layout.padded_depth(), kernel.gemm.depth_step));
  const auto columns = static_cast<double>(round_up(layout.columns, kMatrixGroup));
  const auto padded_rows = static_cast<double>(round_up(rows, kMatrixGroup));
  const auto blocks = static_cast<double>(divide_up(rows, kMaxMatrixBlockRows));
  const double products = padded_rows * columns * depth / multiply_adds_per_cycle(kernel.gemm, machine);
  const double for_each_row = depth * kernel.arrange_cycles + columns * kCyclesPerSum;
  const double for_each_block = kTakingCycles + columns * depth * kernel.convert_cycles;
  return products + static_cast<double>(rows) * for_each_row + blocks * for_each_block;
}

}  // namespace

const MatrixKernel* choose_matrix_kernel(const Kernels& kernels, const Machine& machine, const PanelLayout& layout,
                                         size_t rows) {
  if (layout.format == WeightFormat::kBf16Pairs) return &kernels.matrix.bf16;  // No other kernel reads them.
  const MatrixKernel* kernel = matrix_kernel_for(kernels.matrix, layout);
  if (!kernel || !kernel->gemm.run) return nullptr;
  return unit_cycles(*kernel, machine, layout, rows) < vector_cycles(kernels, machine, layout, rows) ? kernel : nullptr;
}

double product_cycles(const Kernels& kernels, const Machine& machine, const PanelLayout& layout, size_t rows) {
  const MatrixKernel* kernel = choose_matrix_kernel(kernels, machine, layout, rows);
  return kernel ? unit_cycles(*kernel, machine, layout, rows) : vector_cycles(kernels, machine, layout, rows);
}

std::string product_name(const Kernels& kernels, const GemmKernel& ordinary, const MatrixKernel* chosen) {
  if (!chosen) return gemm_kernel_name(ordinary);
  const bool is_split = chosen == &kernels.matrix.f32_split, is_rounded = chosen == &kernels.matrix.f32_as_bf16;
  return text("matrix_", gemm_kernel_name(chosen->gemm), is_split ? "_bf16x3" : is_rounded ? "_bf16" : "");
}

}  // namespace weft
