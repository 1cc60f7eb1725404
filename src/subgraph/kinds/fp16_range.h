// Which constants keep their meaning in fp16. docs/fp16.md has the rules.
#pragma once

#include "subgraph/graph/node_kind.h"

namespace weft {

// Other architectures have no fp16 kernels, and are spared this code.
#ifdef __aarch64__
constexpr bool kMayHaveFp16 = true;
#else
constexpr bool kMayHaveFp16 = false;
#endif

// Whether a constant's largest element is zero or a normal fp16 number.
bool fits_fp16(const Value& constant);

// For a node with a constant filter, at create.
bool may_pack_as_fp16(const NodeView& node, Packer& packer);

}  // namespace weft
