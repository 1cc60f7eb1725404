#pragma once

#include <cstddef>
#include <cstdint>

#include "weft.h"

namespace weft {

// Element `i` of a WEFT_I32 or WEFT_I64 tensor. A negative one comes out above every dimension.
inline uint64_t index_at(const void* indices, weft_type type, size_t i) {
  return static_cast<uint64_t>(type == WEFT_I64 ? static_cast<const int64_t*>(indices)[i]
                                                : static_cast<const int32_t*>(indices)[i]);
}

}  // namespace weft
