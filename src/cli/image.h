#pragma once

#include <string_view>
#include <vector>

namespace weft::cli {

// Row-major pixels of 1 (grey) or 3 (RGB) channels, from 0 to 1.
struct Image {
  size_t height = 0, width = 0, channels = 0;
  std::vector<float> values;
};

// Whether the file starts as a PNG, a JPEG or a BMP does.
bool is_image(std::string_view file);

// Converts to the given number of channels, drops transparency, and turns a photo upright.
Image decode_image(std::string_view file, size_t channels);

// Bilinear. When shrinking, the filter widens so that every pixel takes part.
Image resized(const Image& image, size_t height, size_t width);

}  // namespace weft::cli
