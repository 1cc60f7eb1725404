// The table of one level's kernels, which is all that operators know of an instruction set.
#pragma once

namespace weft {

// Each family is declared in ukernels/NAME.h and written once, in ukernels/families/NAME.cc, which is compiled for
// each level that does not take it from a lower one.
#define WEFT_KERNEL_FAMILIES(X)       \
  X(BinaryKernels, binary)            \
  X(BlockGemmKernels, block_gemm)     \
  X(ConvertKernels, convert)          \
  X(DepthwiseKernels, depthwise)      \
  X(Fp16Kernels, fp16)                \
  X(GemmKernels, gemm)                \
  X(IntegerGemmKernels, integer_gemm) \
  X(MatrixKernels, matrix)            \
  X(MovementKernels, movement)        \
  X(NormalizeKernels, normalize)      \
  X(PoolingKernels, pooling)          \
  X(ReduceKernels, reduce)            \
  X(ResizeKernels, resize)            \
  X(TransformerKernels, transformer)  \
  X(UnaryKernels, unary)              \
  X(WinogradKernels, winograd)

#define WEFT_DECLARE_FAMILY(Family, name) struct Family;
WEFT_KERNEL_FAMILIES(WEFT_DECLARE_FAMILY)
#undef WEFT_DECLARE_FAMILY

// The one constant table that a level exports.
struct Kernels {
  const char* isa;
  // Floats in a vector of the depthwise kernels. It is a multiple of every other family's, and divides every panel.
  unsigned lanes;
  const Kernels* narrower;  // A lower level with shorter vectors and the same roundings, or null.
#define WEFT_FAMILY_MEMBER(Family, name) const Family& name;  // NOLINT(bugprone-macro-parentheses): a declaration
  WEFT_KERNEL_FAMILIES(WEFT_FAMILY_MEMBER)
#undef WEFT_FAMILY_MEMBER
};

}  // namespace weft
