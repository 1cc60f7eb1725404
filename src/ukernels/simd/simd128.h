// WebAssembly's SIMD, whose results are the same in every engine.
#pragma once

#include "ukernels/simd/wasm.h"

namespace weft {
namespace {

WEFT_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }
WEFT_INLINE Ints round_to_ints(Floats x) { return wasm_i32x4_trunc_sat_f32x4(raw(round_even(x))); }

}  // namespace
}  // namespace weft
