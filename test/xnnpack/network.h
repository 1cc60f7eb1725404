// Builds and runs small graphs through xnnpack.h.
#pragma once

#include <gtest/gtest.h>
#include <weft.h>
#include <xnnpack.h>

#include <atomic>
#include <cmath>
#include <list>
#include <map>
#include <vector>

#include "support/guarded_buffer.h"

#define EXPECT_XNN(call) EXPECT_EQ(call, xnn_status_success) << weft_last_error()
#define ASSERT_XNN(call) ASSERT_EQ(call, xnn_status_success) << weft_last_error()

namespace weft::test {

using Dims = std::vector<size_t>;
using Floats = std::vector<float>;
using Integers = std::vector<int32_t>;
using Codes = std::vector<int8_t>;

constexpr uint32_t kNone = XNN_INVALID_VALUE_ID;
constexpr uint32_t kInput = XNN_VALUE_FLAG_EXTERNAL_INPUT, kOutput = XNN_VALUE_FLAG_EXTERNAL_OUTPUT;

// The test program's allocator counts its blocks, and fails while told to.
struct HostMemory {
  std::atomic<size_t> live_blocks = 0, allocations = 0;
  bool exhausted = false;
};
extern HostMemory host_memory;

// A subgraph and its runtime. Every buffer ends at a no-access page, and constants are freed after create.
class Network {
 public:
  Network();
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network();

  xnn_subgraph_t subgraph = nullptr;
  xnn_runtime_t runtime = nullptr;

  uint32_t value(const Dims& dims, uint32_t flags, xnn_datatype type = xnn_datatype_fp32, const void* data = nullptr);
  uint32_t internal() { return value({}, 0); }
  uint32_t output(xnn_datatype type = xnn_datatype_fp32) { return value({}, kOutput, type); }
  uint32_t input(const Dims& dims, const Floats& data) { return fed(value(dims, kInput), data); }
  uint32_t constant(const Dims& dims, const Floats& data) { return value(dims, 0, xnn_datatype_fp32, kept(data)); }
  uint32_t quantized(const Dims& dims, uint32_t flags, xnn_datatype type, xnn_quantization_params quantization,
                     const void* data = nullptr);
  uint32_t channelwise(const Dims& dims, uint32_t flags, xnn_datatype type, size_t axis, const Floats& scales,
                       const void* data, int32_t zero_point = 0);
  // The input, converted to qdint8.
  uint32_t dynamically_quantized(uint32_t input);

  // A copy that lasts until create.
  template <class T>
  const T* kept(const std::vector<T>& data) {
    return constants_.emplace_back(bytes_of(data), Guard::kAfter).template data<T>();
  }

  // Gives an external value its contents.
  template <class T>
  uint32_t fed(uint32_t id, const std::vector<T>& data) {
    buffers_.insert_or_assign(id, GuardedBuffer(bytes_of(data), Guard::kAfter));
    return id;
  }

  xnn_status create(uint32_t flags = 0, xnn_workspace_t workspace = nullptr, pthreadpool_t pool = nullptr);
  void resize(uint32_t id, const Dims& dims, const Floats& data);
  Dims shape(uint32_t id) const;
  // Creates the runtime if need be, then reshapes, sets up and invokes it.
  xnn_status run();

  template <class T = float>
  std::vector<T> read(uint32_t id) const {
    const GuardedBuffer& buffer = buffers_.at(id);
    return {buffer.data<T>(), buffer.data<T>() + buffer.size() / sizeof(T)};
  }

  // Runs, and compares an fp32 output.
  void expect(uint32_t id, const Dims& dims, const Floats& values, float tolerance = 1e-5F);

 private:
  template <class T>
  static std::vector<uint8_t> bytes_of(const std::vector<T>& data) {
    const auto* first = reinterpret_cast<const uint8_t*>(data.data());
    return {first, first + data.size() * sizeof(T)};
  }
  // Ids count down from the top of the external range, with gaps.
  uint32_t next_id(uint32_t flags, xnn_datatype type);

  uint32_t last_id_ = 100;
  std::map<uint32_t, size_t> output_element_sizes_;
  std::map<uint32_t, GuardedBuffer> buffers_;
  std::list<GuardedBuffer> constants_;
};

}  // namespace weft::test
