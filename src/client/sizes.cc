#include "client/sizes.h"

#include <algorithm>

#include "client/error.h"

namespace weft::client {
namespace {

bool has_batch(const Port& port) { return port.shape.rank > 0 && port.shape.dims[0] == 1; }

std::string refusal(const weft_shape& found, const Port& port) {
  return "the input '" + port.name + "' is " + shape_text(port.shape, port.open_axes) + ", not " + shape_text(found);
}

size_t element_count(const weft_shape& shape) { return byte_size({Element::kUnsigned, 1}, shape); }

// Whether an output has another size than the batch explains. Where one of the two is unknown, it may have.
bool has_grown(const weft_shape& output, const Port& port, size_t batch) {
  if (output.rank == WEFT_UNKNOWN_RANK || port.shape.rank == WEFT_UNKNOWN_RANK || port.open_axes != 0) return true;
  const size_t found = element_count(output), declared = element_count(port.shape);
  return found != declared && found != declared * batch;
}

}  // namespace

bool same_shape(const weft_shape& a, const weft_shape& b) {
  return a.rank == b.rank && (a.rank == WEFT_UNKNOWN_RANK || std::equal(a.dims, a.dims + a.rank, b.dims));
}

void check_fixed_sizes(const weft_shape& found, const Port& port, std::string_view remedy) {
  if (port.sizes != Port::Sizes::kMarked || found.rank != port.shape.rank) return;
  for (size_t axis = has_batch(port) ? 1 : 0; axis < found.rank; ++axis) {
    if (port.is_open(axis) || found.dims[axis] == port.shape.dims[axis]) continue;
    throw Error(refusal(found, port) + "; if the model suits that size, " + std::string(remedy));
  }
}

bool is_longer_than_declared(const weft_shape& found, const Port& port) {
  if (port.sizes != Port::Sizes::kUnmarked || found.rank != port.shape.rank) return false;
  for (size_t axis = 0; axis < found.rank; ++axis) {
    // A size of 1 is what converters write for one that they do not know.
    if (port.shape.dims[axis] > 1 && found.dims[axis] > port.shape.dims[axis]) return true;
  }
  return false;
}

void check_outputs_follow(const weft_shape& found, const Port& port, std::span<const weft_shape> outputs,
                          std::span<const Port> output_ports, std::string_view remedy) {
  const size_t batch = has_batch(port) ? found.dims[0] : 1;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (has_grown(outputs[i], output_ports[i], batch)) return;
  }
  throw Error(refusal(found, port) + ", and no output grows with it, so the rest may be ignored; if the model reads " +
              "all of it, " + std::string(remedy));
}

}  // namespace weft::client
