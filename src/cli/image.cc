#include "cli/image.h"

#include <stb/stb_image.h>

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

// Resamples the middle axis of [outer, from, inner] with a triangle filter.
std::vector<float> resample_axis(const std::vector<float>& in, size_t outer, size_t from, size_t to, size_t inner) {
  std::vector<float> out(outer * to * inner);
  const double step = static_cast<double>(from) / static_cast<double>(to), reach = std::max(step, 1.0);
  for (size_t target = 0; target < to; ++target) {
    const double centre = (static_cast<double>(target) + 0.5) * step;
    const auto first = static_cast<size_t>(std::max(centre - reach, 0.0));
    std::vector<double> weights(std::min(static_cast<size_t>(centre + reach) + 1, from) - first);
    double total = 0;
    for (size_t tap = 0; tap < weights.size(); ++tap) {
      total += weights[tap] = std::max(1 - std::abs(static_cast<double>(first + tap) + 0.5 - centre) / reach, 0.0);
    }
    for (size_t row = 0; row < outer; ++row) {
      for (size_t tap = 0; tap < weights.size(); ++tap) {
        const auto weight = static_cast<float>(weights[tap] / total);
        const float* source = &in[(row * from + first + tap) * inner];
        for (size_t i = 0; i < inner; ++i) out[(row * to + target) * inner + i] += weight * source[i];
      }
    }
  }
  return out;
}

}  // namespace

bool is_image(std::string_view file) {
  return file.starts_with("\x89PNG") || file.starts_with("\xFF\xD8\xFF") || file.starts_with("BM");
}

Image decode_image(std::string_view file, size_t channels) {
  ImageSource source{file};
  const stbi_io_callbacks callbacks{ImageSource::read, ImageSource::skip, ImageSource::at_end};
  int width = 0, height = 0, stored_channels = 0;
  const std::unique_ptr<stbi_us[], void (*)(void*)> pixels(
      stbi_load_16_from_callbacks(&callbacks, &source, &width, &height, &stored_channels, static_cast<int>(channels)),
      stbi_image_free);
  if (source.overrun) throw Error("the image is cut short");
  if (!pixels) {
    const char* reason = stbi_failure_reason();
    throw Error(format("the image cannot be decoded (%s)", reason ? reason : "damaged"));
  }
  if (width <= 0 || height <= 0) throw Error("the image has no pixels");
  Image image{static_cast<size_t>(height), static_cast<size_t>(width), channels};
  image.values.resize(image.height * image.width * channels);
  for (size_t i = 0; i < image.values.size(); ++i) image.values[i] = static_cast<float>(pixels[i]) / 65535;
  return turned_upright(std::move(image), file);
}

Image resized(const Image& image, size_t height, size_t width) {
  const std::vector<float> rows = resample_axis(image.values, 1, image.height, height, image.width * image.channels);
  return {height, width, image.channels, resample_axis(rows, height, image.width, width, image.channels)};
}

}  // namespace weft::cli
