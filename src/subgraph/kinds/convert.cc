#include "subgraph/node_kind.h"

namespace weft {

extern const NodeKind kConvertKind = {};

}  // namespace weft
