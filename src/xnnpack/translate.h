// Turns a recorded subgraph into a runtime, through the builder that all front ends share.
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
  model::RuntimeHandle runtime;
  std::vector<External> externals;  // By rising id.
};

// Makes a runtime of the nodes that lead to an external value, with its inputs given their declared shapes.
Translation translate(const xnn_subgraph& subgraph, const weft_runtime_options& options);

}  // namespace weft::xnn
