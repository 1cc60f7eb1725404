#include "cli/port.h"

#include "cli/text.h"

namespace weft::cli {

double Port::real_value(double stored) const {
  return quantization ? quantization->scale * (stored - quantization->zero_point) : stored;
}

double Port::stored_value(double real) const {
  return quantization ? real / quantization->scale + quantization->zero_point : real;
}

std::string Port::description() const {
  std::string text = element.name() + " " + shape_text(shape, open_axes);
  if (quantization) text += format(" (scale %g, zero point %d)", quantization->scale, quantization->zero_point);
  return text;
}

std::string port_list(const std::vector<Port>& ports) {
  std::string text;
  for (const Port& port : ports) text += (text.empty() ? "'" : ", '") + port.name + "' " + port.description();
  return text;
}

}  // namespace weft::cli
