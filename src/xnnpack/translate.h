#pragma once

#include "xnnpack/subgraph.h"

namespace weft::xnn {

struct External {
  Id id;
  weft_id tensor;    // WEFT_NO_ID if no node that matters uses it.
  bool read;         // Before any node writes it, so the caller gives its shape.
  weft_shape shape;  // As declared, given or inferred last.
};

struct Translation {
  Owned<weft_runtime, weft_delete_runtime> runtime;
  std::vector<External> externals;  // By rising id.
};

// Makes a runtime of the nodes that lead to an external value, with its inputs given their declared shapes.
Translation translate(const xnn_subgraph& subgraph, const weft_runtime_options& options);

}  // namespace weft::xnn
