#include "subgraph/node_kind.h"

namespace weft {

extern const NodeKind kTransposedConvolutionKind = {};

}  // namespace weft
