// Ways to draw data into the caches ahead of its use. No address here need be valid.
#pragma once

#include "base/cpu.h"
#include "ukernels/simd/simd.h"

namespace weft {
namespace {

constexpr size_t kLineBytes = 64;

WEFT_INLINE void prefetch_ahead(const char* pointer, size_t bytes) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(pointer) + bytes));
}

// For a kernel that mostly computes. It moves on by `step` bytes, at most a cache line, every step or two of the depth.
struct Prefetcher {
  uintptr_t next, step;

  // Covers `bytes` in as many advances, if it can. With no bytes it stays on `idle`, which is in the cache anyway.
  WEFT_INLINE static Prefetcher spread(const void* first, size_t bytes, size_t advances, const void* idle) {
    if (bytes == 0 || advances == 0) return {reinterpret_cast<uintptr_t>(idle), 0};
    return {reinterpret_cast<uintptr_t>(first), smaller((bytes + advances - 1) / advances, kLineBytes)};
  }

  WEFT_INLINE void advance() {
    __builtin_prefetch(reinterpret_cast<const void*>(next), 0, 2);
    next = in_register(next + step);
  }
};

// For a kernel that waits for memory while it reads a run of bytes. Most hardware fetches ahead within each page, so a
// core that is asked for several pages at once reads a third faster. There, this cuts the run into stretches of eight
// pages or a little more, and asks for a line of each page in turn. Other hardware is fastest with the lines in order.
class StreamPrefetcher {
 public:
  WEFT_INLINE StreamPrefetcher(const void* first, size_t bytes)
      : first_(static_cast<const char*>(first)), bytes_(bytes) {
    if (host_cpu().reads_best_in_order) return;
    const size_t stretches = bytes / (kPages * kPageBytes);
    stride_ = ((stretches > 1 ? bytes / stretches : bytes) / kTurnBytes + 1) * kLineBytes;
    lead_ = kPages * stride_;
  }

  // Asks for about the first `bytes`, in its own order.
  WEFT_INLINE void fetch(size_t bytes) {
    for (const size_t goal = smaller(bytes, bytes_); fetched_ < goal;) {
      if (stride_ == 0) {
        fetch_next_lines();
      } else {
        fetch_line_of_each_page();
      }
    }
  }

  // For a kernel that is reading this very run.
  WEFT_INLINE void keep_ahead_of(const char* position) { fetch(static_cast<size_t>(position - first_) + lead_); }

 private:
  static constexpr size_t kPages = 8, kPageBytes = 4096, kTurnBytes = kPages * kLineBytes;
  // In order, both a longer burst and a longer lead are slower.
  static constexpr size_t kBurstLines = 4, kLeadInOrder = 8 << 10;

  WEFT_INLINE void fetch_next_lines() {
    WEFT_UNROLL
    for (size_t line = 0; line < kBurstLines; ++line) prefetch_ahead(first_, fetched_ + line * kLineBytes);
    fetched_ += kBurstLines * kLineBytes;
  }

  WEFT_INLINE void fetch_line_of_each_page() {
    WEFT_UNROLL
    for (size_t page = 0; page < kPages; ++page) prefetch_ahead(first_, stretch_ + page * stride_ + line_);
    fetched_ += kTurnBytes;
    line_ += kLineBytes;
    if (line_ != stride_) return;
    stretch_ += kPages * stride_;
    line_ = 0;
  }

  const char* first_;
  size_t bytes_;
  size_t stride_ = 0;  // Between the pages of a stretch, or zero for lines in order.
  size_t lead_ = kLeadInOrder;
  size_t fetched_ = 0, stretch_ = 0, line_ = 0;
};

}  // namespace
}  // namespace weft
