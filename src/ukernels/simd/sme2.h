// The outer products of the Scalable Matrix Extension, as a matrix unit, at any vector length. Streaming mode lasts for
// one statement of assembly, so no compiled code runs in it, and the compiler need not know of it.
#pragma once

#include "ukernels/simd/matrix_unit.h"
#include "ukernels/simd/neondot.h"

#define WEFT_SME ".arch_extension sve\n.arch_extension sme\n"

// ZA's four tiles of 32 bits are the four quarters of the sums. Vectors shorter than a group go over each in squares.
// Changing the mode zeroes the vector registers, and sets every flag of FPSR.
#define WEFT_SME_MULTIPLY(add, type)                                                                                   \
  asm volatile(WEFT_SME                                                                                                \
               "  mrs x17, fpsr\n"                                                                                     \
               "  smstart\n"                                                                                           \
               "  ptrue p0.b\n"                                                                                        \
               "  mov x16, #16\n"           /* A group's side. */                                                      \
               "  whilelt p1.s, xzr, x16\n" /* A square's lanes, */                                                    \
               "  cntp x15, p0, p1.s\n"     /* and their count. */                                                     \
               "  mov x9, #0\n"             /* The square's first row, */                                              \
               "1:mov x10, #0\n"            /* and column. */                                                          \
               "2:zero {za}\n"                                                                                         \
               "  add x11, %[inputs], x9, lsl #2\n"                                                                    \
               "  mov x13, x10\n"                                                                                      \
               "  mov x14, %[words]\n"                                                                                 \
               "  cbz x14, 4f\n"                                                                                       \
               "3:ld1w {z0.s}, p1/z, [x11]\n"                                                                          \
               "  ld1w {z1.s}, p1/z, [x11, x16, lsl #2]\n"                                                             \
               "  ld1w {z2.s}, p1/z, [%[left], x13, lsl #2]\n"                                                         \
               "  ld1w {z3.s}, p1/z, [%[right], x13, lsl #2]\n"                                                        \
               "  " add " za0.s, p0/m, p0/m, z0." type ", z2." type                                                    \
               "\n"                                                                                                    \
               "  " add " za1.s, p0/m, p0/m, z0." type ", z3." type                                                    \
               "\n"                                                                                                    \
               "  " add " za2.s, p0/m, p0/m, z1." type ", z2." type                                                    \
               "\n"                                                                                                    \
               "  " add " za3.s, p0/m, p0/m, z1." type ", z3." type                                                    \
               "\n"                                                                                                    \
               "  add x11, x11, #128\n"                                                                                \
               "  add x13, x13, %[weight_words]\n"                                                                     \
               "  subs x14, x14, #1\n"                                                                                 \
               "  b.ne 3b\n"                                                                                           \
               "4:add x11, %[sums], x9, lsl #7\n"                                                                      \
               "  add x11, x11, x10, lsl #2\n"                                                                         \
               "  mov x12, #0\n" /* The row of the square. */                                                          \
               "5:add x13, x11, #2048\n"                                                                               \
               "  st1w {za0h.s[w12, 0]}, p1, [x11]\n"                                                                  \
               "  st1w {za1h.s[w12, 0]}, p1, [x11, x16, lsl #2]\n"                                                     \
               "  st1w {za2h.s[w12, 0]}, p1, [x13]\n"                                                                  \
               "  st1w {za3h.s[w12, 0]}, p1, [x13, x16, lsl #2]\n"                                                     \
               "  add x11, x11, #128\n"                                                                                \
               "  add x12, x12, #1\n"                                                                                  \
               "  cmp x12, x15\n"                                                                                      \
               "  b.lo 5b\n"                                                                                           \
               "  add x10, x10, x15\n"                                                                                 \
               "  cmp x10, x16\n"                                                                                      \
               "  b.lo 2b\n"                                                                                           \
               "  add x9, x9, x15\n"                                                                                   \
               "  cmp x9, x16\n"                                                                                       \
               "  b.lo 1b\n"                                                                                           \
               "  smstop\n"                                                                                            \
               "  msr fpsr, x17\n"                                                                                     \
               :                                                                                                       \
               : [inputs] "r"(term.inputs), [left] "r"(term.weights[0]), [right] "r"(term.weights[1]),                 \
                 [words] "r"(product.words), [weight_words] "r"(product.weight_stride / kWordBytes), [sums] "r"(&sums) \
               : "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17", "v0", "v1", "v2", "v3", "v4", "v5",     \
                 "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20",  \
                 "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31", "cc", "memory")

namespace weft {
namespace {

#define WEFT_SIMD_MATRIX
class MatrixUnit {
 public:
  static constexpr size_t kChunkWords = 1;
  static constexpr bool kUnsignedBytes = false;

  // One outer product of 16 by 16 floats in every other cycle, and of bytes in every fourth.
  static constexpr double rate(Factors factors) {
    return factors == Factors::kF32 ? 128 : factors == Factors::kBytes ? 256 : 0;
  }

  // The calling convention has streaming mode off here, and ZA either off or dormant: in use, but with a place to be
  // saved in. Whoever then takes ZA saves it and clears TPIDR2_EL0, which tells its owner to load it again.
  explicit MatrixUnit(size_t /*chunk_words*/) {
    struct LazySave {
      char* buffer;
      uint16_t slices;
    };
    const LazySave* save = nullptr;
    asm volatile(WEFT_SME "mrs %0, tpidr2_el0" : "=r"(save));
    if (!save) return;
    size_t slice_bytes = 0;
    asm volatile(WEFT_SME "rdsvl %0, #1" : "=r"(slice_bytes));
    for (uint32_t slice = 0; save->buffer && slice < save->slices; ++slice) {
      asm volatile(WEFT_SME "mov w12, %w0\nstr za[w12, 0], [%1]"
                   :
                   : "r"(slice), "r"(save->buffer + slice * slice_bytes)
                   : "x12", "memory");
    }
    asm volatile(WEFT_SME "msr tpidr2_el0, xzr\nsmstop za" : : : "memory");
  }

  template <Factors kFactors>
  [[gnu::noinline]] void multiply(const TileProduct& product, TileSums& sums) const {
    static_assert(sizeof sums.words[0] == 128 && kMatrixGroup == 16);
    const TileProduct::Term& term = product.terms[0];
    if constexpr (kFactors == Factors::kF32) {
      WEFT_SME_MULTIPLY("fmopa", "s");
    } else {
      WEFT_SME_MULTIPLY("smopa", "b");
    }
  }
};

}  // namespace
}  // namespace weft
