// The rare operators that Weft lacks, as custom nodes that take one element at a time.
#pragma once

#include "xnnpack/subgraph.h"

namespace weft::xnn {

// A unary operation gets its input twice. A null function means that it does not take that kind of number.
struct ScalarOperation {
  const char* name;
  int32_t (*integer)(int32_t, int32_t);
  float (*real)(float, float);
};

// Null if Weft has the operator itself.
const ScalarOperation* scalar_operation(xnn_unary_operator type);
const ScalarOperation* scalar_operation(xnn_binary_operator type, bool integers);

void add_scalar_operation(Definition& graph, const ScalarOperation& operation, const weft_bounds& bounds, Id a, Id b,
                          Id output);

}  // namespace weft::xnn
