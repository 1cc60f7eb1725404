// The left-hand side of an integer product. A block of rows is brought into the kernel's input format once, in the
// scratch, and then meets all the columns.
#pragma once

#include "operators/gemm/patches.h"
#include "operators/scratch.h"
#include "ukernels/block_gemm.h"
#include "ukernels/integer_gemm.h"
#include "weights/choice.h"

namespace weft {

class InputRows {
 public:
  // A float input has one dynamic range for each `pixels_per_range` rows. With 0, each row is quantised on its own.
  InputRows(const Kernels& kernels, const PanelLayout& layout, const Patches& patches, const TensorInfo& input,
            size_t pixels_per_range, bool fine);

  size_t row_bytes() const { return planes_ * plane_bytes_; }
  // Sets what the kernel must know about the rows' form.
  void describe(GemmBlock& block) const;
  void reserve(ScratchLayout& scratch, const Patches& patches, size_t rows);

  // Prepares some pixels' patches, and points `block` to them.
  void prepare(const Patches& patches, const std::byte* input, const DynamicQuantization* ranges, Range pixels,
               std::byte* scratch, GemmBlock& block) const;

 private:
  // Rows of the input, as they were given or gathered.
  struct Source {
    const std::byte* first;
    size_t stride, count;

    const float* floats(size_t row) const { return reinterpret_cast<const float*>(first + row * stride); }
  };

  size_t table_segments() const;
  bool takes_even_rows() const;
  void quantize_blocks(const Source& source, std::byte* scratch, GemmBlock& block) const;
  void quantize_rows(const Source& source, std::byte* scratch) const;
  void quantize_in_ranges(const Source& source, const DynamicQuantization* ranges, size_t first,
                          std::byte* scratch) const;
  size_t convert_codes(const Source& source, std::byte* scratch) const;
  void describe_codes(size_t rows, std::byte* scratch, GemmBlock& block) const;

  const Kernels& kernels_;
  PanelLayout layout_;
  TensorInfo input_;
  size_t pixels_per_range_;
  size_t input_bytes_, input_block_, planes_;
  size_t stride_in_place_;  // From patch to patch in the input, or 0 if they are gathered.
  size_t strip_segments_;   // 0 unless patches are gathered as strips.
  size_t padded_depth_, plane_bytes_;
  const InputKernels& input_kernels_;

  ScratchPart<const void*> table_;
  ScratchPart<std::byte> gathered_, prepared_;
  ScratchPart<uint32_t> output_rows_;
  ScratchPart<float> scales_, remainder_;
  ScratchPart<int32_t> zero_points_, sums_;
};

}  // namespace weft
