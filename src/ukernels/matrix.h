// Matrix products on a matrix unit: AMX, SME, or the bf16 dot products of AVX-512. Each kernel reads the panels of an
// ordinary one, and takes over from it where there are enough rows. A product has up to three steps:
//
//   arrange  brings a block's rows into the unit's form, in `arranged_rows`
//   convert  does the same for its panels, in `converted_panels`, if they need it
//   run      multiplies them, and stores what the ordinary kernel would
//
// So rows are arranged once for all columns, and panels are converted once for all rows of a block.
#pragma once

#include "ukernels/gemm.h"

namespace weft {

// A tile of sums is square. Each half of its rows or columns is a group, and a panel holds whole groups.
constexpr size_t kMatrixTile = 32, kMatrixGroup = 16;

struct MatrixKernel {
  GemmKernel gemm;  // `depth_step` is the depth that the unit takes at a time.
  void (*arrange)(const GemmBlock&);
  void (*convert)(const GemmBlock&);  // May be null, and then so is `column_bytes`.
  // The scratch for each plane of a row, and for each column. Both are needed for whole tiles, and one tile more of
  // rows.
  size_t (*row_bytes)(size_t depth);
  size_t (*column_bytes)(size_t depth);
  double arrange_cycles, convert_cycles;  // For each input and each weight.
};

// `gemm.run` is null for what the unit lacks.
struct MatrixKernels {
  // These have the bits of the ordinary kernels. `i8` takes four of the depth in a step.
  MatrixKernel i8, blocks8, blocks4, blocks2;
  MatrixKernel f32;
  // Both factors are rounded to bf16, and sums are floats. The first has the format kBf16Pairs, and the second kF32.
  MatrixKernel bf16, f32_as_bf16;
  // Each factor is split into three bf16 parts. Of their nine products, the six that reach a float's last bit are
  // added.
  MatrixKernel f32_split;
  // Steps of the depth that `i8` and `blocks8` may read past the end of a panel. They meet inputs of zero.
  size_t steps_past_end;
};

}  // namespace weft
