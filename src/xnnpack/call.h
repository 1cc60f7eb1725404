// What every entry point shares. Inside this layer a failure travels as an exception, and guarded() makes it a status.
#pragma once

#include <weft.h>
#include <xnnpack.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>

#include "model/types.h"

namespace weft::xnn {

// For the failures that XNNPACK tells apart and Weft does not.
struct StatusError : model::Error {
  StatusError(xnn_status wanted, const char* cause) : Error(WEFT_INVALID_ARGUMENT, cause), xnn(wanted) {}
  xnn_status xnn;
};

inline void require(bool condition, const char* cause, xnn_status status = xnn_status_invalid_parameter) {
  if (!condition) throw StatusError(status, cause);
}

// Passes a failure of Weft's on.
inline void pass(weft_status status) { model::require(status); }

// Within a catch block: makes the exception this thread's last error.
xnn_status report_exception() noexcept;

template <class Body>
xnn_status guarded(Body body) noexcept {
  try {
    body();
    return xnn_status_success;
  } catch (const std::exception&) {
    return report_exception();
  }
}

template <class T>
T& present(T* pointer) {
  require(pointer != nullptr, "a handle, or a pointer that the call needs, is null");
  return *pointer;
}

template <class T>
std::span<T> items(size_t count, T* first) {
  require(first != nullptr || count == 0, "an array is null, but its count is not 0");
  return {first, count};
}

// An array with at most one entry for each dimension.
template <class T>
std::span<const T> per_dimension(size_t count, const T* first) {
  require(count <= XNN_MAX_TENSOR_DIMS, "there are more than 6 dimensions", xnn_status_unsupported_parameter);
  return items(count, first);
}

inline weft_shape shape_of(size_t rank, const size_t* dims) {
  weft_shape shape{rank};
  std::ranges::copy(per_dimension(rank, dims), shape.dims);
  return shape;
}

using model::element_count;

// Of the first `rank` dimensions.
inline size_t leading_elements(const weft_shape& shape, size_t rank) {
  return std::accumulate(shape.dims, shape.dims + rank, size_t{1}, std::multiplies<>());
}

// The one given to xnn_initialize(). Fails before that call.
const weft_allocator& host_allocator();

}  // namespace weft::xnn
