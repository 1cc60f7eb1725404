// What every entry point shares. Inside this layer a failure travels as an exception, and guarded() makes it a status.
#pragma once

#include <weft.h>
#include <xnnpack.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <new>
#include <numeric>
#include <span>
#include <stdexcept>

namespace weft::xnn {

// Its cause is already in weft_last_error().
struct Failure {
  xnn_status status;
};

inline void require(bool condition, const char* cause, xnn_status status = xnn_status_invalid_parameter) {
  if (condition) return;
  weft_set_last_error(cause);
  throw Failure{status};
}

// Passes a failure of Weft's on. XNNPACK calls the types and sizes that it does not take invalid, not unsupported.
inline void pass(weft_status status) {
  if (status == WEFT_INVALID_STATE) throw Failure{xnn_status_invalid_state};
  if (status == WEFT_OUT_OF_MEMORY) throw Failure{xnn_status_out_of_memory};
  if (status != WEFT_OK) throw Failure{xnn_status_invalid_parameter};
}

template <class Body>
xnn_status guarded(Body body) noexcept {
  try {
    body();
    return xnn_status_success;
  } catch (const Failure& failure) {
    return failure.status;
  } catch (const std::bad_alloc&) {
    weft_set_last_error("out of memory");
  } catch (const std::length_error&) {
    weft_set_last_error("a size is too large to allocate");
  }
  return xnn_status_out_of_memory;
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

// Of the first `rank` dimensions, or of all.
inline size_t element_count(const weft_shape& shape, size_t rank = WEFT_MAX_RANK) {
  return std::accumulate(shape.dims, shape.dims + std::min(rank, shape.rank), size_t{1}, std::multiplies<>());
}

template <class T, void (*Delete)(T*) noexcept>
struct Deleter {
  void operator()(T* handle) const { Delete(handle); }
};

template <class T, void (*Delete)(T*) noexcept>
using Owned = std::unique_ptr<T, Deleter<T, Delete>>;

// The one given to xnn_initialize(). Fails before that call.
const weft_allocator& host_allocator();

}  // namespace weft::xnn
