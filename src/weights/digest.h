// Names what a store holds. A digest combines the keys that callers give with the description of what was made from
// them; hashing whole models is left to the callers. It tells honest inputs apart, and is no defence against forgery.
#pragma once

#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace weft {

struct Digest {
  uint64_t low = 0x243F6A8885A308D3, high = 0x13198A2E03707344;  // Any start will do; these are digits of pi.

  // Whole numbers, enumerators, floats, strings and other digests, in order.
  template <class... Parts>
  Digest& add(const Parts&... parts) {
    (add_one(parts), ...);
    return *this;
  }

  Digest& add_bytes(const void* data, size_t bytes) {
    const auto* next = static_cast<const std::byte*>(data);
    add_word(bytes);
    uint64_t word = 0;
    for (; bytes >= sizeof word; bytes -= sizeof word, next += sizeof word) {
      std::memcpy(&word, next, sizeof word);
      add_word(word);
    }
    if (bytes != 0) std::memcpy(&word, next, bytes);
    add_word(word);
    return *this;
  }

  friend auto operator<=>(const Digest&, const Digest&) = default;

 private:
  // SplitMix64's finaliser: a bijection in which each bit of the input moves half of the output's.
  static uint64_t scramble(uint64_t x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return x ^ x >> 31;
  }

  void add_word(uint64_t word) {
    const uint64_t carried = low;
    low = scramble(low ^ word);
    high = scramble(high + word) + carried;
  }

  template <class Number>
  requires(std::is_integral_v<Number> || std::is_enum_v<Number>) void add_one(Number number) {
    add_word(static_cast<uint64_t>(number));
  }
  void add_one(float number) { add_word(std::bit_cast<uint32_t>(number)); }
  void add_one(const char* text) { add_bytes(text, std::strlen(text)); }
  void add_one(const Digest& other) { add(other.low, other.high); }
};

template <class... Parts>
Digest digest_of(const Parts&... parts) {
  return Digest().add(parts...);
}

}  // namespace weft
