#pragma once

#include "subgraph/runtime.h"
#include "subgraph/standalone.h"
#include "subgraph/subgraph.h"

struct weft_subgraph : weft::Subgraph {};

struct weft_runtime : weft::Runtime {
  using Runtime::Runtime;
};

struct weft_operator : weft::StandaloneOperator {};

struct weft_workspace {
  std::shared_ptr<weft::Workspace> shared;  // With its runtimes.
};
