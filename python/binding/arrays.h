// NumPy arrays as a run's inputs and outputs. All of this needs the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include "binding/blocks.h"
#include "client/port.h"

namespace weft::python {

namespace nb = nanobind;

void import_numpy();

// NumPy has no bfloat16, so float32 stands for it.
nb::object dtype_of(client::Element element);

// A dense array in the machine's byte order, which this keeps alive.
struct DenseArray {
  nb::object owner;
  weft_shape shape{};
  void* data = nullptr;
  size_t bytes = 0;
};

// The value itself if it is such an array of the port's type. Otherwise a copy, or an exception that names the port.
DenseArray input_array(nb::handle value, const client::Port& port);
// Never a copy, since a run writes to it.
DenseArray output_array(nb::handle value, const client::Port& port);

// A new array that owns the block.
nb::object adopt_block(Block block, const weft_shape& shape, client::Element element);

}  // namespace weft::python
