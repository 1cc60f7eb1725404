// Which operations there are, and which tensors each can be given. An operation's family is its number over 100.
#pragma once

#include <algorithm>

#include "support/random.h"

namespace weft::test {

// Every operation that the library has a name for.
const std::vector<weft_op>& all_operations();

inline bool is_among(weft_op op, std::initializer_list<weft_op> ops) { return std::ranges::count(ops, op) != 0; }

// Any but the 4-bit ones.
inline weft_type any_type(Random& random) { return static_cast<weft_type>(random.between(WEFT_F32, WEFT_QU8)); }

// Whether a valid node of modest cost can be made around this tensor. Its elements do not matter.
bool suits(weft_op op, const Tensor& x);
// A small tensor that suits the operation.
Tensor random_subject(weft_op op, Random& random);

}  // namespace weft::test
