#pragma once

#include "subgraph/runtime.h"
#include "subgraph/subgraph.h"

struct weft_subgraph : weft::Subgraph {};
struct weft_runtime : weft::Runtime {};
