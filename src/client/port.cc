#include "client/port.h"

#include "client/error.h"

namespace weft::client {

double Port::real_value(double stored) const {
  return quantization ? quantization->scale * (stored - quantization->zero_point) : stored;
}

double Port::stored_value(double real) const {
  return quantization ? real / quantization->scale + quantization->zero_point : real;
}

std::string Port::description() const {
  if (!unsupported_type.empty()) return unsupported_type + ", unsupported";
  std::string text = element.name() + " " + shape_text(shape, open_axes);
  if (quantization) text += format(" (scale %g, zero point %d)", quantization->scale, quantization->zero_point);
  return text;
}

std::string port_list(const std::vector<Port>& ports) {
  std::string text;
  for (const Port& port : ports) text += (text.empty() ? "'" : ", '") + port.name + "' " + port.description();
  return text;
}

void check_types(const std::vector<Port>& ports) {
  for (const Port& port : ports) {
    if (port.unsupported_type.empty()) continue;
    throw Error("'" + port.name + "' has the type " + port.unsupported_type + ", which Weft lacks", WEFT_UNSUPPORTED);
  }
}

}  // namespace weft::client
