#include "cli/inputs.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include "base/system/file.h"
#include "cli/files.h"
#include "cli/noise.h"
#include "cli/npy.h"
#include "cli/text.h"
#include "client/sizes.h"

namespace weft::cli {
namespace {

bool lacks_only_batch(const weft_shape& found, const Port& port) {
  if (port.shape.rank != found.rank + 1) return false;
  for (size_t axis = 1; axis < port.shape.rank; ++axis) {
    if (!port.is_open(axis) && found.dims[axis - 1] != port.shape.dims[axis]) return false;
  }
  return true;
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

Array read_input(const std::string& path, const Port& port, const PhotoOptions& options,
                 const std::function<PhotoHints()>& hints) {
  const std::string file = read_file(path);
  return about(path, [&] {
    if (is_npy(file)) return fit_array(decode_npy(file), port);
    if (is_image(file)) return fit_photo(file, port, options, hints);
    if (file.starts_with("PK")) throw Error("it is an archive such as .npz; save each array with numpy.save");
    throw Error("it is not a .npy, PNG, JPEG or BMP file");
  });
}

// The port that "NAME=..." names, or none for a plain value. A name may hold "=", and so may a path.
std::optional<size_t> named_port(const std::string& word, const std::vector<Port>& ports) {
  std::error_code absent;
  if (word.find('=') == word.npos || std::filesystem::exists(os::path_of(word), absent)) return {};
  const auto named = std::ranges::find_if(ports, [&](const Port& port) { return word.starts_with(port.name + "="); });
  if (named != ports.end()) return named - ports.begin();
  throw Error(word + " names no file and no input; the model takes " + port_list(ports));
}

// For each port, its value among the words. Those without a name go in order to the ports that are left.
std::vector<std::optional<std::string>> value_for_each(const std::vector<std::string>& words,
                                                       const std::vector<Port>& ports) {
  std::vector<std::optional<std::string>> values(ports.size());
  std::vector<std::string> unnamed;
  for (const std::string& word : words) {
    const std::optional<size_t> port = named_port(word, ports);
    if (!port) {
      unnamed.push_back(word);
      continue;
    }
    if (values[*port]) throw Error("the input '" + ports[*port].name + "' is named twice");
    values[*port] = word.substr(ports[*port].name.size() + 1);
  }
  auto next = unnamed.begin();
  for (std::optional<std::string>& value : values) {
    if (!value && next != unnamed.end()) value = *next++;
  }
  return values;
}

[[noreturn]] void refuse_count(const char* option, size_t count, const std::vector<Port>& ports) {
  const std::string counts = format("got %zu %s, but the model takes %zu", count, option, ports.size());
  throw Error(ports.empty() ? counts : counts + ": " + port_list(ports));
}

// Sizes are parted by commas or by "x", and may stand in brackets as `inspect` prints them.
weft_shape parse_shape(std::string text) {
  const std::string problem = "--shape: got " + text + ", but up to 8 sizes such as 1,224,224,3 are wanted";
  std::ranges::replace_if(
      text, [](char letter) { return std::string_view(",x[]()").find(letter) != std::string_view::npos; }, ' ');
  weft_shape shape{};
  std::istringstream sizes(text);
  for (std::string size; sizes >> size; ++shape.rank) {
    if (shape.rank == WEFT_MAX_RANK) throw Error(problem);
    const auto [end, failure] = std::from_chars(size.data(), size.data() + size.size(), shape.dims[shape.rank]);
    if (failure != std::errc() || end != size.data() + size.size()) throw Error(problem);
  }
  return shape;
}

}  // namespace

void apply_shapes(const std::vector<std::string>& words, std::vector<Port>& ports) {
  if (words.size() > ports.size()) refuse_count("--shape", words.size(), ports);
  const std::vector<std::optional<std::string>> texts = value_for_each(words, ports);
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!texts[i]) continue;
    Port& port = ports[i];
    const weft_shape shape = parse_shape(*texts[i]);
    if (port.shape.rank != WEFT_UNKNOWN_RANK && shape.rank != port.shape.rank) {
      throw Error("--shape: got " + shape_text(shape) + ", but the input '" + port.name + "' is " + port.description());
    }
    port.shape = shape;
    port.open_axes = 0;
    port.sizes = Port::Sizes::kGiven;
  }
}

Array fit_array(Array array, const Port& port) {
  const bool add_batch = lacks_only_batch(array.shape, port);
  const bool rank_fits = add_batch || port.shape.rank == array.shape.rank || port.shape.rank == WEFT_UNKNOWN_RANK;
  if (!rank_fits || (array.element != port.element && !means_the_same(array.element, port.element))) {
    throw Error("it holds " + array.description() + ", but the input '" + port.name + "' is " + port.description());
  }
  if (add_batch) {
    ++array.shape.rank;
    std::shift_right(array.shape.dims, array.shape.dims + array.shape.rank, 1);
    array.shape.dims[0] = 1;
  }
  if (port.sizes == Port::Sizes::kGiven && !client::same_shape(array.shape, port.shape)) {
    throw Error("it holds " + array.description() + ", but --shape says " + shape_text(port.shape));
  }
  if (array.element == port.element) return array;
  return converted_within_range(array, port.element);
}

std::vector<Array> read_inputs(const std::vector<std::string>& words, const std::vector<Port>& ports,
                               const PhotoOptions& options, const Metadata& metadata) {
  if (words.size() != ports.size()) refuse_count("--input", words.size(), ports);
  const std::vector<std::optional<std::string>> paths = value_for_each(words, ports);
  std::vector<Array> arrays(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    arrays[i] = read_input(paths[i].value(), ports[i], options, [&] { return metadata.photo_hints(i); });
  }
  return arrays;
}

std::vector<Array> sample_inputs(const std::vector<Port>& ports) {
  Noise noise;
  std::vector<Array> arrays;
  for (const Port& port : ports) {
    if (port.shape.rank == WEFT_UNKNOWN_RANK) throw Error("the input '" + port.name + "' needs a --shape");
    const Element element = port.element;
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
