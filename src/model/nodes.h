// Short names for the common nodes, so that a rule reads as its formula: `select(less(x, 0), slope * x, x)`.
// None of them looks at a size, so none pins one. A negative axis counts from the last.
#pragma once

#include "model/builder.h"

namespace weft::model {

// A Value, or a number that takes the type of the Value beside it.
struct Operand {
  Operand(Value tensor) : value(tensor) {}
  Operand(double constant) : number(constant), is_number(true) {}
  Value beside(Value other) const;

  Value value;
  double number = 0;
  bool is_number = false;
};

// ---- Element by element, with broadcasting

Value unary(weft_op op, Value x);
Value binary(weft_op op, const Operand& a, const Operand& b);

inline Value operator-(Value x) { return unary(WEFT_OP_NEGATE, x); }
inline Value operator+(const Operand& a, const Operand& b) { return binary(WEFT_OP_ADD, a, b); }
inline Value operator-(const Operand& a, const Operand& b) { return binary(WEFT_OP_SUBTRACT, a, b); }
inline Value operator*(const Operand& a, const Operand& b) { return binary(WEFT_OP_MULTIPLY, a, b); }
inline Value operator/(const Operand& a, const Operand& b) { return binary(WEFT_OP_DIVIDE, a, b); }
inline Value minimum(const Operand& a, const Operand& b) { return binary(WEFT_OP_MINIMUM, a, b); }
inline Value maximum(const Operand& a, const Operand& b) { return binary(WEFT_OP_MAXIMUM, a, b); }
inline Value equal(const Operand& a, const Operand& b) { return binary(WEFT_OP_EQUAL, a, b); }
inline Value not_equal(const Operand& a, const Operand& b) { return binary(WEFT_OP_NOT_EQUAL, a, b); }
inline Value less(const Operand& a, const Operand& b) { return binary(WEFT_OP_LESS, a, b); }
inline Value less_equal(const Operand& a, const Operand& b) { return binary(WEFT_OP_LESS_EQUAL, a, b); }
inline Value greater(const Operand& a, const Operand& b) { return binary(WEFT_OP_GREATER, a, b); }
inline Value greater_equal(const Operand& a, const Operand& b) { return binary(WEFT_OP_GREATER_EQUAL, a, b); }
inline Value logical_and(Value a, Value b) { return binary(WEFT_OP_LOGICAL_AND, a, b); }
inline Value logical_or(Value a, Value b) { return binary(WEFT_OP_LOGICAL_OR, a, b); }
inline Value logical_not(Value x) { return unary(WEFT_OP_LOGICAL_NOT, x); }

// Two numbers give WEFT_F32.
Value select(Value condition, const Operand& if_true, const Operand& if_false);
Value clamp(Value x, float min, float max);

// Both return x if it has that encoding already.
Value cast(Value x, const Encoding& encoding);
Value convert(Value x, const Encoding& encoding);

// ---- Reductions and products

// With no axes it reduces nothing, unlike the node: each element is a group of its own.
Value reduce(weft_op op, Value x, const Integers& axes, bool keep_dims = false);
Value matrix_multiply(Value a, Value b, bool transpose_a = false, bool transpose_b = false);

// ---- Shapes, as known vectors of WEFT_I64

Value shape_of(Value x);
Value size_of(Value x, int64_t axis);                  // With one element.
Value sizes_of(Value x, int64_t first, int64_t last);  // Of the axes [first, last).

inline int64_t rank_of(Value x) { return static_cast<int64_t>(x.rank()); }

// ---- Positions

// 0, 1, ..., count - 1, for a count of one element. It goes through Builder::known().
Value count_to(Value count, weft_type type = WEFT_I64);
Value count_to(Builder& builder, int64_t count, weft_type type = WEFT_I64);
// The positions along one of x's axes: as a vector, or shaped to broadcast against x.
Value position_vector(Value x, int64_t axis, weft_type type = WEFT_I64);
Value positions_along(Value x, int64_t axis, weft_type type = WEFT_I64);

// ---- Movement. Where a Value gives sizes or positions, it goes through Builder::known().

Value reshape(Value x, const Integers& dims);  // One may be -1.
Value reshape(Value x, Value dims);
Value reshape_axes(Value x, int64_t first, int64_t last, const Integers& dims);  // Replaces the axes [first, last).
Value merge_axes(Value x, int64_t first, int64_t last);                          // An empty run becomes an axis of 1.
Value squeeze(Value x, const Integers& axes);                                    // With no axes it drops none.
Value expand_dims(Value x, const Integers& axes);
// With axes of 1 added at its end, so that its first axis broadcasts along `axis` of a tensor of this rank.
Value along_axis(Value x, int64_t axis, int64_t rank);
inline Value as_scalar(Value x) { return x.rank() == 0 ? x : reshape(x, Integers{}); }
inline Value flattened(Value x) { return merge_axes(x, 0, rank_of(x)); }
Value transpose(Value x, const Integers& order);
Value move_axis(Value x, int64_t from, int64_t to);
Value broadcast(Value x, const Integers& dims);  // -1 keeps a dimension.
Value broadcast(Value x, Value dims);
Value tile(Value x, Value repeats);  // One count for each axis.

// Along one axis, as Python does. INT64_MAX is the end.
Value slice(Value x, int64_t axis, int64_t begin, int64_t end, int64_t stride = 1);
Value slice(Value x, int64_t axis, Value begin, Value end, int64_t stride = 1);
Value first_along(Value x, int64_t axis, Value count);
inline Value part_of_last_axis(Value x, int64_t index) { return squeeze(slice(x, -1, index, index + 1), {-1}); }

Value concatenate(const Values& parts, int64_t axis);
Value stack(const Values& parts, int64_t axis);
Values split(Value x, int64_t axis, size_t count);  // Into equal parts.
Values split(Value x, int64_t axis, size_t count, Value sizes);
Value gather(Value x, Value indices, int64_t axis = 0);

// Along `axis`, puts the first elements of each index of `batch_axis` in reverse order. `lengths` says how many.
Value reverse_prefixes(Value x, int64_t axis, int64_t batch_axis, Value lengths);

// One margin for each axis. A negative one crops.
Value pad(Value x, const Integers& before, const Integers& after, float value = 0,
          weft_pad_mode mode = WEFT_PAD_CONSTANT);

}  // namespace weft::model
