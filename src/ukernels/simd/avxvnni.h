// The wrapper for AVX2 with byte dot products, as on Alder Lake.
#pragma once

#include "ukernels/simd/avx2.h"

#define WEFT_VNNI(name) _mm256_##name##_avx_epi32
#include "ukernels/simd/vnni.h"
