#include "model/keys.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

namespace weft::model {

uint64_t key_of_bytes(std::span<const std::byte> bytes, uint64_t seed) {
  return std::max<uint64_t>(XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed), 1);
}

uint64_t combine_keys(uint64_t first, uint64_t second) {
  const uint64_t both[] = {first, second};
  return key_of_bytes(std::as_bytes(std::span(both)));
}

uint64_t derived_key(uint64_t key, uint64_t salt) { return key == 0 ? 0 : combine_keys(key, salt); }

uint64_t derived_key(uint64_t key, const Encoding& encoding) {
  if (key == 0) return 0;
  const weft_quantization& scaling = encoding.quantization;
  const auto add = [&](const void* data, size_t bytes) {
    if (data) key = combine_keys(key, key_of_bytes({static_cast<const std::byte*>(data), bytes}));
  };
  const int64_t fields[] = {encoding.type,
                            scaling.scale_type,
                            std::bit_cast<int32_t>(scaling.scale),
                            scaling.zero_point,
                            static_cast<int64_t>(scaling.axis),
                            static_cast<int64_t>(scaling.block_size)};
  add(fields, sizeof fields);
  add(scaling.scales, scaling.scale_count * byte_size(scaling.scale_type, {}));
  add(scaling.zero_points, scaling.scale_count * sizeof(int32_t));
  return key;
}

uint64_t key_of_constant(const weft_tensor& constant) {
  size_t bytes = 0;
  if (!constant.data || weft_get_byte_size(constant.type, &constant.shape, &bytes) != WEFT_OK) return 0;
  const uint64_t of_codes = key_of_bytes({static_cast<const std::byte*>(constant.data), bytes});
  return derived_key(of_codes, Encoding(constant.type, constant.quantization));
}

}  // namespace weft::model
