// Constants rearranged for an operator. A layout is plain data that says where each weight lies: the same layout and
// filter always give the same bytes, which is what lets a store share them. Every layout has
//
//   bytes()   of the packed weights
//   digest()  of all its fields
//
// and, if it can be packed in each invoke too, without allocating,
//
//   pieces(), scratch_bytes() and pack(filter, piece, packed, scratch).
#pragma once

#include "base/memory.h"

namespace weft {

struct PackedWeights {
  virtual ~PackedWeights() = default;
  virtual bool is_fp16() const = 0;  // Whether its kernel computes in fp16.

  Buffer data;  // Null if the weights are packed in each invoke.
  // What depends on the bias and on the scales of the input and output, where the layout keeps that apart. Readers
  // that differ in those then still share `data`.
  Buffer headers;
};

template <class Layout>
struct Packed final : PackedWeights {
  explicit Packed(Layout layout) : layout(std::move(layout)) {}
  bool is_fp16() const override { return layout.is_fp16(); }

  Layout layout;
};

}  // namespace weft
