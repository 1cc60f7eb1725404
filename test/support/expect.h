// Comparisons of the library's results with the reference's or with given values.
#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "support/test_graph.h"

namespace weft::test {

// How far a float may be from the reference: absolute + relative * |reference|, plus a 16-bit type's own rounding.
// All other types must match exactly.
struct Tolerance {
  double absolute = 1e-5, relative = 1e-5;
};
constexpr Tolerance kExact{0, 0};

// MinGW's C library, which both Weft and the reference ask about huge angles, reduces them with too few digits of pi.
#ifdef __MINGW32__
constexpr bool kLibraryTakesHugeAngles = false;
#else
constexpr bool kLibraryTakesHugeAngles = true;
#endif

// The levels that this processor runs, from the portable one up.
std::vector<const char*> runnable_levels();

// NaN matches NaN, and an infinity only itself.
testing::AssertionResult outputs_match(const std::vector<Tensor>& got, const std::vector<Tensor>& wanted,
                                       Tolerance tolerance);
testing::AssertionResult same_bits(const std::vector<Tensor>& a, const std::vector<Tensor>& b);

// The check that every operator goes through. At each level, with buffers against no-access pages on either side, the
// graph must match the reference and give the same bits however its work is partitioned.
void expect_matches_reference(const TestGraph& graph, Tolerance tolerance = {}, weft_runtime_options options = {});

// The first output must have these real values, at every level.
void expect_values(const TestGraph& graph, const std::vector<double>& values, Tolerance tolerance = {});

// Define, create or invoke must fail with this status, and a message that has these words in it.
void expect_refused(const TestGraph& graph, weft_status status, const std::string& words);

// Runs `body` with `count` seeds, and stops at the first that fails. The variable WEFT_TEST_SEED picks one seed, and
// WEFT_TEST_SCALE multiplies the count.
void for_each_seed(size_t count, const std::function<void(Random&)>& body);
// False when those variables leave seeds out, so that claims about all of them together cannot be checked.
bool runs_all_seeds();

}  // namespace weft::test
