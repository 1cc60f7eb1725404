// ONNX keeps codes as plain integers, with the scale and the zero point in other tensors. Where those are constant,
// these give the core a quantised tensor and a conversion, which its simplifier joins to integer operators. Otherwise
// they spell the arithmetic out.
#pragma once

#include "onnx/rules/helpers.h"

namespace weft::onnx {

struct Scaling {
  Value scale;
  Value zero_point;  // None means 0.
  int64_t axis = 1;  // For more than one scale.
  int64_t block_size = 0;
};

// The codes as a quantised tensor of the core. None if it has no such encoding.
Value with_scaling(Value codes, const Scaling& scaling);

Value dequantize(Value codes, const Scaling& scaling);
Value quantize(Value x, const Scaling& scaling, weft_type type);

}  // namespace weft::onnx
