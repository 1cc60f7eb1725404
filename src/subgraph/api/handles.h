// What the opaque types of weft.h are. Only the entry points see these.
#pragma once

#include "subgraph/graph/subgraph.h"
#include "subgraph/runtime/runtime.h"
#include "subgraph/runtime/standalone.h"
#include "weights/store.h"

struct weft_subgraph : weft::Subgraph {};

struct weft_runtime : weft::Runtime {
  using Runtime::Runtime;
};

struct weft_operator : weft::StandaloneOperator {};

struct weft_weights {
  std::shared_ptr<weft::WeightStore> shared;  // With its runtimes.
};

struct weft_workspace {
  std::shared_ptr<weft::Workspace> shared;  // With its runtimes.
};
