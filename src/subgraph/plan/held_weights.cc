#include "subgraph/plan/held_weights.h"

namespace weft {

HeldWeights::HeldWeights(const Allocator& allocator, std::shared_ptr<WeightStore> shared)
    : shared_(std::move(shared)), blocks_(shared_ ? shared_->allocator() : allocator), numbers_(blocks_.allocator()) {}

Buffer HeldWeights::shared_or_made(const Identity& identity, size_t bytes, const std::function<Buffer()>& make) const {
  if (!shared_ || !identity.portable) return make();
  const Buffer found = shared_->find(identity.digest, bytes);
  return found.data() ? found : shared_->insert(identity.digest, make());
}

Buffer HeldWeights::block(const Identity& identity, size_t bytes, const std::function<Buffer()>& make) {
  if (Buffer held = blocks_.find(identity.digest, bytes); held.data()) return held;
  const Buffer made = shared_or_made(identity, bytes, make);
  const std::lock_guard lock(mutex_);
  const bool is_new = !blocks_.find(identity.digest, bytes).data();
  Buffer held = blocks_.insert(identity.digest, made);
  if (is_new) bytes_ += bytes;
  return held;
}

int64_t HeldWeights::number(const Identity& identity, const std::function<int64_t()>& find) {
  Buffer held = numbers_.find(identity.digest, sizeof(int64_t));
  if (!held.data()) {
    const auto make = [&] {
      Buffer made = allocator().allocate(sizeof(int64_t));
      *made.as<int64_t>() = find();
      return made;
    };
    held = numbers_.insert(identity.digest, shared_or_made(identity, sizeof(int64_t), make));
  }
  return *held.as<int64_t>();
}

NodePacker::NodePacker(const Node& node, const InputIdentities& identities, const Target& target, HeldWeights& held,
                       std::function<Folder&()> folder)
    : Packer(target), node_(node), identities_(identities), held_(held), folder_(std::move(folder)) {}

Identity NodePacker::identity_of(unsigned inputs, const Digest& recipe) const {
  Identity identity{digest_of(recipe, inputs)};
  for (size_t i = 0; i < identities_.size(); ++i) {
    if (inputs >> i & 1) identity.add(identities_[i]);
  }
  return identity;
}

void NodePacker::supply(unsigned inputs) {
  for (size_t i = 0; i < identities_.size(); ++i) {
    if (inputs >> i & 1) folder_().supply(node_, i);
  }
  supplied_ |= inputs;
}

Buffer NodePacker::pack(unsigned inputs, const Digest& recipe, size_t bytes,
                        const std::function<void(std::byte*)>& fill) {
  return held_.block(identity_of(inputs, recipe), bytes, [&] {
    supply(inputs);
    Buffer packed = held_.allocate(bytes);
    fill(packed.data());
    return packed;
  });
}

int64_t NodePacker::measure(unsigned inputs, const Digest& recipe, const std::function<int64_t()>& find) {
  return held_.number(identity_of(inputs, recipe), [&] {
    supply(inputs);
    return find();
  });
}

void NodePacker::done_reading() const {
  for (size_t i = 0; i < std::min(identities_.size(), node_.inputs.size()); ++i) {
    if (supplied_ >> i & 1) folder_().done_reading(node_.inputs[i]);
  }
}

}  // namespace weft
