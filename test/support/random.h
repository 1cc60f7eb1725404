// Seeded numbers, shapes and tensors.
#pragma once

#include <initializer_list>

#include "reference/tensor.h"

namespace weft::test {

// The same sequence on every platform.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t bits();
  // Both ends included.
  uint32_t between(uint32_t least, uint32_t most) { return least + bits() % (most - least + uint64_t{1}); }
  double real(double least, double most) {
    return least + (most - least) * static_cast<double>(bits() >> 11) * 0x1p-53;
  }
  bool one_in(uint32_t n) { return bits() % n == 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }

  Dims dims(size_t rank, uint32_t most);
  // An empty tensor of this type. A quantised one gets a zero point, and a scale that spans about [-spread, spread].
  Tensor encoding(weft_type type, double spread = 2);
  // A quantised tensor gets codes from its whole range; any other gets values in [-spread, spread].
  Tensor tensor(const Dims& dims, weft_type type = WEFT_F32, double spread = 2);
  Tensor fill(Tensor encoding, const Dims& dims, double spread = 2);
  // Bounds within [-spread, spread] one time in three, and otherwise none.
  weft_bounds bounds(double spread = 2);

 private:
  uint64_t state_;
};

}  // namespace weft::test
