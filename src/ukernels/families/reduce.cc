#include "ukernels/reduce.h"

#include "ukernels/simd/map.h"

namespace weft {
namespace {

// A reduction gives its types, an identity, `prepare` for loaded elements, and `combine` for vectors or totals.
struct FloatReduction {
  using Element = float;
  using Total = float;
  WEFT_INLINE static Floats prepare(Floats x, const ReduceBlock& /*block*/) { return x; }
};

struct ByteReduction {
  using Element = uint8_t;
  using Total = int64_t;
  WEFT_INLINE static Ints prepare(Ints x, const ReduceBlock& block) { return x ^ block.codes.flip; }
};

template <class Base>
struct Sum : Base {
  static constexpr int kIdentity = 0;
  template <class T>
  WEFT_INLINE static T combine(T a, T b) {
    return a + b;
  }
};

struct FloatSquares : Sum<FloatReduction> {
  WEFT_INLINE static Floats prepare(Floats x, const ReduceBlock& /*block*/) { return x * x; }
};

struct ByteSquares : Sum<ByteReduction> {
  WEFT_INLINE static Ints prepare(Ints x, const ReduceBlock& block) {
    const Ints steps = (x ^ block.codes.flip) - block.codes.zero;
    return steps * steps;
  }
};

struct Product : FloatReduction {
  static constexpr int kIdentity = 1;
  template <class T>
  WEFT_INLINE static T combine(T a, T b) {
    return a * b;
  }
};

template <bool kMax>
struct FloatExtreme : FloatReduction {
  static constexpr float kIdentity = kMax ? -kInfinity : kInfinity;
  WEFT_INLINE static Floats combine(Floats a, Floats b) { return kMax ? maximum(a, b) : minimum(a, b); }
  WEFT_INLINE static float combine(float a, float b) { return combine(splat(a), splat(b))[0]; }
};

struct ByteMax : ByteReduction {
  static constexpr int kIdentity = 0;
  template <class T>
  WEFT_INLINE static T combine(T a, T b) {
    return a < b ? b : a;
  }
};

// What kMostReducedRows is for columns.
constexpr size_t kRunColumns = 4096;

template <class R>
WEFT_INLINE auto reduced_lanes(const typename R::Element* x, size_t count, const ReduceBlock& block) {
  return R::prepare(load_elements(x, count), block);
}

template <class R>
WEFT_INLINE auto identity_lanes() {
  return decltype(reduced_lanes<R>(nullptr, 0, {})){} + R::kIdentity;
}

// `kVectors` vectors of columns, the last with `count` lanes. Even and odd rows are kept apart to hide latency.
template <class R, size_t kVectors>
WEFT_INLINE void reduce_strip(const ReduceBlock& block, size_t column, size_t count) {
  using Element = typename R::Element;
  auto* totals = static_cast<typename R::Total*>(block.totals) + column;
  const Element* x = static_cast<const Element*>(block.input) + column;
  decltype(identity_lanes<R>()) even[kVectors], odd[kVectors];
  const auto take_row = [&](auto& partial) WEFT_INLINE_LAMBDA {
    WEFT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      partial[v] = R::combine(partial[v], reduced_lanes<R>(x + v * kLanes, count, block));
    }
  };
  WEFT_UNROLL
  for (size_t v = 0; v < kVectors; ++v) even[v] = odd[v] = identity_lanes<R>();
  for (size_t left = block.rows;;) {
    take_row(even);
    if (--left == 0) break;
    x = advance<Element>(x, block.row_stride);
    take_row(odd);
    if (--left == 0) break;
    x = advance<Element>(x, block.row_stride);
  }
  WEFT_UNROLL
  for (size_t v = 0; v < kVectors; ++v) {
    const auto partial = R::combine(even[v], odd[v]);
    auto* total = totals + v * kLanes;
    if constexpr (sizeof(Element) == 4) {
      store(total, R::combine(load(total, count), partial), count);
    } else {
      for (size_t i = 0; i < count; ++i) total[i] = R::combine(total[i], int64_t{partial[i]});
    }
  }
}

template <class R, size_t kVectors>
void reduce_down(const ReduceBlock& given) {
  const ReduceBlock block = given;  // A copy, which stores cannot alias.
  size_t column = 0;
  if constexpr (kVectors != kOneLoop) {
    for (; column + kVectors * kLanes <= block.columns; column += kVectors * kLanes) {
      reduce_strip<R, kVectors>(block, column, kLanes);
    }
  }
  for (column = opaque(column); column < block.columns; column += kLanes) {
    reduce_strip<R, 1>(block, column, smaller(kLanes, block.columns - column));
  }
}

// Up to this many vectors, folding a row's lanes would cost as much as reading it, so rows are folded together.
constexpr size_t kShortRowVectors = 16;

// Calls `body(rows, first, count)` for each run of rows that are folded together. A short run repeats its last row.
template <class Element, class Body>
WEFT_INLINE void for_each_row_group(const ReduceBlock& block, Body body) {
  for (size_t first = 0; first < block.rows; first += kFoldedTogether) {
    const Element* rows[kFoldedTogether];
    WEFT_UNROLL
    for (size_t r = 0; r < kFoldedTogether; ++r) {
      rows[r] = advance<Element>(block.input, smaller(first + r, block.rows - 1) * block.row_stride);
    }
    body(rows, first, smaller(kFoldedTogether, block.rows - first));
  }
}

template <class R>
WEFT_INLINE void reduce_short_rows(const ReduceBlock& block) {
  const auto combine = [](Floats a, Floats b) WEFT_INLINE_LAMBDA { return R::combine(a, b); };
  const Floats identity = identity_lanes<R>();
  const size_t rest = block.columns % kLanes, whole = block.columns - rest;
  for_each_row_group<float>(block, [&](const auto& rows, size_t first, size_t count) WEFT_INLINE_LAMBDA {
    Floats partial[kFoldedTogether];
    WEFT_UNROLL
    for (size_t r = 0; r < kFoldedTogether; ++r) {
      partial[r] = first_lanes(rest) ? R::prepare(load_first(rows[r] + whole, rest), block) : identity;
    }
    for (size_t i = 0; i < whole; i += kLanes) {
      WEFT_UNROLL
      for (size_t r = 0; r < kFoldedTogether; ++r) {
        partial[r] = combine(partial[r], R::prepare(load(rows[r] + i), block));
      }
    }
    float* totals = static_cast<float*>(block.totals) + first;
    store(totals, combine(load(totals, count), fold_each(partial, combine)), count);
  });
}

template <class R>
void reduce_along(const ReduceBlock& given) {
  const ReduceBlock block = given;
  if constexpr (sizeof(typename R::Element) == sizeof(float)) {
    if (block.columns <= kShortRowVectors * kLanes) return reduce_short_rows<R>(block);
  }
  using Total = typename R::Total;
  const auto identity = identity_lanes<R>();
  const auto combine = [](auto a, auto b) WEFT_INLINE_LAMBDA { return R::combine(a, b); };
  for (size_t row = 0; row < block.rows; ++row) {
    Total& total = static_cast<Total*>(block.totals)[row];
    for (size_t first = 0; first < block.columns; first += kRunColumns) {
      const auto* x = advance<typename R::Element>(block.input, row * block.row_stride) + first;
      const auto partial =
          fold_row(smaller(kRunColumns, block.columns - first), identity, combine,
                   [&](size_t i, size_t count) WEFT_INLINE_LAMBDA { return reduced_lanes<R>(x + i, count, block); });
      total = R::combine(total, Total{partial});
    }
  }
}

template <class R, size_t kVectors = kOneLoop>
constexpr ReduceKernelPair kReduction = {reduce_down<R, kVectors>, reduce_along<R>};

// Sums and maxima of bytes are exact in any order, so they take a whole vector of bytes at a time. A partial result
// holds those of the even and of the odd bytes, in 16 bits each.
template <class R>
struct BytePartial {
  static constexpr size_t kMostVectors = 256;
  Ushorts even{}, odd{};

  WEFT_INLINE void take(Bytes x) {
    if constexpr (__is_same(R, ByteMax)) {
      even = bits_as<Ushorts>(R::combine(bits_as<Bytes>(even), x));  // It holds both until settle().
    } else {
      even += bits_as<Ushorts>(x);  // It also gains 256 times the odd bytes, until settle().
      odd += bits_as<Ushorts>(x) >> 8;
    }
  }

  WEFT_INLINE void settle() {
    if constexpr (__is_same(R, ByteMax)) odd = even >> 8;
    even -= odd << 8;
  }

  // Each lane combines four bytes' results.
  WEFT_INLINE Ints lanes() const {
    const auto halves = [](Ushorts x) WEFT_INLINE_LAMBDA {
      return R::combine(bits_as<Ints>(x) & 0xFFFF, bits_as<Ints>(bits_as<Uints>(x) >> 16));
    };
    return R::combine(halves(even), halves(odd));
  }
};

// Rare, and long where there are no masks.
[[gnu::noinline]] Bytes load_last_bytes(const uint8_t* from, size_t count) { return load_bytes<Bytes>(from, count); }

// Reduces rows of at least a vector. Column c goes to total c % `period`.
template <class R>
WEFT_INLINE void reduce_byte_band(const uint8_t* x, size_t rows, size_t columns, size_t stride, size_t period,
                                  const ReduceBlock& block) {
  auto* totals = static_cast<int64_t*>(block.totals);
  const auto flip = static_cast<uint8_t>(block.codes.flip);
  for (size_t next = 0, total = 0; next < columns; next += kVectorBytes) {
    const size_t first = smaller(next, columns - kVectorBytes);  // The last strip overlaps the one before.
    BytePartial<R> partial;
    for (size_t row = 0; row < rows; ++row) partial.take(load_as<Bytes>(x + row * stride + first) ^ flip);
    partial.settle();
    uint16_t results[2][kVectorBytes / 2];
    store(results[0], partial.even);
    store(results[1], partial.odd);
    if (first == next && total + kVectorBytes <= period) {
      // Compilers turn this loop into vectors.
      for (size_t i = 0; i < kVectorBytes / 2; ++i) {
        totals[total + 2 * i] = R::combine(totals[total + 2 * i], int64_t{results[0][i]});
        totals[total + 2 * i + 1] = R::combine(totals[total + 2 * i + 1], int64_t{results[1][i]});
      }
      total = total + kVectorBytes == period ? 0 : total + kVectorBytes;
      continue;
    }
    for (size_t i = next - first; i < kVectorBytes; i = opaque(i + 1)) {
      totals[total] = R::combine(totals[total], int64_t{results[i % 2][i / 2]});
      total = total + 1 == period ? 0 : total + 1;
    }
  }
}

// Narrow rows without gaps are read several at a time, as one wide row.
template <class R>
void reduce_bytes_down(const ReduceBlock& given) {
  ReduceBlock block = given;
  size_t joined = 1;
  if (block.row_stride == block.columns) {
    // More rows waste less of the last vector, but every column then has a total to bring up to date.
    const auto wastes_much = [&] {
      return joined * block.columns < 4 * kVectorBytes && joined * block.columns % kVectorBytes != 0;
    };
    while (joined * block.columns < kVectorBytes ||
           (wastes_much() && block.rows > joined * BytePartial<R>::kMostVectors)) {
      ++joined;
    }
  }
  while (joined * block.columns >= kVectorBytes && block.rows >= joined) {
    const size_t rows = smaller(block.rows / joined, BytePartial<R>::kMostVectors), stride = joined * block.row_stride;
    reduce_byte_band<R>(advance<uint8_t>(block.input, 0), rows, joined * block.columns, stride, block.columns, block);
    block.rows -= rows * joined;
    if (block.rows != 0) block.input = advance<uint8_t>(block.input, rows * stride);
  }
  if (block.rows != 0) reduce_down<R, kOneLoop>(block);
}

template <class R>
void reduce_bytes_along(const ReduceBlock& given) {
  const ReduceBlock block = given;
  const auto flip = static_cast<uint8_t>(block.codes.flip);
  const size_t rest = block.columns % kVectorBytes, whole = block.columns - rest;
  Bytes wanted{};
  WEFT_UNROLL
  for (size_t i = 0; i < kVectorBytes; ++i) wanted[i] = static_cast<uint8_t>(i);
  wanted = bits_as<Bytes>(wanted < static_cast<uint8_t>(rest));
  const uint8_t* end = advance<uint8_t>(block.input, (block.rows - 1) * block.row_stride + block.columns);
  for_each_row_group<uint8_t>(block, [&](const auto& rows, size_t first, size_t count) WEFT_INLINE_LAMBDA {
    int64_t* totals = static_cast<int64_t*>(block.totals) + first;
    // A row's last bytes come with those that follow them, where those are still within the block.
    const bool may_overread = static_cast<size_t>(end - rows[kFoldedTogether - 1]) >= whole + kVectorBytes;
    size_t done = 0;
    do {
      const size_t stop = smaller(whole, done + (BytePartial<R>::kMostVectors - 1) * kVectorBytes);
      Ints lanes[kFoldedTogether] = {};
      WEFT_UNROLL
      for (size_t r = 0; r < kFoldedTogether; ++r) {
        if (r >= count) break;
        BytePartial<R> partial;
        for (size_t i = done; i < stop; i += kVectorBytes) partial.take(load_as<Bytes>(rows[r] + i) ^ flip);
        if (done == 0 && rest != 0) {
          partial.take(
              ((may_overread ? load_as<Bytes>(rows[r] + whole) : load_last_bytes(rows[r] + whole, rest)) ^ flip) &
              wanted);
        }
        partial.settle();
        lanes[r] = partial.lanes();
      }
      const Ints folded = fold_each(lanes, [](Ints a, Ints b) WEFT_INLINE_LAMBDA { return R::combine(a, b); });
      WEFT_UNROLL
      for (size_t r = 0; r < kFoldedTogether; ++r) {
        if (r < count) totals[r] = R::combine(totals[r], int64_t{folded[r]});
      }
      done = stop;
    } while (done < whole);
  });
}

WEFT_INLINE Ints rank_of(Ints x, int32_t flip) { return x ^ flip; }
WEFT_INLINE Ints rank_of(Floats x, int32_t flip) {
  // Adding 0 makes the two zeros one.
  const auto bits = bits_as<Ints>(x + 0.0F);
  return is_nan(x) ? splat(INT32_MAX) : bits ^ (bits >> 31 & INT32_MAX) ^ flip;
}

WEFT_INLINE void keep_highest_key(int64_t& total, int32_t rank, uint32_t position) {
  total = larger(total, int64_t{rank} * (int64_t{1} << 32) + ~position);
}

WEFT_INLINE void keep_highest_keys(int64_t* totals, Ints ranks, Uints positions) {
  using Keys = int64_t __attribute__((vector_size(2 * kVectorBytes)));
  const Keys keys =
      __builtin_convertvector(ranks, Keys) * (int64_t{1} << 32) + __builtin_convertvector(~positions, Keys);
  WEFT_UNROLL
  for (size_t half = 0; half < 2; ++half) {
    using Some = int64_t __attribute__((vector_size(kVectorBytes)));
    const auto offered = load_as<Some>(advance<char>(&keys, half * kVectorBytes));
    const auto held = load_as<Some>(totals + half * kLanes / 2);
    store(totals + half * kLanes / 2, offered > held ? offered : held);
  }
}

// For each lane, the highest rank so far and where it first came.
struct Leaders {
  Ints ranks = splat(INT32_MIN), places{};

  WEFT_INLINE void offer(Ints rank, Ints place) {
    places = rank > ranks ? place : places;
    ranks = rank > ranks ? rank : ranks;
  }
};

template <class Element>
[[gnu::noinline]] void arg_max_down(const ReduceBlock& given) {
  const ReduceBlock block = given;
  for (size_t column = 0; column < block.columns; column += kLanes) {
    const size_t count = smaller(kLanes, block.columns - column);
    Leaders leaders;
    for (size_t row = 0; row < block.rows; ++row) {
      const Element* x = advance<Element>(block.input, row * block.row_stride) + column;
      leaders.offer(rank_of(load_elements(x, count), block.codes.flip), splat(static_cast<int32_t>(row)));
    }
    int64_t* totals = static_cast<int64_t*>(block.totals) + column;
    if (count == kLanes) {
      keep_highest_keys(totals, leaders.ranks, bits_as<Uints>(leaders.places) + block.position);
      continue;
    }
    for (size_t i = 0; i < opaque(count); ++i) {
      keep_highest_key(totals[i], leaders.ranks[i], block.position + leaders.places[i]);
    }
  }
}

// Rows shorter than this are transposed, so that each lane has a row of its own.
constexpr size_t kShortArgMaxRow = 10;

template <class Element>
void arg_max_short_rows(const ReduceBlock& block) {
  constexpr size_t kBatch = 128;
  Element turned[kShortArgMaxRow * kBatch];
  for (size_t first = 0; first < block.rows; first += kBatch) {
    const size_t rows = smaller(kBatch, block.rows - first);
    for (size_t i = 0; i < block.columns; ++i) {
      const Element* x = advance<Element>(block.input, first * block.row_stride) + i;
#pragma GCC unroll 4
      for (size_t row = 0; row < rows; ++row) turned[i * kBatch + row] = *advance<Element>(x, row * block.row_stride);
    }
    arg_max_down<Element>({turned, block.columns, rows, kBatch * sizeof(Element),
                           static_cast<int64_t*>(block.totals) + first, block.position, block.codes});
  }
}

template <class Element>
void arg_max_along(const ReduceBlock& given) {
  const ReduceBlock block = given;
  if (block.columns < kShortArgMaxRow) return arg_max_short_rows<Element>(block);
  for (size_t row = 0; row < block.rows; ++row) {
    const Element* x = advance<Element>(block.input, row * block.row_stride);
    Leaders leaders;
    if (block.columns < kLanes) {
      const Ints ranks = rank_of(load_elements(x, block.columns), block.codes.flip);
      leaders.offer(first_lanes(block.columns) ? ranks : leaders.ranks, lane_numbers());
    } else {
      for (size_t next = 0; next < block.columns; next += kLanes) {
        // The last vector overlaps the one before, which cannot change the winner.
        const size_t i = smaller(next, block.columns - kLanes);
        leaders.offer(rank_of(load_elements(x + i, kLanes), block.codes.flip),
                      lane_numbers() + static_cast<int32_t>(i));
      }
    }
    const int32_t best = fold_lanes(leaders.ranks, [](Ints a, Ints b) WEFT_INLINE_LAMBDA { return a > b ? a : b; });
    const int32_t place = fold_lanes(leaders.ranks == best ? leaders.places : splat(INT32_MAX),
                                     [](Ints a, Ints b) WEFT_INLINE_LAMBDA { return a < b ? a : b; });
    keep_highest_key(static_cast<int64_t*>(block.totals)[row], best, block.position + place);
  }
}

}  // namespace

extern const ReduceKernels WEFT_EXPORTED(reduce) = {
    .sum = kReduction<Sum<FloatReduction>, kFourVectors>,
    .sum_of_squares = kReduction<FloatSquares>,
    .product = kReduction<Product>,
    .min = kReduction<FloatExtreme<false>>,
    .max = kReduction<FloatExtreme<true>, 2>,
    .byte_sum = {reduce_bytes_down<Sum<ByteReduction>>, reduce_bytes_along<Sum<ByteReduction>>},
    .byte_sum_of_squares = kReduction<ByteSquares>,
    .byte_max = {reduce_bytes_down<ByteMax>, reduce_bytes_along<ByteMax>},
    .float_arg_max = {arg_max_down<float>, arg_max_along<float>},
    .i32_arg_max = {arg_max_down<int32_t>, arg_max_along<int32_t>},
    .byte_arg_max = {arg_max_down<uint8_t>, arg_max_along<uint8_t>},
};

}  // namespace weft
