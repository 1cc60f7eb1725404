// Group norm on floats, as three operators that threads can share however few groups there are: sums over bands of
// pixels, tables by channel from those sums, and a pass that applies the tables.
#pragma once

#include <memory>

#include "base/tensor.h"
#include "operators/operator.h"
#include "ukernels/kernels.h"

namespace weft {

// An image is seen as rows of several whole pixels, so that few channels still fill the vectors. Its last row may be
// short.
struct GroupNormPlan {
  GroupNormPlan(const Shape& x, size_t group_count);

  // The tensors between the operators.
  TensorInfo sums() const { return {WEFT_I64, {images, bands, groups, 2}}; }  // Holds doubles.
  TensorInfo tables() const { return {WEFT_F32, {images, 3, width}}; }

  size_t images, image_size, channels, groups;
  size_t width;        // Of a row, in elements.
  size_t rows, bands;  // In one image.
};

// (x) -> sums
std::unique_ptr<Operator> make_group_sums(const GroupNormPlan& plan, const Kernels& kernels);
// (x, sums, scale or null, shift or null) -> tables
std::unique_ptr<Operator> make_group_tables(const GroupNormPlan& plan, float epsilon);
// (x, tables) -> y
std::unique_ptr<Operator> make_group_scaling(const GroupNormPlan& plan, const Kernels& kernels);

}  // namespace weft
