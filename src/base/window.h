// The geometry of sliding windows, which convolutions and poolings share from shape inference down to their operators.
#pragma once

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "base/shape.h"

namespace weft {

// A sliding window along one axis, with defaults and padding worked out for a concrete input.
struct WindowAxis {
  size_t input = 1, output = 1;
  size_t size = 1, stride = 1, dilation = 1;
  ptrdiff_t pad_before = 0;

  size_t span() const { return (size - 1) * dilation + 1; }
  bool is_single() const { return input == 1 && output == 1 && size == 1 && pad_before == 0; }
  // Where tap 0 of an output cell falls. May be outside the input.
  ptrdiff_t origin(size_t cell) const { return static_cast<ptrdiff_t>(cell * stride) - pad_before; }
  // The taps of an output cell that fall inside the input. May be empty.
  Range taps(size_t cell) const;
  // The input cells under some output cells.
  Range reads(Range cells) const;
  // The output cells whose taps all fall inside the input. May be empty.
  Range interior() const;
};

// The window of an NHWC operator.
struct Window {
  size_t batch = 1;
  WindowAxis y, x;

  size_t taps() const { return y.size * x.size; }
  // The most taps that can fall inside the input at once.
  size_t most_cells() const { return std::min(y.size, y.input) * std::min(x.size, x.input); }
  size_t output_pixels() const { return batch * y.output * x.output; }
  Shape output_shape(size_t channels) const { return {batch, y.output, x.output, channels}; }
  // The input pixels, in whole image rows, under a non-empty run of output pixels.
  Range reads(Range pixels) const;
  // The same, but only the part of a signal's row that they need.
  Range reads_finely(Range pixels) const;

  // Each image is one row.
  bool is_signal() const { return y.is_single(); }
  // A signal that lies along the height has the same bytes as one along the width, where kernels have long runs.
  Window along_width() const { return x.is_single() && !y.is_single() ? Window{batch, {}, y} : *this; }
};

// Refuses any rank but 4.
Status check_image(const Shape& shape);

// Checks what does not depend on the input's shape.
Status check_window(const weft_window& window, std::array<size_t, 2> size);

// Places a checked window of `size` on an NHWC input.
Result<Window> resolve_window(const weft_window& window, std::array<size_t, 2> size, const Shape& input);

}  // namespace weft
