#include "cli/image.h"

#include <stb/stb_image.h>

// The resizer is compiled here, since libstb's copy asserts that a filter's weights add up to within a tenth of 1
// before it normalises them. A triangle's do not when it shrinks by about a third.
#define STBIR_ASSERT(condition) static_cast<void>(sizeof(condition))
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "cli/orientation.h"
#include "cli/text.h"

namespace weft::cli {
namespace {

// The decoder makes up the missing part of a JPEG or BMP, so note whether it asks for bytes past the end.
struct ImageSource {
  std::string_view rest;
  bool overrun = false;

  static int read(void* user, char* data, int size) {
    auto& source = *static_cast<ImageSource*>(user);
    source.overrun |= size > 0 && source.rest.empty();
    const size_t count = source.rest.copy(data, size);
    source.rest.remove_prefix(count);
    return static_cast<int>(count);
  }
  static void skip(void* user, int size) {
    std::string_view& rest = static_cast<ImageSource*>(user)->rest;
    rest.remove_prefix(std::min<size_t>(size, rest.size()));
  }
  static int at_end(void* user) { return static_cast<ImageSource*>(user)->rest.empty(); }
};

constexpr stbi_io_callbacks kImageCallbacks{ImageSource::read, ImageSource::skip, ImageSource::at_end};

void check_image_size(size_t height, size_t width) {
  if (height == 0 || width == 0) throw Error("the image has no pixels");
  if (std::max(height, width) <= kLongestSide && height * width <= kMostPixels) return;
  throw Error(format("an image of %zu by %zu pixels is past the limit of %zu a side and %zu million in all", width,
                     height, kLongestSide, kMostPixels / 1'000'000));
}

// Reads the header alone, so that a small file cannot ask for much memory. The decoder names other faults better.
void check_stated_size(std::string_view file) {
  ImageSource source{file};
  int width = 0, height = 0, channels = 0;
  if (!stbi_info_from_callbacks(&kImageCallbacks, &source, &width, &height, &channels)) return;
  // A BMP stored from the top down states a negative height.
  check_image_size(std::abs(int64_t{height}), std::abs(int64_t{width}));
}

// Each of `pixels` has the image's channels, and then its opacity.
void lay_on_white(const stbi_us* pixels, Image& image) {
  image.values.resize(image.height * image.width * image.channels);
  for (size_t start = 0; start < image.values.size(); start += image.channels) {
    const uint32_t opacity = pixels[image.channels];
    for (size_t channel = 0; channel < image.channels; ++channel) {
      const uint32_t darkness = Image::kWhite - pixels[channel];
      image.values[start + channel] = Image::kWhite - (darkness * opacity + Image::kWhite / 2) / Image::kWhite;
    }
    pixels += image.channels + 1;
  }
}

struct Window {
  size_t top, left, height, width;
};

Window whole(const Image& image) { return {0, 0, image.height, image.width}; }

// The largest window in the middle of `image` that has the proportions of `other`.
Window middle_like(const Image& image, const Image& other) {
  const size_t height = std::min(scaled_side(image.width, other.height, other.width), image.height);
  const size_t width = std::min(scaled_side(image.height, other.width, other.height), image.width);
  return {(image.height - height) / 2, (image.width - width) / 2, height, width};
}

int row_bytes(const Image& image) { return static_cast<int>(image.width * image.channels * sizeof(uint16_t)); }

}  // namespace

bool is_image(std::string_view file) {
  return file.starts_with("\x89PNG") || file.starts_with("\xFF\xD8\xFF") || file.starts_with("BM");
}

Image decode_image(std::string_view file, size_t channels) {
  check_stated_size(file);
  ImageSource source{file};
  int width = 0, height = 0, stored_channels = 0;
  const int with_opacity = static_cast<int>(channels) + 1;
  std::unique_ptr<stbi_us, void (*)(void*)> pixels(
      stbi_load_16_from_callbacks(&kImageCallbacks, &source, &width, &height, &stored_channels, with_opacity),
      stbi_image_free);
  if (source.overrun) throw Error("the image is cut short");
  if (!pixels) {
    const char* reason = stbi_failure_reason();
    throw Error(format("the image cannot be decoded (%s)", reason ? reason : "damaged"));
  }
  Image image{static_cast<size_t>(height), static_cast<size_t>(width), channels};
  check_image_size(image.height, image.width);
  lay_on_white(pixels.get(), image);
  pixels.reset();
  return turned_upright(std::move(image), file);
}

size_t scaled_side(size_t side, size_t numerator, size_t denominator) {
  const uint64_t nearest = (uint64_t{side} * numerator + denominator / 2) / denominator;
  return std::clamp<uint64_t>(nearest, 1, INT32_MAX);
}

Image resized(const Image& image, size_t height, size_t width, Resize mode) {
  check_image_size(height, width);
  Image result{height, width, image.channels, std::vector<uint16_t>(height * width * image.channels)};
  const Window from = mode == Resize::kCrop ? middle_like(image, result) : whole(image);
  const Window to = mode == Resize::kPad ? middle_like(result, image) : whole(result);
  const int done = stbir_resize_uint16_generic(
      &image.values[image.offset(from.top, from.left)], static_cast<int>(from.width), static_cast<int>(from.height),
      row_bytes(image), &result.values[result.offset(to.top, to.left)], static_cast<int>(to.width),
      static_cast<int>(to.height), row_bytes(result), static_cast<int>(image.channels), STBIR_ALPHA_CHANNEL_NONE,
      /*flags=*/0, STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, /*alloc_context=*/nullptr);
  if (!done) throw std::bad_alloc();
  return result;
}

}  // namespace weft::cli
