#pragma once

#include <cstddef>

#if defined(__SANITIZE_ADDRESS__)
#define WEFT_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define WEFT_ADDRESS_SANITIZER
#endif
#endif

#ifdef WEFT_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace weft {

#ifdef WEFT_ADDRESS_SANITIZER
constexpr bool kAddressSanitizer = true;
inline void set_addressable(const void* start, size_t bytes, bool addressable) {
  (addressable ? __asan_unpoison_memory_region : __asan_poison_memory_region)(start, bytes);
}
#else
constexpr bool kAddressSanitizer = false;
inline void set_addressable(const void* /*start*/, size_t /*bytes*/, bool /*addressable*/) {}
#endif

}  // namespace weft
