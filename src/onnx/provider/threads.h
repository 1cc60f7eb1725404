// Weft computes on ONNX Runtime's own pool. That pool spins for tens of milliseconds after its work, so a second one
// would have to fight it for the processors whenever a node is left to the host.
#pragma once

#include "onnx/provider/host.h"
#include "weft.h"

namespace weft::onnx {

// The threads of the session's pool, with the caller, up to as many as may run at once.
size_t count_host_threads(const host::KernelContext& context);

// The pool can be reached only through the context of a running node, which `*context` is during every invoke.
weft_scheduler host_scheduler(const host::KernelContext** context, size_t thread_count);

}  // namespace weft::onnx
