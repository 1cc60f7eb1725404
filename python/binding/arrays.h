// NumPy arrays as a run's inputs and outputs. All but `Block` need the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>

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

// Memory for a result, which is allocated while the GIL is released.
using Block = std::unique_ptr<void, void (*)(void*)>;
Block allocate_block(size_t bytes);  // Null if there is none left.

// A new array that owns the block.
nb::object adopt_block(Block block, const weft_shape& shape, client::Element element);

}  // namespace weft::python
