#include "support/random.h"

namespace weft::test {
namespace {

// Half the number of codes, for the types of up to a byte.
int steps_from_zero(weft_type type) {
  if (type == WEFT_QI2 || type == WEFT_QU2) return 2;
  return shares_bytes(type) ? 8 : 128;
}

}  // namespace

uint64_t Random::bits() {
  // SplitMix64.
  uint64_t z = state_ += 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return z ^ z >> 31;
}

Dims Random::dims(size_t rank, uint32_t most) {
  Dims dims(rank);
  for (size_t& size : dims) size = between(1, most);
  return dims;
}

Tensor Random::encoding(weft_type type, double spread) {
  Tensor tensor{type};
  if (tensor.is_quantized()) {
    tensor.scale = static_cast<float>(real(0.7, 1.4) * spread / steps_from_zero(type));
  }
  if (type == WEFT_QI8 || type == WEFT_QU8) {
    tensor.zero_point =
        static_cast<int32_t>(one_in(4) ? pick({0U, 255U}) : between(64, 192)) - (type == WEFT_QI8 ? 128 : 0);
  }
  if (type == WEFT_QI16 || type == WEFT_QI32) {
    tensor.scale *= type == WEFT_QI16 ? 0x1p-12F : 0x1p-28F;
    tensor.zero_point = pick({0, 0, -300});
  }
  if (type == WEFT_QU4 || type == WEFT_QU2) tensor.zero_point = steps_from_zero(type);
  return tensor;
}

Tensor Random::fill(Tensor encoding, const Dims& dims, double spread) {
  encoding.resize(dims);
  if (encoding.is_quantized()) {
    for (uint8_t& byte : encoding.bytes) byte = bits();
  } else {
    for (size_t i = 0, size = encoding.size(); i < size; ++i) {
      encoding.set(i, encoding.type == WEFT_BOOL ? one_in(2) : real(-spread, spread));
    }
  }
  return encoding;
}

Tensor Random::tensor(const Dims& dims, weft_type type, double spread) {
  return fill(encoding(type, spread), dims, spread);
}

weft_bounds Random::bounds(double spread) {
  if (!one_in(3)) return {};
  return {true, static_cast<float>(real(-spread, 0)), static_cast<float>(real(0, spread))};
}

}  // namespace weft::test
