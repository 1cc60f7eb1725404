// How the GEMM driver sees a convolution's input as a matrix.
#pragma once

#include "base/tensor.h"
#include "base/window.h"

namespace weft {

// Points `count` entries of a table to places that are `step` bytes apart. Returns the entry after them.
const void** point_in_steps(const void** entries, size_t count, const std::byte* first, size_t step);

// The rows of a convolution's left-hand matrix: for each output pixel, the input under its window. A row is a few
// segments of contiguous input, which a kernel reaches through a table of pointers, so that the image is not copied.
class Patches {
 public:
  // A patch takes `channels` of each of the input's pixels.
  Patches(const Window& window, const TensorInfo& input, size_t channels);

  size_t segments() const { return window_.y.size * (joins_taps_ ? 1 : window_.x.size); }
  size_t segment_bytes() const { return tap_bytes_ * (joins_taps_ ? window_.x.size : 1); }
  size_t patch_bytes() const { return window_.taps() * tap_bytes_; }
  // Whether pixel p's patch is simply input pixel p.
  bool is_pointwise() const { return pointwise_; }
  // Whether each image is one patch, as in a streaming model.
  bool is_whole_image() const;

  // Fills `table`, as [segments][pixels]. Padding and the patches that it cuts through are put in `spare`.
  size_t spare_bytes(size_t pixels) const;
  void point(const std::byte* input, Range pixels, const void** table, std::byte* spare) const;

  // Copies whole patches, `stride` bytes apart.
  void gather(const std::byte* input, Range pixels, std::byte* to, size_t stride) const;

  // A strip is one input row under a part of an output row, with its padding written out. Where windows overlap,
  // strips take far fewer bytes than patches. A patch is then a segment in each strip, or with dilation one a tap.
  const Window& window() const { return window_; }
  size_t strip_segments() const { return window_.y.size * (window_.x.dilation == 1 ? 1 : window_.x.size); }
  size_t strip_bytes(size_t pixels) const;
  // Copies the strips of bytes to `to`, and returns their size. `table`, as [segments][pixels], points to where they
  // will be once they have been moved to `moved`, with `width` bytes for each.
  size_t gather_strips(const std::byte* input, Range pixels, std::byte* to, const void** table, const std::byte* moved,
                       size_t width) const;

 private:
  // A part of one output row.
  struct Run {
    size_t image, y;
    Range x;
  };
  Run run_at(size_t pixel, size_t end) const;
  const std::byte* input_row(const std::byte* input, const Run& run, size_t tap) const;
  void gather_run(const std::byte* input, const Run& run, std::byte* to, size_t stride) const;

  Window window_;
  size_t pixel_bytes_, tap_bytes_;
  uint8_t padding_byte_;
  bool pointwise_;
  bool joins_taps_;                 // A row of taps is one segment, which suits pixels of few channels.
  Range interior_;                  // The output columns that no horizontal padding reaches.
  std::vector<Range> column_taps_;  // The indirection: for each tap column, the output columns that find it inside.
};

}  // namespace weft
