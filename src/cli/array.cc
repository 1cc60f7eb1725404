#include "cli/array.h"

#include "cli/text.h"

namespace weft::cli {

Array Array::zeros(Element element, const weft_shape& shape) {
  return {element, shape, decltype(bytes)(byte_size(element, shape))};
}

double Array::get(size_t index) const { return element.load(&bytes[index * element.bytes]); }

void Array::set(size_t index, double value) { element.store(value, &bytes[index * element.bytes]); }

Array Array::converted(Element to) const {
  Array result = zeros(to, shape);
  for (size_t index = 0; index < size(); ++index) result.set(index, get(index));
  return result;
}

std::string Array::description() const { return element.name() + " " + shape_text(shape); }

}  // namespace weft::cli
