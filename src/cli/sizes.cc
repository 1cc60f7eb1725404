#include "cli/sizes.h"

#include "cli/text.h"

namespace weft::cli {
namespace {

constexpr size_t kAfterBatch = 1;

std::string refusal(const weft_shape& found, const Port& port) {
  return "the input '" + port.name + "' is " + shape_text(port.shape, port.open_axes) + ", not " + shape_text(found);
}

// A size of 1 is what converters write for one that they do not know.
bool is_longer_than_declared(const weft_shape& found, const Port& port) {
  if (port.shape_given || port.open_axes != 0 || found.rank != port.shape.rank) return false;
  for (size_t axis = kAfterBatch; axis < found.rank; ++axis) {
    if (port.shape.dims[axis] > 1 && found.dims[axis] > port.shape.dims[axis]) return true;
  }
  return false;
}

// Whether the output has more elements than a larger batch explains. Without a declared size there is no telling.
bool has_grown(const Array& output, const Port& port, size_t declared_batch, size_t batch) {
  if (port.shape.rank == WEFT_UNKNOWN_RANK || port.open_axes != 0) return true;
  const size_t declared_size = byte_size(port.element, port.shape) / port.element.bytes;
  return output.size() != declared_size && output.size() * declared_batch != declared_size * batch;
}

}  // namespace

void check_fixed_sizes(const weft_shape& found, const Port& port) {
  if (!port.shape_given && port.open_axes == 0) return;
  for (size_t axis = port.shape_given ? 0 : kAfterBatch; axis < found.rank; ++axis) {
    if (port.is_open(axis) || found.dims[axis] == port.shape.dims[axis]) continue;
    if (port.shape_given) throw Error("by --shape, " + refusal(found, port));
    throw Error(refusal(found, port) + "; if the model suits that size, say so with --shape");
  }
}

void check_outputs_follow(const std::vector<Port>& input_ports, const std::vector<Array>& inputs,
                          const std::vector<Port>& output_ports, const std::vector<Array>& outputs) {
  for (size_t input = 0; input < inputs.size(); ++input) {
    const Port& port = input_ports[input];
    const weft_shape& found = inputs[input].shape;
    if (!is_longer_than_declared(found, port)) continue;
    bool follows = false;
    for (size_t output = 0; output < outputs.size(); ++output) {
      follows |= has_grown(outputs[output], output_ports[output], port.shape.dims[0], found.dims[0]);
    }
    if (follows) continue;
    throw Error(refusal(found, port) +
                ", and no output grows with it, so the rest may be ignored; if the model reads all of it, say so with "
                "--shape");
  }
}

}  // namespace weft::cli
