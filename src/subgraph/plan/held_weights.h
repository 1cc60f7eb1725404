// The weights of one prepared graph: each is made once however many nodes ask, and taken from a shared store or given
// to it where its identity allows.
#pragma once

#include <array>
#include <atomic>

#include "subgraph/plan/folder.h"
#include "subgraph/plan/identity.h"
#include "weights/store.h"

namespace weft {

// Thread-safe, since clones of a runtime may repack at once.
class HeldWeights {
 public:
  // `shared` may be null. If not, its allocator is used in place of the given one.
  HeldWeights(const Allocator& allocator, std::shared_ptr<WeightStore> shared);

  Buffer allocate(size_t bytes) { return slabs_.allocate(allocator(), bytes); }
  const Allocator& allocator() const { return blocks_.allocator(); }
  size_t bytes() const { return bytes_; }

  Buffer block(const Identity& identity, size_t bytes, const std::function<Buffer()>& make);
  int64_t number(const Identity& identity, const std::function<int64_t()>& find);

 private:
  Buffer shared_or_made(const Identity& identity, size_t bytes, const std::function<Buffer()>& make) const;

  const std::shared_ptr<WeightStore> shared_;
  std::mutex mutex_;  // Makes finding, inserting and counting one step.
  SlabAllocator slabs_;
  WeightStore blocks_, numbers_;
  std::atomic<size_t> bytes_{0};
};

// The identities of a node's first inputs, among which are all that can be packed.
using InputIdentities = std::array<Identity, 3>;

// Serves one node's `pack` from the held weights.
class NodePacker final : public Packer {
 public:
  // `folder` is called only when something must be packed.
  NodePacker(const Node& node, const InputIdentities& identities, const Target& target, HeldWeights& held,
             std::function<Folder&()> folder);

  Buffer pack(unsigned inputs, const Digest& recipe, size_t bytes,
              const std::function<void(std::byte*)>& fill) override;
  int64_t measure(unsigned inputs, const Digest& recipe, const std::function<int64_t()>& find) override;

  // Called after the kind's `pack`.
  void done_reading() const;

 private:
  Identity identity_of(unsigned inputs, const Digest& recipe) const;
  void supply(unsigned inputs);

  const Node& node_;
  const InputIdentities& identities_;
  HeldWeights& held_;
  std::function<Folder&()> folder_;
  unsigned supplied_ = 0;
};

}  // namespace weft
