#include "subgraph/node_kind.h"

namespace weft {

extern const NodeKind kSelectKind = {};

}  // namespace weft
