// The binary interface between LiteRT and a delegate. No LiteRT package ships these declarations, and the host exports
// no symbols, so everything goes through the pointers in Context. Fields that Weft does not use are untyped.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>

namespace weft::tflite::host {

enum class Status : int { kOk = 0, kError = 1 };

// The elements follow the count in one block from malloc.
template <class T>
struct Array {
  int size;
};
using IntArray = Array<int>;

template <class T>
std::span<const T> elements(const Array<T>* array) {
  if (!array) return {};
  return {reinterpret_cast<const T*>(array + 1), static_cast<size_t>(array->size)};
}

// The caller frees it, or hands it to the host.
template <class Values>
IntArray* new_int_array(const Values& values) {
  int* block = static_cast<int*>(std::malloc((1 + values.size()) * sizeof(int)));
  if (!block) throw std::bad_alloc();
  block[0] = static_cast<int>(values.size());
  for (size_t i = 0; i < values.size(); ++i) block[1 + i] = static_cast<int>(values[i]);
  return reinterpret_cast<IntArray*>(block);
}

struct FreeArray {
  void operator()(IntArray* array) const { std::free(array); }
};
using OwnedArray = std::unique_ptr<IntArray, FreeArray>;

constexpr int kAffineQuantization = 1, kBlockwiseQuantization = 2;

struct AffineQuantization {
  const Array<float>* scales;
  const IntArray* zero_points;
  int32_t axis;
};

struct BlockwiseQuantization {
  int32_t scale_tensor, zero_point_tensor, block_size;
};

struct SparseLevel {
  int format;  // 0 is dense.
  int dense_size;
  const IntArray *segments, *indices;
};

struct Sparsity {
  const IntArray *order, *block_axes;
  const SparseLevel* levels;
  int level_count;
};

// Allocation types.
constexpr int kMappedConstant = 1, kDynamic = 4, kComputedInPrepare = 5;

// The memory that a model's file is in. This alone is a C++ class, of which only the order of these functions matters.
class Allocation {
 public:
  virtual ~Allocation() = default;
  virtual const void* base() const = 0;
  virtual size_t bytes() const = 0;
};

struct Tensor {
  int type;
  void* data;
  const IntArray* dims;
  float scale;
  int32_t zero_point;
  int allocation_type;
  size_t bytes;
  const Allocation* allocation;  // Of a constant from a file.
  const char* name;
  const void* delegate;
  int buffer_handle;
  bool data_is_stale, is_variable;
  int quantization_type;
  const void* quantization;
  const Sparsity* sparsity;
  const IntArray* dims_signature;
};

struct Node {
  const IntArray *inputs, *outputs, *intermediates, *temporaries;
  void* user_data;
  const void* builtin_data;
  const void* custom_data;
  int custom_data_size;
  const void* delegate;
  bool might_have_side_effect;
};

struct Context;

struct Registration {
  void* (*init)(Context*, const char* buffer, size_t length);
  void (*free)(Context*, void* user_data);
  Status (*prepare)(Context*, Node*);
  Status (*invoke)(Context*, Node*);
  const void* profiling_string;
  int32_t builtin_code;
  const char* custom_name;
  int version;
  const void *registration_external, *async_kernel;
  uint64_t inplace_operator;
};

constexpr int64_t kAllowDynamicTensors = 1;

struct Delegate {
  void* data;
  Status (*prepare)(Context*, Delegate*);
  const void *copy_from_buffer_handle, *copy_to_buffer_handle, *free_buffer_handle;
  int64_t flags;
  const void* opaque_delegate_builder;
};

// Nodes that the host would replace by one.
struct Partition {
  const Delegate* delegate;
  const IntArray *nodes, *inputs, *outputs;
};

struct Context {
  size_t tensor_count;
  Status (*get_execution_plan)(Context*, IntArray** plan);
  Tensor* tensors;
  void* implementation;
  Status (*resize_tensor)(Context*, Tensor*, IntArray* dims);  // Takes over `dims`.
  void (*report_error)(Context*, const char* format, ...);
  const void* add_tensors;
  Status (*get_node)(Context*, int index, Node**, Registration**);
  Status (*replace_nodes)(Context*, Registration, const IntArray* nodes, Delegate*);
  int recommended_num_threads;
  const void *get_external_context, *set_external_context;
  bool allow_fp16;
  const void *profiler, *allocate_persistent, *allocate_for_eval, *request_scratch, *get_scratch, *resize_explicit;
  // The result lasts until the next call.
  Status (*preview_partitions)(Context*, const IntArray* nodes, Partition** partitions, int* count);
  const void *get_tensor, *get_eval_tensor, *get_metadata;
  // Until it is released, a delegate may use that context as it does this one.
  Status (*acquire_subgraph)(Context*, int index, Context**);
  Status (*release_subgraph)(Context*, int index);
};

static_assert(sizeof(void*) != 8 || (sizeof(Tensor) == 112 && sizeof(Node) == 80 && sizeof(Registration) == 88 &&
                                     sizeof(Delegate) == 56 && sizeof(Context) == 200));
static_assert(sizeof(void*) != 8 || (offsetof(Tensor, quantization) == 88 && offsetof(Node, custom_data) == 48 &&
                                     offsetof(Context, preview_partitions) == 152));

}  // namespace weft::tflite::host
