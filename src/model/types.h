// Small facts about the C API's types and shapes, and owners for its handles.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "model/error.h"

namespace weft::model {

using Integers = std::vector<int64_t>;
using Bytes = std::span<const uint8_t>;

template <auto kDelete>
struct HandleDeleter {
  void operator()(auto* handle) const { kDelete(handle); }
};
using SubgraphHandle = std::unique_ptr<weft_subgraph, HandleDeleter<weft_delete_subgraph>>;
using RuntimeHandle = std::unique_ptr<weft_runtime, HandleDeleter<weft_delete_runtime>>;

// How a tensor's elements are stored. It does not own the scales that it points to.
struct Encoding {
  Encoding(weft_type element = WEFT_F32, const weft_quantization& scaling = {})
      : type(element), quantization(scaling) {}
  bool operator==(const Encoding& other) const {
    const weft_quantization &a = quantization, &b = other.quantization;
    return type == other.type && a.scale == b.scale && a.zero_point == b.zero_point && a.scales == b.scales &&
           a.axis == b.axis && a.block_size == b.block_size && a.zero_points == b.zero_points;
  }

  weft_type type;
  weft_quantization quantization;
};

constexpr weft_shape kUnknownShape{.rank = WEFT_UNKNOWN_RANK};

inline bool is_half(weft_type type) { return type == WEFT_F16 || type == WEFT_BF16; }
inline bool is_float(weft_type type) { return type == WEFT_F32 || is_half(type); }
inline bool is_index(weft_type type) { return type == WEFT_I32 || type == WEFT_I64; }

// Each family of weft_op has a hundred numbers of its own.
inline bool moves_data(weft_op op) { return op / 100 == WEFT_OP_COPY / 100; }

inline bool same_shape(const weft_shape& a, const weft_shape& b) {
  if (a.rank != b.rank) return false;
  for (size_t axis = 0; axis < a.rank && axis < WEFT_MAX_RANK; ++axis) {
    if (a.dims[axis] != b.dims[axis]) return false;
  }
  return true;
}

// These refuse a shape that is past the limits.
size_t byte_size(weft_type type, const weft_shape& shape);
size_t element_count(const weft_shape& shape);
weft_shape to_shape(const Integers& dims);

Integers to_integers(const weft_shape& shape);

// Refuses more entries than a tensor has axes.
weft_list to_list(const Integers& values);

// first, first + 1, ..., last - 1.
Integers count_up(int64_t first, int64_t last);

// Counts a negative axis from the last, and refuses one that is out of range.
size_t resolve_axis(int64_t axis, size_t rank);

// A parameter for which the core would take 0 as a default. `what` names it in the failure.
uint32_t positive(int64_t value, const char* what);

}  // namespace weft::model
