// Reading and writing tensors of indices, which are WEFT_I32 or WEFT_I64.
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

// Likewise for an axis of this size. If `from_end`, an index down to -size counts from its end.
inline uint64_t index_within(const void* indices, weft_type type, size_t i, size_t size, bool from_end) {
  const uint64_t index = index_at(indices, type, i);
  return from_end && static_cast<int64_t>(index) < 0 ? index + size : index;
}

inline void set_index(void* indices, weft_type type, size_t i, uint64_t index) {
  if (type == WEFT_I64) {
    static_cast<int64_t*>(indices)[i] = static_cast<int64_t>(index);
  } else {
    static_cast<int32_t*>(indices)[i] = static_cast<int32_t>(index);
  }
}

}  // namespace weft
