#include "ukernels/unary.h"

#include "ukernels/simd/simd.h"

namespace weft {
namespace {

template <Floats (*kFunction)(Floats)>
void map_unary(const ElementwiseBlock& given, const ElementwiseParams& params) {
  const ElementwiseBlock block = given;  // A copy, which stores cannot alias.
  const Floats min = splat(params.min), max = splat(params.max);
  for (size_t row = 0; row < block.rows; ++row) {
    const float* x = advance<float>(block.inputs[0].data, row * block.inputs[0].row_stride);
    float* y = advance<float>(block.output, row * block.output_stride);
    for_each_vector(block.columns, [&](size_t i, size_t count) WEFT_INLINE_LAMBDA {
      store(y + i, clamp(kFunction(load(x + i, count)), min, max), count);
    });
  }
}

WEFT_INLINE Floats identity(Floats x) { return x; }
WEFT_INLINE Floats negate(Floats x) { return -x; }
WEFT_INLINE Floats hard_swish(Floats x) {
  return x * clamp(multiply_add(x, splat(1.0F / 6), splat(0.5F)), Floats{}, splat(1.0F));
}

}  // namespace

extern const UnaryKernels WEFT_EXPORTED(unary) = {
    .clamp = map_unary<identity>, .negate = map_unary<negate>, .hard_swish = map_unary<hard_swish>};

}  // namespace weft
