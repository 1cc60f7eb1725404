// Turns an image file into the array that a model's input takes: its layout, its size and the scale of its pixels.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "cli/array.h"
#include "cli/image.h"

namespace weft::cli {

// The values that black and white become.
struct PixelRange {
  double black, white;

  static constexpr PixelRange bytes() { return {0, 255}; }
};

// A pixel's real value is (its place in `range` - mean) / deviation. A list has one number, or one for each channel.
struct PixelScaling {
  std::optional<PixelRange> range;
  std::vector<double> mean, deviation;

  bool is_given() const { return range || !mean.empty() || !deviation.empty(); }
};

// From the command line.
struct PhotoOptions {
  PixelScaling scaling;
  Resize resize = Resize::kStretch;
};

// From the model's metadata.
struct PhotoHints {
  PixelScaling scaling;
  size_t height = 0, width = 0;  // For sides that the model leaves open, unless 0.
};

// Throws rather than guess how pixels are scaled. Hints are asked for only where the options leave something open.
Array fit_photo(std::string_view file, const Port& port, const PhotoOptions& options,
                const std::function<PhotoHints()>& hints);

}  // namespace weft::cli
