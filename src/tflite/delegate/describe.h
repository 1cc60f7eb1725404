#pragma once

#include "tflite/delegate/host.h"
#include "tflite/mapping/description.h"

namespace weft::tflite {

// The host's graph, with the nodes of `plan` as its operators. It points to the host's constants.
Graph describe_graph(host::Context& context, std::span<const int> plan);

// `data` is the host's parameter struct for that operator, or null.
Options describe_options(Builtin code, const void* data);

bool has_known_parameters(Builtin code);

// Refuses if a call into the host failed.
void require_host(host::Status status, const char* action);

}  // namespace weft::tflite
