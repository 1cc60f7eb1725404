#include "ukernels/movement.h"

#include <utility>

#include "ukernels/simd/simd.h"

namespace weft {
namespace {

// From here on the C library's copy, which aligns its stores, is worth a call.
constexpr size_t kLongRunBytes = 512;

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
  if (bytes >= kLongRunBytes) {
    return for_each_run(block,
                        [&](const char* from, char* to) WEFT_INLINE_LAMBDA { __builtin_memcpy(to, from, bytes); });
  }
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

// A transposition works on squares of elements with sides of this many bytes, since shuffles within that span are
// cheap on every processor. A wider vector holds several squares side by side.
constexpr ptrdiff_t kSideBytes = 16;

template <size_t kBytes>
struct VectorOf {
  typedef uint8_t Type __attribute__((vector_size(kBytes)));  // NOLINT(modernize-use-using): GCC would drop the size
};

// One side's bytes from each of several places.
template <size_t... kByte>
WEFT_INLINE auto load_sides(const char* from, ptrdiff_t stride, std::index_sequence<kByte...> /*bytes*/) {
  constexpr ptrdiff_t kBytes = sizeof...(kByte);
  if constexpr (kBytes == kSideBytes) {
    return load_as<VectorOf<kSideBytes>::Type>(from);
  } else {
    constexpr std::make_index_sequence<kBytes / 2> kHalf;
    return __builtin_shufflevector(load_sides(from, stride, kHalf),
                                   load_sides(from + kBytes / 2 / kSideBytes * stride, stride, kHalf), kByte...);
  }
}

// In each side, elements of kSize bytes taken in turn from `a` and `b`, out of their lower (0) or upper (1) halves.
template <size_t kSize, size_t kHalf, class Vector, size_t... kByte>
WEFT_INLINE Vector zip(Vector a, Vector b, std::index_sequence<kByte...> /*bytes*/) {
  return __builtin_shufflevector(a, b,
                                 (kByte / kSize % 2 * sizeof a + kByte / 16 * 16 + kHalf * 8 +
                                  kByte % 16 / (2 * kSize) * kSize + kByte % kSize)...);
}

// Zipping the first half of n rows with the second, log2(n) times over, transposes them. Only the first `loads` rows of
// the source are read, and the first `stores` of the result written.
template <size_t kSize, size_t kBytes>
WEFT_INLINE void transpose_squares(const char* from, ptrdiff_t from_stride, char* to, ptrdiff_t to_stride,
                                   ptrdiff_t loads = kSideBytes, ptrdiff_t stores = kSideBytes) {
  constexpr ptrdiff_t kSide = kSideBytes / kSize;
  constexpr std::make_index_sequence<kBytes> kEachByte;
  typename VectorOf<kBytes>::Type rows[kSide], zipped[kSide];
  WEFT_UNROLL
  for (ptrdiff_t i = 0; i < kSide; ++i) {
    rows[i] = load_sides(from + smaller(i, loads - 1) * from_stride, kSide * from_stride, kEachByte);
  }
  WEFT_UNROLL
  for (int round = 0; round < __builtin_ctz(kSide); ++round) {
    WEFT_UNROLL
    for (ptrdiff_t i = 0; i < kSide / 2; ++i) {
      zipped[2 * i] = zip<kSize, 0>(rows[i], rows[i + kSide / 2], kEachByte);
      zipped[2 * i + 1] = zip<kSize, 1>(rows[i], rows[i + kSide / 2], kEachByte);
    }
    WEFT_UNROLL
    for (ptrdiff_t i = 0; i < kSide; ++i) rows[i] = zipped[i];
  }
  WEFT_UNROLL
  for (ptrdiff_t i = 0; i < kSide; ++i) {
    if (i < stores) store(to + i * to_stride, rows[i]);
  }
}

// Goes by blocks that use whole cache lines on both sides. Squares at the edges overlap their neighbours.
template <size_t kSize, size_t kBytes>
void transpose_by_squares(const MoveBlock block) {
  constexpr ptrdiff_t kStep = kSize, kHeight = kSideBytes / kStep, kWidth = kBytes / kSize;
  // Rows a large power of two apart compete for the same few sets of the cache.
  const ptrdiff_t side = (block.inner.from % 2048 == 0 || block.outer.to % 2048 == 0 ? 64 : 128) / kStep;
  const auto rows = static_cast<ptrdiff_t>(block.outer.count), columns = static_cast<ptrdiff_t>(block.inner.count);
  for (ptrdiff_t top = 0; top < rows; top += side) {
    for (ptrdiff_t left = 0; left < columns; left += side) {
      for (ptrdiff_t y = top; y < smaller(top + side, rows); y += kHeight) {
        for (ptrdiff_t x = left; x < smaller(left + side, columns); x += kWidth) {
          const ptrdiff_t row = smaller(y, rows - kHeight), column = smaller(x, columns - kWidth);
          transpose_squares<kSize, kBytes>(
              advance<char>(block.from, column * block.inner.from + row * kStep), block.inner.from,
              advance<char>(block.to, row * block.outer.to + column * kStep), block.outer.to);
        }
      }
    }
  }
}

// Between a few rows and one run that has their elements in turn. Compilers turn these loops into shuffles.
template <class Element, ptrdiff_t kRows, bool kToRows>
[[gnu::noinline]] void weave(const char* __restrict from, char* __restrict to, ptrdiff_t row_stride, ptrdiff_t count) {
  constexpr ptrdiff_t kStep = sizeof(Element);
  for (ptrdiff_t i = 0; i < count; ++i) {
    WEFT_UNROLL
    for (ptrdiff_t row = 0; row < kRows; ++row) {
      const ptrdiff_t in_rows = row * row_stride + i * kStep, in_run = (i * kRows + row) * kStep;
      store(to + (kToRows ? in_rows : in_run), load_as<Element>(from + (kToRows ? in_run : in_rows)));
    }
  }
}

template <class Element, bool kToRows, ptrdiff_t kRows = 4>
bool try_weaving(const MoveBlock& block) {
  const MoveLoop &few = kToRows ? block.outer : block.inner, &many = kToRows ? block.inner : block.outer;
  if (few.count == kRows && (kToRows ? many.from : many.to) == kRows * ptrdiff_t{sizeof(Element)}) {
    weave<Element, kRows, kToRows>(static_cast<const char*>(block.from), static_cast<char*>(block.to),
                                   kToRows ? few.to : few.from, static_cast<ptrdiff_t>(many.count));
    return true;
  }
  if constexpr (kRows > 2) return try_weaving<Element, kToRows, kRows - 1>(block);
  return false;
}

// Between more rows than are woven, but fewer than a square has, and one run that has their elements in turn. Each side
// of a square reaches into the run's next elements, so the last are left to `copy`.
template <size_t kSize, bool kToRows>
bool try_thin_squares(MoveBlock block) {
  constexpr ptrdiff_t kStep = kSize, kSide = kSideBytes / kStep, kWidth = kToRows ? kVectorBytes / kStep : kSide;
  const MoveLoop few = kToRows ? block.outer : block.inner;
  MoveLoop& many = kToRows ? block.inner : block.outer;
  const auto rows = static_cast<ptrdiff_t>(few.count);
  if (rows >= kSide || (kToRows ? many.from : many.to) != rows * kStep) return false;
  for (const size_t spare = kSide / few.count; many.count > kWidth + spare; many.count -= kWidth) {
    transpose_squares<kSize, kWidth * kStep>(advance<char>(block.from, 0), block.inner.from, advance<char>(block.to, 0),
                                             block.outer.to, kToRows ? kSide : rows, kToRows ? rows : kSide);
    block.from = advance<char>(block.from, kWidth * many.from);
    block.to = advance<char>(block.to, kWidth * many.to);
  }
  copy(block);
  return true;
}

template <class Element>
bool try_transposing(const MoveBlock& block) {
  constexpr size_t kSize = sizeof(Element);
  if (block.outer.count * kSize >= kSideBytes && block.inner.count * kSize >= kSideBytes) {
    if (block.inner.count * kSize >= kVectorBytes) {
      transpose_by_squares<kSize, kVectorBytes>(block);
    } else {
      transpose_by_squares<kSize, kSideBytes>(block);
    }
    return true;
  }
  if constexpr (kSize < 8) {
    if (try_weaving<Element, true>(block) || try_weaving<Element, false>(block)) return true;
  }
  if constexpr (kSize < 4) return try_thin_squares<kSize, true>(block) || try_thin_squares<kSize, false>(block);
  return false;
}

// Packs runs of 3 bytes four at a time, since many small misaligned stores are slow. Each load and store takes in some
// of the next runs too, so the source must have no gaps, and the last runs are left to `copy`.
void transpose_triples(MoveBlock block) {
  using Four = uint32_t __attribute__((vector_size(16)));
  const auto done = static_cast<ptrdiff_t>((block.inner.count - smaller<size_t>(block.inner.count, 2)) / 4 * 4);
  const ptrdiff_t stride = block.inner.from;
  for_each_run({block.from, block.to, 12, {static_cast<size_t>(done / 4), 4 * stride, 12}, block.outer},
               [&](const char* from, char* to) WEFT_INLINE_LAMBDA {
                 const auto run = [&](ptrdiff_t i) WEFT_INLINE_LAMBDA { return load_as<uint32_t>(from + i * stride); };
                 const auto runs = bits_as<VectorOf<kSideBytes>::Type>(Four{run(0), run(1), run(2), run(3)});
                 store(to, __builtin_shufflevector(runs, runs, 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 15, 15, 15, 15));
               });
  block.from = advance<char>(block.from, done * stride);
  block.to = advance<char>(block.to, done * 3);
  block.inner.count -= done;
  copy(block);
}

void transpose(const MoveBlock& block) {
  const size_t bytes = block.bytes;
  if ((bytes == 1 && try_transposing<uint8_t>(block)) || (bytes == 2 && try_transposing<uint16_t>(block)) ||
      (bytes == 4 && try_transposing<uint32_t>(block)) || (bytes == 8 && try_transposing<uint64_t>(block))) {
    return;
  }
  if (block.outer.count > block.inner.count) return copy({block.from, block.to, bytes, block.outer, block.inner});
  const bool gapless = block.inner.from == static_cast<ptrdiff_t>(block.outer.count * bytes);
  if (bytes == 3 && gapless) {
    transpose_triples(block);
  } else {
    copy(block);
  }
}

}  // namespace

extern const MovementKernels WEFT_EXPORTED(movement) = {
    .copy = copy, .fill = fill, .transpose = transpose, .gather = gather};

}  // namespace weft
