#pragma once

#include <memory>

#include "base/shape.h"
#include "operators/operator.h"
#include "ukernels/kernels.h"

namespace weft {

// Takes (x [..., tokens, heads, d], table [positions, d], position or null).
std::unique_ptr<Operator> make_rotary(const Kernels& kernels, const Shape& x, size_t positions, bool interleaved);

}  // namespace weft
