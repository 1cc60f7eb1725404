// When a matrix unit takes a product over from the vector units. That follows from the product's whole shape, and never
// from the part of it that a thread gets, so the bits are the same for any number of threads.
#pragma once

#include "ukernels/matrix.h"
#include "weights/choice.h"

namespace weft {

// The most rows that meet one conversion of the weights.
constexpr size_t kMaxMatrixBlockRows = 9 * kMatrixTile;

// Null if the ordinary kernel is to run.
const MatrixKernel* choose_matrix_kernel(const Kernels& kernels, const Machine& machine, const PanelLayout& layout,
                                         size_t rows);

// Of whichever unit runs it, with all that it does to the operands first.
double product_cycles(const Kernels& kernels, const Machine& machine, const PanelLayout& layout, size_t rows);

// That of `chosen`, or of the ordinary kernel if that is null.
std::string product_name(const Kernels& kernels, const GemmKernel& ordinary, const MatrixKernel* chosen);

}  // namespace weft
