#include "ukernels/movement.h"

#include "ukernels/simd/simd.h"

namespace weft {
namespace {

// Writes a run in pieces of a fixed size, the last of which may overlap the one before. `source(offset)` points at
// what belongs at that offset.
template <size_t kPiece, size_t kMostPieces>
struct RunWriter {
  template <class Source>
  WEFT_INLINE static void write(char* to, size_t bytes, Source source) {
    __builtin_memcpy(to, source(0), kPiece);
    if constexpr (kMostPieces > 2) {
      for (size_t at = kPiece; at + kPiece < bytes; at += kPiece) __builtin_memcpy(to + at, source(at), kPiece);
    }
    if constexpr (kMostPieces > 1) __builtin_memcpy(to + bytes - kPiece, source(bytes - kPiece), kPiece);
  }
};

// Calls `body` with the writer that suits runs of this length.
template <size_t kPiece = kVectorBytes, class Body>
WEFT_INLINE void with_writer(size_t bytes, Body body) {
  if (bytes == kPiece) return body(RunWriter<kPiece, 1>{});
  if constexpr (kPiece > 1) {
    if (bytes > kPiece) return body(RunWriter<kPiece, (kPiece == kVectorBytes ? SIZE_MAX : 2)>{});
    with_writer<kPiece / 2>(bytes, body);
  }
}

// The block is taken by value, so that stores cannot alias it.
template <class Body>
WEFT_INLINE void for_each_run(const MoveBlock block, Body body) {
  ptrdiff_t outer_from = 0, outer_to = 0;
  for (size_t o = block.outer.count; o > 0; --o, outer_from += block.outer.from, outer_to += block.outer.to) {
    ptrdiff_t from = outer_from, to = outer_to;
    for (size_t i = block.inner.count; i > 0; --i, from += block.inner.from, to += block.inner.to) {
      body(advance<char>(block.from, from), advance<char>(block.to, to));
    }
  }
}

void copy(const MoveBlock& block) {
  const size_t bytes = block.bytes;
  with_writer(bytes, [&](auto writer) WEFT_INLINE_LAMBDA {
    for_each_run(block, [&](const char* from, char* to) WEFT_INLINE_LAMBDA {
      writer.write(to, bytes, [&](size_t at) WEFT_INLINE_LAMBDA { return from + at; });
    });
  });
}

using Words = uint64_t __attribute__((vector_size(kVectorBytes)));

WEFT_INLINE Words repeated(const void* element, size_t bytes) {
  switch (bytes) {
    case 1: return Words{} + load_as<uint8_t>(element) * uint64_t{0x0101010101010101};
    case 2: return Words{} + load_as<uint16_t>(element) * uint64_t{0x0001000100010001};
    case 4: return Words{} + load_as<uint32_t>(element) * uint64_t{0x0000000100000001};
    default: return Words{} + load_as<uint64_t>(element);
  }
}

void fill(const MoveBlock& block, size_t element_bytes) {
  const size_t bytes = block.bytes;
  const bool varies = block.inner.from != 0 || block.outer.from != 0;
  Words pattern = repeated(block.from, element_bytes);
  with_writer(bytes, [&](auto writer) WEFT_INLINE_LAMBDA {
    for_each_run(block, [&](const char* from, char* to) WEFT_INLINE_LAMBDA {
      if (varies) pattern = repeated(from, element_bytes);
      writer.write(to, bytes, [&](size_t /*at*/) WEFT_INLINE_LAMBDA { return &pattern; });
    });
  });
}

void gather(const MoveBlock& given, const size_t* offsets) {
  const MoveBlock block = given;
  with_writer(block.bytes, [&](auto writer) WEFT_INLINE_LAMBDA {
    for (size_t i = 0; i < block.inner.count; ++i) {
      const char* from = advance<char>(block.from, offsets[i]);
      writer.write(advance<char>(block.to, static_cast<ptrdiff_t>(i) * block.inner.to), block.bytes,
                   [&](size_t at) WEFT_INLINE_LAMBDA { return from + at; });
    }
  });
}

using Side = uint8_t __attribute__((vector_size(kTransposeSideBytes)));

// Elements of kSize bytes taken in turn from `a` and `b`, out of their lower (0) or upper (1) halves.
template <size_t kSize, size_t kHalf>
WEFT_INLINE Side zip(Side a, Side b) {
#define WEFT_AT(i) ((i) / kSize % 2 * 16 + kHalf * 8 + (i) / (2 * kSize) * kSize + (i) % kSize)
#define WEFT_FOUR_AT(i) WEFT_AT(i), WEFT_AT((i) + 1), WEFT_AT((i) + 2), WEFT_AT((i) + 3)
  return __builtin_shufflevector(a, b, WEFT_FOUR_AT(0), WEFT_FOUR_AT(4), WEFT_FOUR_AT(8), WEFT_FOUR_AT(12));
#undef WEFT_FOUR_AT
#undef WEFT_AT
}

// Zipping the first half of n rows with the second, log2(n) times over, transposes them.
template <size_t kSize>
WEFT_INLINE void transpose_square(const char* from, ptrdiff_t from_stride, char* to, ptrdiff_t to_stride) {
  constexpr ptrdiff_t kSide = kTransposeSideBytes / kSize;
  Side rows[kSide], zipped[kSide];
  WEFT_UNROLL
  for (ptrdiff_t i = 0; i < kSide; ++i) rows[i] = load_as<Side>(from + i * from_stride);
  WEFT_UNROLL
  for (int round = 0; round < __builtin_ctz(kSide); ++round) {
    WEFT_UNROLL
    for (ptrdiff_t i = 0; i < kSide / 2; ++i) {
      zipped[2 * i] = zip<kSize, 0>(rows[i], rows[i + kSide / 2]);
      zipped[2 * i + 1] = zip<kSize, 1>(rows[i], rows[i + kSide / 2]);
    }
    WEFT_UNROLL
    for (ptrdiff_t i = 0; i < kSide; ++i) rows[i] = zipped[i];
  }
  WEFT_UNROLL
  for (ptrdiff_t i = 0; i < kSide; ++i) store(to + i * to_stride, rows[i]);
}

// Goes by blocks of squares that use whole cache lines on both sides. Squares at the edges overlap their neighbours.
template <size_t kSize>
void transpose_elements(const MoveBlock block) {
  constexpr ptrdiff_t kSide = kTransposeSideBytes / kSize, kBlock = 4 * kSide, kStep = kSize;
  const auto rows = static_cast<ptrdiff_t>(block.outer.count), columns = static_cast<ptrdiff_t>(block.inner.count);
  for (ptrdiff_t top = 0; top < rows; top += kBlock) {
    for (ptrdiff_t left = 0; left < columns; left += kBlock) {
      for (ptrdiff_t y = top; y < smaller(top + kBlock, rows); y += kSide) {
        for (ptrdiff_t x = left; x < smaller(left + kBlock, columns); x += kSide) {
          const ptrdiff_t row = smaller(y, rows - kSide), column = smaller(x, columns - kSide);
          transpose_square<kSize>(advance<char>(block.from, column * block.inner.from + row * kStep), block.inner.from,
                                  advance<char>(block.to, row * block.outer.to + column * kStep), block.outer.to);
        }
      }
    }
  }
}

void transpose(const MoveBlock& block) {
  switch (block.bytes) {
    case 1: return transpose_elements<1>(block);
    case 2: return transpose_elements<2>(block);
    case 4: return transpose_elements<4>(block);
    default: return transpose_elements<8>(block);
  }
}

}  // namespace

extern const MovementKernels WEFT_EXPORTED(movement) = {
    .copy = copy, .fill = fill, .transpose = transpose, .gather = gather};

}  // namespace weft
