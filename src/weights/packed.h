#pragma once

#include <cstddef>

namespace weft {

// Constants rearranged for an operator at create. One copy serves every shape and every runtime that shares it.
struct PackedWeights {
  virtual ~PackedWeights() = default;
  virtual size_t bytes() const = 0;
  virtual bool is_fp16() const { return false; }  // Whether its kernel computes in fp16.
};

}  // namespace weft
