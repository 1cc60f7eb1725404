// The keys by which a store of weights knows a constant. The core only compares them; the hashing is here. A key of 0
// stands for none.
#pragma once

#include "model/types.h"

namespace weft::model {

// Neither gives 0.
uint64_t key_of_bytes(std::span<const std::byte> bytes, uint64_t seed = 0);
uint64_t combine_keys(uint64_t first, uint64_t second);

// Each gives the key of a constant that is made from the one with `key`, in the way that the second argument names. A
// constant without a key gives one without.
uint64_t derived_key(uint64_t key, uint64_t salt);
uint64_t derived_key(uint64_t key, const Encoding& encoding);
template <class Number>
uint64_t derived_key(uint64_t key, const std::vector<Number>& numbers) {
  return key == 0 ? 0 : combine_keys(key, key_of_bytes(std::as_bytes(std::span(numbers))));
}

// From the `data` and the encoding of a constant, for a host that has no file to name it by.
uint64_t key_of_constant(const weft_tensor& constant);

}  // namespace weft::model
