// GEMM steps with inner loops of their own, for processors that multiply by one lane of a vector or by small matrices.
#pragma once

#include <utility>

#include "ukernels/families/gemm_skeleton.h"

namespace weft {
namespace {

#ifdef WEFT_SIMD_BY_LANE
// For a step that takes 32 or 16 bits of each row. One load of a row serves four or eight steps.
template <class Step>
struct ByLane : Step {
  static constexpr bool kOwnLoop = true;
  static constexpr size_t kStepBytes = Step::kDepthStep * Step::kInputBytes,
                          kStepsPerPrefetch = kVectorBytes / kStepBytes;

  template <size_t kRows, size_t kVectors, class Sum, class Weights>
  WEFT_INLINE static void multiply(const char* const (&rows)[kRows], size_t bytes, Weights& weights,
                                   Sum (&sums)[kRows][kVectors]) {
    Bytes inputs[kRows];
    size_t k = 0;
    // Small tiles are rare or wait for memory, so they are not worth the code.
    constexpr bool kLarge = Weights::kIsHot && kRows * kVectors >= kRegisters * 5 / 16;
    const size_t whole = bytes - bytes % kVectorBytes;
    for (; kLarge && k != whole; k = in_register(k + kVectorBytes)) {
      WEFT_UNROLL
      for (size_t r = 0; r < kRows; ++r) inputs[r] = load_as<Bytes>(rows[r] + k);
      steps(std::make_index_sequence<kVectorBytes / kStepBytes * kVectors>(), inputs, weights, sums);
    }
    WEFT_NO_UNROLL
    for (k = in_register(k); k < bytes; k += kStepBytes) {
      WEFT_UNROLL
      for (size_t r = 0; r < kRows; ++r) inputs[r] = bits_as<Bytes>(Step::load_input(rows[r] + k));
      steps(std::make_index_sequence<kVectors>(), inputs, weights, sums);
    }
  }

  // Turn t takes vector t % kVectors of step t / kVectors. Its weights are loaded two turns early, since a core that
  // runs in order would wait for them.
  template <size_t... kTurn, size_t kRows, size_t kVectors, class Sum, class Weights>
  WEFT_INLINE static void steps(std::index_sequence<kTurn...> /*turns*/, const Bytes (&inputs)[kRows], Weights& weights,
                                Sum (&sums)[kRows][kVectors]) {
    constexpr size_t kTurns = sizeof...(kTurn), kEarly = 2;
    decltype(Step::load_weights(nullptr)) loaded[kTurns];
    const auto load_turn = [&](size_t turn) WEFT_INLINE_LAMBDA {
      if (turn >= kTurns) return;
      loaded[turn] = Step::load_weights(weights.at(turn % kVectors));
      if constexpr (Step::kDepthStep == 2) loaded[turn] = part_pairs(loaded[turn]);
      if (turn % kVectors == kVectors - 1) weights.next();
    };
    const auto take_turn = [&]<size_t kOwn>() WEFT_INLINE_LAMBDA {
      load_turn(kOwn + kEarly);
      loaded[kOwn] = in_order(loaded[kOwn]);
      WEFT_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        Sum& sum = sums[r][kOwn % kVectors];
        sum = add_lane_products<kOwn / kVectors>(sum, inputs[r], loaded[kOwn]);
      }
    };
    weights.prefetch();
    WEFT_UNROLL
    for (size_t turn = 0; turn < kEarly; ++turn) {
      load_turn(turn);
      asm volatile("" : : : "memory");  // Two loads that were joined would take longer.
    }
    (take_turn.template operator()<kTurn>(), ...);
  }

  // No load passes this point.
  template <class Vector>
  WEFT_INLINE static Vector in_order(Vector value) {
    asm volatile("" : "+w"(value) : : "memory");
    return value;
  }
};

// Each row's inputs need a register too.
template <size_t kVectors>
constexpr size_t kByLaneRows = (kRegisters - kVectors - 1) / (kVectors + 1);

template <class Step, size_t /*kRows*/, size_t kVectors, bool kForManyRows = true>
using WordGemm = Gemm<ByLane<Step>, kByLaneRows<kVectors>, kVectors, kForManyRows>;
#else
// The best kernel for a step that takes 32 bits of each row.
template <class Step, size_t kRows, size_t kVectors, bool kForManyRows = true>
using WordGemm = Gemm<Step, kRows, kVectors, kForManyRows>;
#endif

#ifdef WEFT_SIMD_OCTETS
// Two rows by two columns by eight bytes in one instruction. An odd last row is paired with itself.
template <class Step>
struct ByOctets : Step {
  static constexpr bool kOwnLoop = true;
  static constexpr size_t kDepthStep = 8, kWeightBytes = 2 * kVectorBytes;
  static constexpr double kRate = 2 * Step::kRate;

  // Turns two rows of four columns into two squares, or back.
  WEFT_INLINE static void exchange(Ints a, Ints b, Ints& first, Ints& second) {
    first = __builtin_shufflevector(a, b, 0, 1, 4, 5);
    second = __builtin_shufflevector(a, b, 2, 3, 6, 7);
  }

  template <size_t kRows, size_t kVectors, class Weights>
  WEFT_INLINE static void multiply(const char* const (&rows)[kRows], size_t bytes, Weights& weights,
                                   Ints (&sums)[kRows][kVectors]) {
    using Octets = uint64_t __attribute__((vector_size(kVectorBytes)));
    constexpr size_t kPairs = (kRows + 1) / 2;
    const auto partner = [](size_t pair) WEFT_INLINE_LAMBDA { return smaller(2 * pair + 1, kRows - 1); };
    Ints squares[kPairs][2 * kVectors];
    for_tile<kPairs, kVectors>([&](size_t p, size_t v) WEFT_INLINE_LAMBDA {
      exchange(sums[2 * p][v], sums[partner(p)][v], squares[p][2 * v], squares[p][2 * v + 1]);
    });
    size_t k = 0;
    do {
      Bytes inputs[kPairs];
      WEFT_UNROLL
      for (size_t p = 0; p < kPairs; ++p) {
        inputs[p] = bits_as<Bytes>(Octets{load_as<uint64_t>(rows[2 * p] + k), load_as<uint64_t>(rows[partner(p)] + k)});
      }
      for_tile<2 * kVectors, kPairs>([&](size_t i, size_t p) WEFT_INLINE_LAMBDA {
        squares[p][i] =
            multiply_octets(squares[p][i], inputs[p], load_as<Bytes>(weights.at(i / 2) + i % 2 * kVectorBytes));
      });
      weights.prefetch();
      weights.next();
      k += kDepthStep;
    } while (k != bytes);
    for_tile<kPairs, kVectors>([&](size_t p, size_t v) WEFT_INLINE_LAMBDA {
      exchange(squares[p][2 * v], squares[p][2 * v + 1], sums[2 * p][v], sums[partner(p)][v]);
    });
  }
};
#endif

}  // namespace
}  // namespace weft
