#include "subgraph/runtime/workspace.h"

#include <algorithm>

namespace weft {

Status check_workspace_block(std::span<std::byte> block, size_t needed_bytes) {
  if (!block.data()) return invalid("the workspace is null");
  if (reinterpret_cast<uintptr_t>(block.data()) % kAlignment != 0) {
    return invalid("the workspace is not aligned to ", kAlignment, " bytes");
  }
  if (block.size() < needed_bytes) {
    return invalid("the workspace has ", block.size(), " bytes, but needs ", needed_bytes);
  }
  return {};
}

Status Workspace::require_no_turn() const {
  return in_turn_ ? invalid_state("an invoke is using the workspace") : Status();
}

size_t Workspace::needed_bytes() const {
  size_t most = 0;
  for (const auto& [user, bytes] : needs_) most = std::max(most, bytes);
  return most;
}

void Workspace::allocate(size_t bytes) {
  allocated_ = allocator_.allocate(bytes);
  block_ = {allocated_.data(), bytes};
  source_ = Source::kAllocator;
}

Status Workspace::reserve(const void* user, size_t bytes) {
  const std::lock_guard lock(mutex_);
  size_t& need = needs_[user];
  if (source_ != Source::kReleased && (bytes > block_.size() || !block_.data())) {
    if (source_ == Source::kHost) {
      return {WEFT_OUT_OF_MEMORY, {"the supplied workspace has ", block_.size(), " bytes, but needs ", bytes}};
    }
    WEFT_TRY(require_no_turn());
    allocate(bytes);
  }
  need = bytes;
  return {};
}

void Workspace::forget(const void* user) {
  const std::lock_guard lock(mutex_);
  needs_.erase(user);
}

Result<std::byte*> Workspace::begin_turn() {
  const std::lock_guard lock(mutex_);
  WEFT_TRY(require_no_turn());
  if (source_ == Source::kReleased) return invalid_state("the workspace is released");
  in_turn_ = true;
  return block_.data();
}

void Workspace::end_turn() {
  const std::lock_guard lock(mutex_);
  in_turn_ = false;
}

Status Workspace::release() {
  const std::lock_guard lock(mutex_);
  WEFT_TRY(require_no_turn());
  allocated_ = {};
  block_ = {};
  source_ = Source::kReleased;
  return {};
}

Status Workspace::acquire() {
  const std::lock_guard lock(mutex_);
  WEFT_TRY(require_no_turn());
  if (source_ != Source::kAllocator || block_.size() != needed_bytes()) allocate(needed_bytes());
  return {};
}

Status Workspace::supply(std::span<std::byte> block) {
  const std::lock_guard lock(mutex_);
  WEFT_TRY(require_no_turn());
  WEFT_TRY(check_workspace_block(block, needed_bytes()));
  allocated_ = {};
  block_ = block;
  source_ = Source::kHost;
  return {};
}

size_t Workspace::held_bytes() const {
  const std::lock_guard lock(mutex_);
  return block_.size();
}

weft_workspace_info Workspace::info() const {
  const std::lock_guard lock(mutex_);
  return {.needed_bytes = needed_bytes(), .held_bytes = block_.size()};
}

}  // namespace weft
