// A weights cache is a store of Weft's. XNNPACK knows weights by their address, which a program may use again for
// others; here they are known by their contents.
#pragma once

#include "weft_weights.h"
#include "xnnpack/call.h"

namespace weft::xnn {

// The store for the runtimes that are given this cache, or null for none. A cache of the program's own making is never
// called: its runtimes share a store for as long as one of them holds this pointer.
std::shared_ptr<weft_weights> store_of(xnn_weights_cache_t cache);

}  // namespace weft::xnn
