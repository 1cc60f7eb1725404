// A sequence whose elements stay where they are while it grows. A std::deque does that too, but allocates for every
// 512 bytes, which made copying a graph's values the slowest part of a reshape.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace weft {

template <class T>
class StableVector {
 public:
  StableVector() = default;
  StableVector(StableVector&&) noexcept = default;
  StableVector& operator=(StableVector&&) noexcept = default;
  StableVector(const StableVector& other) {
    for (const std::vector<T>& chunk : other.chunks_) add_chunk().assign(chunk.begin(), chunk.end());
  }
  StableVector& operator=(const StableVector&) = delete;

  size_t size() const { return chunks_.empty() ? 0 : (chunks_.size() - 1) * kChunk + chunks_.back().size(); }
  T& operator[](size_t i) { return chunks_[i / kChunk][i % kChunk]; }
  const T& operator[](size_t i) const { return chunks_[i / kChunk][i % kChunk]; }

  T& push_back(T item) {
    const bool full = chunks_.empty() || chunks_.back().size() == kChunk;
    return (full ? add_chunk() : chunks_.back()).emplace_back(std::move(item));
  }
  void pop_back() {
    if (chunks_.back().empty()) chunks_.pop_back();
    chunks_.back().pop_back();
  }

  template <class Items>
  struct Iterator {
    Items* items;
    size_t index;

    auto& operator*() const { return (*items)[index]; }
    void operator++() { ++index; }
    bool operator==(const Iterator&) const = default;
  };
  Iterator<StableVector> begin() { return {this, 0}; }
  Iterator<StableVector> end() { return {this, size()}; }
  Iterator<const StableVector> begin() const { return {this, 0}; }
  Iterator<const StableVector> end() const { return {this, size()}; }

 private:
  static constexpr size_t kChunk = 16;

  std::vector<T>& add_chunk() {
    std::vector<T> chunk;
    chunk.reserve(kChunk);
    return chunks_.emplace_back(std::move(chunk));
  }

  std::vector<std::vector<T>> chunks_;
};

}  // namespace weft
