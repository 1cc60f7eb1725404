// What a weft_workspace is: the memory in which a plan keeps its tensors and scratch during an invoke.
#pragma once

#include <map>
#include <mutex>
#include <span>

#include "base/memory.h"
#include "base/status.h"

namespace weft {

// One block for runtimes that take turns. Any thread may call any member.
class Workspace {
 public:
  explicit Workspace(Allocator allocator) : allocator_(std::move(allocator)) {}

  // Records what `user` needs from now on, and grows if it must.
  Status reserve(const void* user, size_t bytes);
  void forget(const void* user);

  // The block stays where it is, and is one user's alone, from here to end_turn().
  Result<std::byte*> begin_turn();
  void end_turn();

  Status release();
  Status acquire();
  Status supply(std::span<std::byte> block);
  weft_workspace_info info() const;
  // Unlike info(), it takes no longer for more users.
  size_t held_bytes() const;

 private:
  enum class Source { kAllocator, kHost, kReleased };

  Status require_no_turn() const;
  size_t needed_bytes() const;
  void allocate(size_t bytes);

  const Allocator allocator_;
  mutable std::mutex mutex_;
  std::map<const void*, size_t> needs_;
  Source source_ = Source::kAllocator;
  Buffer allocated_;
  std::span<std::byte> block_;
  bool in_turn_ = false;
};

// Refuses a host's block that is too small or not aligned.
Status check_workspace_block(std::span<std::byte> block, size_t needed_bytes);

}  // namespace weft
