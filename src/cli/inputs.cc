#include "cli/inputs.h"

#include <algorithm>
#include <cmath>

#include "cli/files.h"
#include "cli/noise.h"
#include "cli/npy.h"
#include "cli/text.h"

namespace weft::cli {
namespace {

bool lacks_only_batch(const weft_shape& found, const weft_shape& declared) {
  return declared.rank == found.rank + 1 && std::equal(found.dims, found.dims + found.rank, declared.dims + 1);
}

// 8-bit values may be codes or pixels on any scale, so only wider integers are taken at face value.
bool means_the_same(Element found, Element wanted) {
  if (found.is_float()) return wanted.is_float();
  return found.is_integer() && wanted.is_integer() && wanted.bytes > 1;
}

Array converted_within_range(const Array& array, Element to) {
  Array result = array.converted(to);
  for (size_t i = 0; i < array.size(); ++i) {
    const double before = array.get(i), after = result.get(i);
    if (to.is_float() ? std::isinf(after) && !std::isinf(before) : after != before) {
      throw Error(format("element %zu is %g, which %s cannot hold", i, before, to.name().c_str()));
    }
  }
  return result;
}

Array read_input(const std::string& path, const Port& port, std::optional<PixelRange> range) {
  const std::string file = read_file(path);
  return about(path, [&] {
    if (is_npy(file)) return fit_array(decode_npy(file), port);
    if (is_image(file)) return fit_image(file, port, range);
    if (file.starts_with("PK")) throw Error("it is an archive such as .npz; save each array with numpy.save");
    throw Error("it is not a .npy, PNG, JPEG or BMP file");
  });
}

}  // namespace

Array fit_array(Array array, const Port& port) {
  const Element wanted = element_of(port.type);
  const bool add_batch = lacks_only_batch(array.shape, port.shape);
  const bool rank_fits = add_batch || port.shape.rank == array.shape.rank || port.shape.rank == WEFT_UNKNOWN_RANK;
  if (!rank_fits || (array.element != wanted && !means_the_same(array.element, wanted))) {
    throw Error("it holds " + array.description() + ", but the input '" + port.name + "' is " + port.description());
  }
  if (add_batch) {
    array.shape = port.shape;
    array.shape.dims[0] = 1;
  }
  if (array.element == wanted) return array;
  return converted_within_range(array, wanted);
}

Array fit_image(std::string_view file, const Port& port, std::optional<PixelRange> range) {
  const Element element = element_of(port.type);
  const size_t height = port.shape.dims[1], width = port.shape.dims[2], channels = port.shape.dims[3];
  if (port.shape.rank != 4 || (channels != 1 && channels != 3) || element.kind == Element::kBool) {
    throw Error("an image needs an input of [batch, height, width, 1 or 3], but '" + port.name + "' is " +
                port.description());
  }
  if (!range) {
    range = element.is_float()   ? PixelRange{-1, 1}
            : element.bytes == 1 ? PixelRange{port.real_value(element.least()), port.real_value(element.most())}
                                 : PixelRange{0, 255};
  }
  Image image = decode_image(file, channels);
  // A model whose image size is left open declares it as 1 by 1.
  if (height * width > 1) image = resized(image, height, width);
  Array array = Array::zeros(element, {4, {1, image.height, image.width, channels}});
  for (size_t i = 0; i < array.size(); ++i) {
    array.set(i, port.stored_value(std::lerp(range->black, range->white, double{image.values[i]})));
  }
  return array;
}

std::vector<Array> read_inputs(const std::vector<std::string>& paths, const std::vector<Port>& ports,
                               std::optional<PixelRange> range) {
  if (paths.size() != ports.size()) {
    std::string wanted;
    for (const Port& port : ports) wanted += (wanted.empty() ? ": '" : ", '") + port.name + "' " + port.description();
    throw Error(format("got %zu --input, but the model takes %zu", paths.size(), ports.size()) + wanted);
  }
  std::vector<Array> arrays(paths.size());
  for (size_t i = 0; i < paths.size(); ++i) arrays[i] = read_input(paths[i], ports[i], range);
  return arrays;
}

std::vector<Array> sample_inputs(const std::vector<Port>& ports) {
  Noise noise;
  std::vector<Array> arrays;
  for (const Port& port : ports) {
    const Element element = element_of(port.type);
    const auto sample = [&]() -> double {
      if (element.is_float()) return noise.between(-1, 1);
      return element.is_integer() && element.bytes == 1 ? noise.between(element.least(), element.most()) : 1;
    };
    Array& array = arrays.emplace_back(Array::zeros(element, port.shape));
    for (size_t i = 0; i < array.size(); ++i) array.set(i, sample());
  }
  return arrays;
}

}  // namespace weft::cli
