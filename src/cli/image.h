// Decodes PNG, JPEG and BMP files, and brings an image to another size.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace weft::cli {

// Above the 200 megapixels of phone cameras, and within what the decoder's 32-bit sizes hold.
constexpr size_t kMostPixels = 250'000'000, kLongestSide = 65'535;

// Row-major pixels of 1 (grey) or 3 (RGB) channels, from 0 to kWhite.
struct Image {
  static constexpr uint16_t kWhite = 65'535;

  size_t height = 0, width = 0, channels = 0;
  std::vector<uint16_t> values;

  size_t offset(size_t row, size_t column) const { return (row * width + column) * channels; }
};

// Whether the file starts as a PNG, a JPEG or a BMP does.
bool is_image(std::string_view file);

// Converts to the given number of channels, lays what is transparent on white, and turns a photo upright.
Image decode_image(std::string_view file, size_t channels);

// What happens to an image whose proportions differ from those wanted.
enum class Resize {
  kStretch,
  kCrop,  // Its middle fills the result.
  kPad,   // All of it lies in the middle, between black bars.
};

// side * numerator / denominator, to the nearest whole number of at least 1.
size_t scaled_side(size_t side, size_t numerator, size_t denominator);

// Bilinear. When shrinking, the filter widens so that every pixel takes part.
Image resized(const Image& image, size_t height, size_t width, Resize mode);

}  // namespace weft::cli
