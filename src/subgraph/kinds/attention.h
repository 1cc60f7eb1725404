// What the rewrites need to know of attention: which strided operands it can take.
#pragma once

#include <optional>

#include "operators/attention/attention.h"
#include "subgraph/graph/fusion.h"

namespace weft {

// What the scores are multiplied by, for queries of so many channels.
float attention_scale(const weft_attention& params, size_t depth);

// Nothing if the operator cannot step through these views.
std::optional<AttentionLayouts> layouts_of(const AttentionViews& views);

}  // namespace weft
