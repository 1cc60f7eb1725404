// What the reference's operations share to store their results.
#pragma once

#include "reference/reference.h"

namespace weft::test {

// Stores a real result with the node's bounds. A quantised output takes NaN as 0, and its bounds as codes.
void set_result(const Evaluation& e, size_t i, double real);

// Stores a whole result with the node's bounds rounded to whole numbers, saturating.
void set_whole_result(const Evaluation& e, size_t i, int64_t whole);

// The low bits of a number that an integer type keeps.
int64_t wrapped(uint64_t number, weft_type type);

}  // namespace weft::test
