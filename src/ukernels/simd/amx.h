// AMX-TILE, AMX-INT8 and AMX-BF16.
#pragma once

#include "ukernels/simd/avx512vnni.h"
#ifndef WEFT_EMULATE_LEVELS
#include "ukernels/simd/amx_instructions.h"
#endif
#include "ukernels/simd/amx_unit.h"
