// Hands a file's constants to a Builder. They stay where the file has them, in their own type, whenever Weft has that
// type. The others are expanded, by a loader that runs only if the store of weights lacks the result.
#pragma once

#include "model/builder.h"
#include "tflite/mapping/description.h"

namespace weft::tflite {

// A constant with scales that Weft cannot hold as it is becomes WEFT_F32, and one of 2 or 4 bits without any WEFT_I8.
model::Value define_constant(const Graph& graph, int tensor, Use use, model::Builder& builder);

}  // namespace weft::tflite
