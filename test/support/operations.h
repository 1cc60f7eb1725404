// Which operations there are, and which tensors each can be given.
#pragma once

#include <algorithm>

#include "support/random.h"

namespace weft::test {

// Every operation that the library has a name for.
const std::vector<weft_op>& all_operations();

inline bool is_among(weft_op op, std::initializer_list<weft_op> ops) { return std::ranges::count(ops, op) != 0; }

// The header numbers each family from a hundred of its own.
enum class Family {
  kUnary = 1,
  kBinary,
  kReduction,
  kNormalization,
  kProduct,
  kResampling,
  kMovement,
  kDetection,
  kCustom,
};
inline Family family_of(weft_op op) { return static_cast<Family>(op / 100); }
inline bool is_elementwise(weft_op op) { return family_of(op) == Family::kUnary || family_of(op) == Family::kBinary; }

inline bool gives_bools(weft_op op) {
  return is_among(op, {WEFT_OP_EQUAL, WEFT_OP_NOT_EQUAL, WEFT_OP_LESS, WEFT_OP_LESS_EQUAL, WEFT_OP_GREATER,
                       WEFT_OP_GREATER_EQUAL, WEFT_OP_LOGICAL_NOT, WEFT_OP_LOGICAL_AND, WEFT_OP_LOGICAL_OR});
}

// Every type that the library has a name for.
const std::vector<weft_type>& all_types();
// Those of a byte or more, which any tensor may have.
const std::vector<weft_type>& element_types();
inline weft_type any_type(Random& random) { return element_types()[random.bits() % element_types().size()]; }

// Whether a valid node of modest cost can be made around this tensor. Its elements do not matter.
bool suits(weft_op op, const Tensor& x);
// A small tensor that suits the operation.
Tensor random_subject(weft_op op, Random& random);

}  // namespace weft::test
