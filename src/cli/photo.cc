#include "cli/photo.h"

#include <algorithm>
#include <cmath>

#include "cli/text.h"

namespace weft::cli {
namespace {

// The axes of an input that hold an image's.
struct ImageAxes {
  size_t height, width, channels;
};

constexpr ImageAxes kChannelsLast{1, 2, 3}, kChannelsFirst{2, 3, 1};

ImageAxes image_axes(const Port& port) {
  const size_t* dims = port.shape.dims;
  const auto holds_channels = [&](size_t axis) { return !port.is_open(axis) && (dims[axis] == 1 || dims[axis] == 3); };
  if (port.shape.rank == 4 && port.element.kind != Element::kBool) {
    // [1, 3, 1, 1] is a colour image of open size, not a grey one of three pixels.
    const bool open_planes = dims[1] == 3 && dims[2] == 1 && dims[3] == 1;
    if (holds_channels(kChannelsFirst.channels) && open_planes) return kChannelsFirst;
    if (holds_channels(kChannelsLast.channels)) return kChannelsLast;
    if (holds_channels(kChannelsFirst.channels)) return kChannelsFirst;
  }
  throw Error("an image needs an input of [batch, height, width, 1 or 3] or [batch, 1 or 3, height, width], but '" +
              port.name + "' is " + port.description() + (port.open_axes ? "; --shape can give its sizes" : ""));
}

Image at_model_size(Image image, const Port& port, ImageAxes axes, Resize mode,
                    const std::function<PhotoHints()>& hints) {
  size_t height = port.shape.dims[axes.height], width = port.shape.dims[axes.width];
  // Where a file marks no side as open, 1 by 1 stands for any size.
  const bool placeholder = port.sizes == Port::Sizes::kUnmarked && height == 1 && width == 1;
  const bool open_height = placeholder || port.is_open(axes.height);
  const bool open_width = placeholder || port.is_open(axes.width);
  if (open_height && open_width) {
    const PhotoHints stated = hints();
    if (stated.height == 0 || stated.width == 0) return image;
    height = stated.height;
    width = stated.width;
  } else if (open_height) {
    height = scaled_side(width, image.height, image.width);
  } else if (open_width) {
    width = scaled_side(height, image.width, image.height);
  }
  return resized(image, height, width, mode);
}

// PyTorch states statistics of pixels from 0 to 1, and TFLite of pixels from 0 to 255. Only the former are fractions.
PixelRange range_of_statistics(const PixelScaling& scaling) {
  std::vector<double> numbers = scaling.mean;
  numbers.insert(numbers.end(), scaling.deviation.begin(), scaling.deviation.end());
  const bool small = std::ranges::all_of(numbers, [](double number) { return std::abs(number) <= 1; });
  const bool whole = std::ranges::all_of(numbers, [](double number) { return number == std::round(number); });
  return small && !whole ? PixelRange{0, 1} : PixelRange::bytes();
}

void check_statistics(const PixelScaling& scaling, size_t channels, const char* source) {
  for (const std::vector<double>* list : {&scaling.mean, &scaling.deviation}) {
    if (list->size() > 1 && list->size() != channels) {
      throw Error(format("%s: %zu numbers do not fit an image of %zu channel%s", source, list->size(), channels,
                         channels == 1 ? "" : "s"));
    }
    for (const double number : *list) {
      const bool usable = std::isfinite(number) && (list == &scaling.mean || number > 0);
      if (!usable) throw Error(format("%s: pixels cannot be scaled with %g", source, number));
    }
  }
}

PixelScaling chosen_scaling(const Port& port, PixelScaling given, size_t channels,
                            const std::function<PhotoHints()>& hints) {
  if (given.is_given()) {
    check_statistics(given, channels, "--mean and --std");
    if (!given.range) given.range = range_of_statistics(given);
    return given;
  }
  // The codes of a uint8 input are the pixels themselves, whatever the metadata says of the model before quantisation.
  const Element element = port.element;
  if (element.is_float() || (port.quantization && element.kind == Element::kSigned)) {
    PixelScaling stated = hints().scaling;
    check_statistics(stated, channels, "the model's metadata");
    if (stated.is_given()) return stated;
  }
  if (element.is_integer() && element.bytes == 1) {
    return {PixelRange{port.real_value(element.least()), port.real_value(element.most())}};
  }
  if (element.is_integer() && !port.quantization) return {PixelRange::bytes()};
  throw Error("the model does not say how the pixels of '" + port.name +
              "' are scaled; give --range (such as -1,1 or 0,1 or 0,255), or --mean and --std, as in its training");
}

double of_channel(const std::vector<double>& list, size_t channel, double absent) {
  return list.empty() ? absent : list[channel % list.size()];
}

}  // namespace

Array fit_photo(std::string_view file, const Port& port, const PhotoOptions& options,
                const std::function<PhotoHints()>& hints) {
  const ImageAxes axes = image_axes(port);
  const size_t channels = port.shape.dims[axes.channels];
  const PixelScaling scaling = chosen_scaling(port, options.scaling, channels, hints);
  const Image image = at_model_size(decode_image(file, channels), port, axes, options.resize, hints);

  weft_shape shape{4, {1}};
  shape.dims[axes.height] = image.height;
  shape.dims[axes.width] = image.width;
  shape.dims[axes.channels] = channels;
  Array array = Array::zeros(port.element, shape);
  const size_t pixels = image.height * image.width;
  const bool planar = axes.channels == kChannelsFirst.channels;
  for (size_t channel = 0; channel < channels; ++channel) {
    const double mean = of_channel(scaling.mean, channel, 0), deviation = of_channel(scaling.deviation, channel, 1);
    for (size_t pixel = 0; pixel < pixels; ++pixel) {
      const size_t source = pixel * channels + channel;
      const double brightness = static_cast<double>(image.values[source]) / Image::kWhite;
      const double real = (std::lerp(scaling.range->black, scaling.range->white, brightness) - mean) / deviation;
      array.set(planar ? channel * pixels + pixel : source, port.stored_value(real));
    }
  }
  return array;
}

}  // namespace weft::cli
