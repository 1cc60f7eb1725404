#include "binding/arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <cstdlib>

#include "client/error.h"

namespace weft::python {
namespace {

using client::Element;
using client::Port;

constexpr Element kFloat32{Element::kFloat, 4};

int type_number(Element element) {
  const auto by_size = [&](int one, int two, int four, int eight) {
    return element.bytes == 1 ? one : element.bytes == 2 ? two : element.bytes == 4 ? four : eight;
  };
  switch (element.kind) {
    case Element::kBool: return NPY_BOOL;
    case Element::kSigned: return by_size(NPY_INT8, NPY_INT16, NPY_INT32, NPY_INT64);
    case Element::kUnsigned: return by_size(NPY_UINT8, NPY_UINT16, NPY_UINT32, NPY_UINT64);
    case Element::kFloat: return by_size(NPY_NOTYPE, NPY_FLOAT16, NPY_FLOAT32, NPY_FLOAT64);
    case Element::kBrainFloat: break;
  }
  return NPY_FLOAT32;
}

nb::object checked(PyObject* created) {
  if (!created) throw nb::python_error();
  return nb::steal(created);
}

PyArrayObject* as_array(nb::handle value) { return reinterpret_cast<PyArrayObject*>(value.ptr()); }

bool is_dense(nb::handle value, Element element) {
  return PyArray_Check(value.ptr()) && PyArray_ISCARRAY_RO(as_array(value)) &&
         PyArray_EquivTypenums(PyArray_TYPE(as_array(value)), type_number(element));
}

DenseArray view_of(nb::object owner, const Port& port, const char* role, size_t wanted_rank) {
  PyArrayObject* array = as_array(owner);
  const size_t rank = PyArray_NDIM(array);
  if (rank > WEFT_MAX_RANK || (wanted_rank != WEFT_UNKNOWN_RANK && rank != wanted_rank)) {
    throw client::Error(client::format("the %s '%s' is %s, but the array has the shape %s", role, port.name.c_str(),
                                       port.description().c_str(), nb::repr(owner.attr("shape")).c_str()));
  }
  weft_shape shape{rank};
  std::copy_n(PyArray_DIMS(array), rank, shape.dims);
  return {std::move(owner), shape, PyArray_DATA(array), static_cast<size_t>(PyArray_NBYTES(array))};
}

Block required_block(size_t bytes) {
  Block block = allocate_block(bytes);
  if (!block) throw std::bad_alloc();
  return block;
}

Block converted(const void* data, const weft_shape& shape, Element from, Element to) {
  const size_t count = byte_size(from, shape) / from.bytes;
  Block block = required_block(byte_size(to, shape));
  for (size_t i = 0; i < count; ++i) {
    to.store(from.load(static_cast<const char*>(data) + i * from.bytes),
             static_cast<char*>(block.get()) + i * to.bytes);
  }
  return block;
}

nb::capsule owner_of(Block& block) {
  auto held = std::make_unique<Block>(std::move(block));
  nb::capsule owner(held.get(), [](void* pointer) noexcept { delete static_cast<Block*>(pointer); });
  std::ignore = held.release();
  return owner;
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

nb::object dtype_of(Element element) {
  return checked(reinterpret_cast<PyObject*>(PyArray_DescrFromType(type_number(element))));
}

DenseArray input_array(nb::handle value, const Port& port) {
  nb::object array = nb::borrow(value);
  if (!is_dense(array, port.element)) {
    const std::string subject = "the input '" + port.name + "' is " + port.description();
    const nb::object convert = nb::module_::import_("weft_inference._convert").attr("dense_array");
    array = convert(value, dtype_of(port.element), nb::bytes(subject.data(), subject.size()));
  }
  DenseArray dense = view_of(std::move(array), port, "input", port.shape.rank);
  if (port.element.kind != Element::kBrainFloat) return dense;
  Block narrow = converted(dense.data, dense.shape, kFloat32, port.element);
  void* data = narrow.get();
  return {owner_of(narrow), dense.shape, data, byte_size(port.element, dense.shape)};
}

DenseArray output_array(nb::handle value, const Port& port) {
  const auto subject = [&] { return "the output '" + port.name + "' is " + port.description(); };
  const bool same_type = PyArray_Check(value.ptr()) && port.element.kind != Element::kBrainFloat &&
                         PyArray_EquivTypenums(PyArray_TYPE(as_array(value)), type_number(port.element));
  if (!same_type) {
    const nb::object found = nb::getattr(value, "dtype", value.type());
    PyErr_Format(PyExc_TypeError, "%s, but `into` has %S", subject().c_str(), found.ptr());
    throw nb::python_error();
  }
  if (!PyArray_ISCARRAY(as_array(value))) {
    throw client::Error(subject() + ", and its array in `into` must be writable, contiguous and in native byte order");
  }
  // Files need not declare an output's shape, so the run checks it.
  return view_of(nb::borrow(value), port, "output", WEFT_UNKNOWN_RANK);
}

nb::object adopt_block(Block block, const weft_shape& shape, Element element) {
  if (element.kind == Element::kBrainFloat) block = converted(block.get(), shape, element, kFloat32);
  npy_intp dims[WEFT_MAX_RANK];
  std::copy_n(shape.dims, shape.rank, dims);
  nb::object array =
      checked(PyArray_SimpleNewFromData(static_cast<int>(shape.rank), dims, type_number(element), block.get()));
  if (PyArray_SetBaseObject(as_array(array), owner_of(block).release().ptr()) < 0) throw nb::python_error();
  return array;
}

}  // namespace weft::python
