// What the sanitizers cannot see for themselves. Without them, these functions do nothing.
#pragma once

#include <cstddef>

#ifdef __has_feature
#define WEFT_HAS_FEATURE(name) __has_feature(name)
#else
#define WEFT_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || WEFT_HAS_FEATURE(address_sanitizer)
#define WEFT_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

#if defined(__SANITIZE_THREAD__) || WEFT_HAS_FEATURE(thread_sanitizer)
#define WEFT_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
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

// An ordering between threads that a library built without ThreadSanitizer provides.
#ifdef WEFT_THREAD_SANITIZER
inline void note_release(void* token) { __tsan_release(token); }
inline void note_acquire(void* token) { __tsan_acquire(token); }
#else
inline void note_release(void* /*token*/) {}
inline void note_acquire(void* /*token*/) {}
#endif

}  // namespace weft
