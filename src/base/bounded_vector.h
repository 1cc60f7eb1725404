// A list with a known greatest length, for code that runs at every reshape and would spend its time allocating.
#pragma once

#include <algorithm>
#include <array>

namespace weft {

template <class T, size_t kCapacity>
class BoundedVector {
 public:
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return items_.data(); }
  T* end() { return begin() + size_; }
  const T* begin() const { return items_.data(); }
  const T* end() const { return begin() + size_; }
  const T& operator[](size_t i) const { return items_[i]; }

  // The list must not be full.
  void push_back(const T& item) { items_[size_++] = item; }
  void erase(T* place) { size_ = std::copy(place + 1, end(), place) - begin(); }

 private:
  std::array<T, kCapacity> items_;
  size_t size_ = 0;
};

}  // namespace weft
