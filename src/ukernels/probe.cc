// Compiled while configuring, to learn whether the compiler and the assembler know a level's instructions.
#include "ukernels/simd/simd.h"

namespace weft {

void probe(void* data) {
  auto floats = load_as<Floats>(data);
  auto sums = round_to_ints(multiply_add(floats, floats, floats));
#ifdef WEFT_SIMD_QUADS
  sums = dot_quads(sums, bits_as<Bytes>(floats), bits_as<Bytes>(floats));
#endif
#ifdef WEFT_SIMD_FP16
  sums = bits_as<Ints>(add_lane_products<0>(bits_as<Halves>(sums), bits_as<Bytes>(floats), bits_as<Halves>(floats)));
#endif
#ifdef WEFT_SIMD_OCTETS
  sums = multiply_octets(sums, bits_as<Bytes>(floats), bits_as<Bytes>(floats));
#endif
#ifdef WEFT_SIMD_MATRIX
  MatrixUnit(1).multiply<Factors::kBf16>(load_as<TileProduct>(data), *static_cast<TileSums*>(data));
#endif
  store(data, sums);
}

}  // namespace weft
