// Rotary embeddings: pairs of channels, turned by angles from a table or from two tensors.
#pragma once

#include <memory>

#include "base/shape.h"
#include "operators/operator.h"
#include "ukernels/kernels.h"

namespace weft {

// Takes (x [..., tokens, heads, d], table [positions, d], position or null).
std::unique_ptr<Operator> make_rotary(const Kernels& kernels, const Shape& x, size_t positions, bool interleaved);

// Takes (x [..., d], cosines, sines). The last two have shape `angles`.
std::unique_ptr<Operator> make_pair_rotation(const Kernels& kernels, const Shape& x, const Shape& angles,
                                             bool interleaved);

}  // namespace weft
