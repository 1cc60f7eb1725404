// The wrapper for AVX-512 with its byte dot products.
#pragma once

#include "ukernels/simd/avx512.h"

#define WEFT_VNNI(name) _mm512_##name##_epi32
#include "ukernels/simd/vnni.h"
