#include "ukernels/binary.h"

#include "ukernels/simd/simd.h"

namespace weft {
namespace {

template <Floats (*kFunction)(Floats, Floats)>
void map_binary(const ElementwiseBlock& given, const ElementwiseParams& params) {
  const ElementwiseBlock block = given;  // A copy, which stores cannot alias.
  const Floats min = splat(params.min), max = splat(params.max);
  for (size_t row = 0; row < block.rows; ++row) {
    const float* a = advance<float>(block.inputs[0].data, row * block.inputs[0].row_stride);
    const float* b = advance<float>(block.inputs[1].data, row * block.inputs[1].row_stride);
    float* y = advance<float>(block.output, row * block.output_stride);
    for_each_vector(block.columns, [&](size_t i, size_t count) WEFT_INLINE_LAMBDA {
      const Floats left = block.inputs[0].repeated ? splat(*a) : load(a + i, count);
      const Floats right = block.inputs[1].repeated ? splat(*b) : load(b + i, count);
      store(y + i, clamp(kFunction(left, right), min, max), count);
    });
  }
}

WEFT_INLINE Floats add(Floats a, Floats b) { return a + b; }
WEFT_INLINE Floats multiply(Floats a, Floats b) { return a * b; }
WEFT_INLINE Floats prelu(Floats x, Floats slope) { return x < 0 ? x * slope : x; }

}  // namespace

extern const BinaryKernels WEFT_EXPORTED(binary) = {
    .add = map_binary<add>, .multiply = map_binary<multiply>, .prelu = map_binary<prelu>};

}  // namespace weft
