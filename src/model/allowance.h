// How much a model's constants may cost before any run, where neither a deadline nor a cancel reaches. Sparse and
// packed constants grow when they are read, and nodes on constants are computed once, but a small file must not be able
// to ask for all memory or for hours. docs/models.md states the limits.
#pragma once

#include <cmath>

#include "model/types.h"

namespace weft::model {

class Allowance {
 public:
  // For a graph that no file explains, such as one that a program defines.
  Allowance() = default;
  static Allowance for_files(uint64_t file_bytes);

  // Each refuses once too much has been taken.
  void take_bytes(uint64_t bytes);
  void take_folding(const weft_node& node, std::span<const weft_shape> inputs, std::span<const weft_shape> outputs);

 private:
  uint64_t bytes_left_ = uint64_t{1} << 30;
  double elements_left_ = INFINITY;
};

}  // namespace weft::model
