// Elementwise functions as values: a kernel with its parameters, and ways to build one from others.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "ukernels/elementwise.h"
#include "ukernels/kernels.h"

namespace weft {

constexpr bool is_comparison(weft_op op) {
  return op == WEFT_OP_EQUAL || op == WEFT_OP_NOT_EQUAL || op == WEFT_OP_LESS || op == WEFT_OP_LESS_EQUAL ||
         op == WEFT_OP_GREATER || op == WEFT_OP_GREATER_EQUAL;
}

// A kernel with its parameters. It serves as an operator of its own or as part of another's epilogue, with the same
// bits either way.
struct ElementwiseFunction {
  ElementwiseKernel kernel = nullptr;
  ElementwiseParams params{};
  std::string name;
  double cycles_per_element = 0;
  std::shared_ptr<const void> storage;  // Holds `params.data`.

  void operator()(const ElementwiseBlock& block) const { kernel(block, params); }
};

// Indexed by a byte as stored, so the codes of a signed type run 0 to 127 and then -128 to -1.
using ByteTable = std::array<uint8_t, 256>;

// Replaces each byte with its entry.
ElementwiseFunction table_function(const ByteTable& table, std::string name, const Kernels& kernels);

// Moves elements of 1, 2, 4 or 8 bytes.
ElementwiseFunction copy_function(size_t element_bytes);

// A function of one input between 32-bit numbers and elements of some size. With no kernel it leaves the operand as it
// is.
struct ElementwiseStage {
  ElementwiseFunction function;
  size_t element_bytes = sizeof(float);
};

// Runs `inputs` (one for each input), `middle` and `output` in turn, over pieces that stay in the first cache.
ElementwiseFunction staged_function(std::vector<ElementwiseStage> inputs, ElementwiseFunction middle,
                                    ElementwiseStage output);

}  // namespace weft
