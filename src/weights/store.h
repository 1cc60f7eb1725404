// The one place where packed weights and folded constants are kept for sharing: between runtimes, between a model's
// signatures and, through an image that is mapped from a file, between processes.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <span>

#include "base/memory.h"
#include "base/status.h"
#include "weft_weights.h"
#include "weights/digest.h"

namespace weft {

// Raise it with any change to the bytes that a packer or a folded node gives for the same key.
constexpr uint32_t kWeightsFormatVersion = 1;

// Every call is thread-safe. An entry never changes once it is in the store.
class WeightStore {
 public:
  explicit WeightStore(Allocator allocator) : allocator_(std::move(allocator)) {}

  const Allocator& allocator() const { return allocator_; }

  // An empty buffer if there is no such entry of this size.
  Buffer find(const Digest& key, size_t bytes) const;
  // Returns the entry to use. If two threads packed the same weights at once, both get the first's.
  Buffer insert(const Digest& key, Buffer packed);
  void trim();
  weft_weights_info info() const;

  using Writer = std::function<Status(const void* data, size_t bytes)>;
  Status export_image(const Writer& write) const;
  Status import_image(const weft_weights_image& image);

 private:
  struct Entry {
    Buffer data;
    bool imported = false;
  };

  const Allocator allocator_;
  mutable std::mutex mutex_;
  std::map<Digest, Entry> entries_;
  uint64_t packed_count_ = 0;
};

}  // namespace weft
