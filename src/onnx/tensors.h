// ONNX's types and constants in Weft's terms.
#pragma once

#include "onnx/graph.h"

namespace weft::onnx {

// Such as "float16".
std::string type_name(DataType type);

// The type that holds the same bytes, if Weft has one. Integers of under 8 bits have none, since they are constants.
std::optional<weft_type> element_type(DataType type);
// The type of a constant's codes, for integers of 2 or 4 bits.
std::optional<weft_type> code_type(DataType type);
// The element type for a type that an attribute gives by number. Refuses one that Weft lacks.
weft_type require_type(int64_t number);

// 0 for a type of no fixed size.
size_t bits_of(DataType type);

// None if Weft lacks the type, or the rank or a dimension is past its limit.
std::optional<model::TensorType> declared_type(const ValueInfo& info);

// Integers of 2 or 4 bits become codes with a scale of 1, and doubles become floats. The tensor's data outlives the
// builder's runtimes.
model::Value define_constant(const Tensor& tensor, uint64_t key, model::Builder& builder);

}  // namespace weft::onnx
