// The wrapper that the tests compile the matrix family over: the portable vectors, and the model of the tiles.
#pragma once

#include "ukernels/simd/scalar.h"
#include "ukernels/tile_model.h"

namespace weft {
using TileInstructions = tile_model::Instructions;
}

#include "ukernels/simd/amx_unit.h"
