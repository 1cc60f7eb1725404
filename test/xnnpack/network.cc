#include "xnnpack/network.h"

#include <cstdlib>
#include <thread>

#include "support/aligned.h"

namespace weft::test {
namespace {

void* allocate_counted(void* context, size_t alignment, size_t size) {
  HostMemory& memory = *static_cast<HostMemory*>(context);
  void* block = memory.exhausted ? nullptr : test::allocate_aligned(alignment, size);
  if (!block) return nullptr;
  ++memory.live_blocks;
  ++memory.allocations;
  return block;
}

void free_counted(void* context, void* block) {
  --static_cast<HostMemory*>(context)->live_blocks;
  test::free_aligned(block);
}

// A process initialises once, so what comes before, and a first use from several threads at once, are checked here.
class Initialization : public testing::Environment {
  void SetUp() override {
    xnn_subgraph_t subgraph = nullptr;
    EXPECT_EQ(xnn_create_subgraph(0, 0, &subgraph), xnn_status_uninitialized);
    const xnn_allocator allocator{
        .context = &host_memory, .aligned_allocate = allocate_counted, .aligned_deallocate = free_counted};
    const auto first_use = [&] {
      EXPECT_XNN(xnn_initialize(&allocator));
      Network net;
      const uint32_t x = net.input({1}, {-2}), y = net.output();
      EXPECT_XNN(xnn_define_abs(net.subgraph, x, y, 0));
      net.expect(y, {1}, {2});
    };
    std::thread threads[] = {std::thread(first_use), std::thread(first_use), std::thread(first_use)};
    for (std::thread& thread : threads) thread.join();
    EXPECT_XNN(xnn_initialize(nullptr));
  }
  void TearDown() override { EXPECT_EQ(host_memory.live_blocks, 0U); }
};

[[maybe_unused]] const testing::Environment* const kInitialization =
    testing::AddGlobalTestEnvironment(new Initialization);

}  // namespace

HostMemory host_memory;

Network::Network() { EXPECT_XNN(xnn_create_subgraph(last_id_, 0, &subgraph)); }

Network::~Network() {
  xnn_delete_runtime(runtime);
  xnn_delete_subgraph(subgraph);
}

uint32_t Network::next_id(uint32_t flags, xnn_datatype type) {
  last_id_ -= 2;
  const bool wide = type == xnn_datatype_fp32 || type == xnn_datatype_int32;
  if (flags == kOutput) output_element_sizes_[last_id_] = wide ? 4 : type == xnn_datatype_fp16 ? 2 : 1;
  return last_id_;
}

uint32_t Network::value(const Dims& dims, uint32_t flags, xnn_datatype type, const void* data) {
  uint32_t id = next_id(flags, type);
  EXPECT_XNN(xnn_define_tensor_value(subgraph, type, dims.size(), dims.data(), data, id, flags, &id));
  return id;
}

uint32_t Network::quantized(const Dims& dims, uint32_t flags, xnn_datatype type, xnn_quantization_params quantization,
                            const void* data) {
  uint32_t id = next_id(flags, type);
  EXPECT_XNN(xnn_define_quantized_tensor_value(subgraph, type, quantization.zero_point, quantization.scale, dims.size(),
                                               dims.data(), data, id, flags, &id));
  return id;
}

uint32_t Network::channelwise(const Dims& dims, uint32_t flags, xnn_datatype type, size_t axis, const Floats& scales,
                              const void* data, int32_t zero_point) {
  uint32_t id = next_id(flags, type);
  EXPECT_XNN(xnn_define_channelwise_quantized_tensor_value_v2(subgraph, type, zero_point, kept(scales), dims.size(),
                                                              axis, dims.data(), data, id, flags, &id));
  return id;
}

uint32_t Network::dynamically_quantized(uint32_t input) {
  uint32_t id = kNone;
  const size_t dims[] = {1};
  EXPECT_XNN(xnn_define_dynamically_quantized_tensor_value(subgraph, xnn_datatype_qdint8, 1, 1, dims, kNone, 0, &id));
  EXPECT_XNN(xnn_define_convert(subgraph, input, id, 0));
  return id;
}

xnn_status Network::create(uint32_t flags, xnn_workspace_t workspace, pthreadpool_t pool) {
  const xnn_status status = xnn_create_runtime_v4(subgraph, nullptr, workspace, pool, flags, &runtime);
  if (status != xnn_status_success) return status;
  xnn_delete_subgraph(subgraph);
  subgraph = nullptr;
  constants_.clear();
  return status;
}

void Network::resize(uint32_t id, const Dims& dims, const Floats& data) {
  EXPECT_XNN(xnn_reshape_external_value(runtime, fed(id, data), dims.size(), dims.data()));
}

Dims Network::shape(uint32_t id) const {
  size_t rank = 0, dims[XNN_MAX_TENSOR_DIMS];
  EXPECT_XNN(xnn_get_external_value_shape(runtime, id, &rank, dims));
  return {dims, dims + rank};
}

xnn_status Network::run() {
  xnn_status status = runtime ? xnn_status_success : create();
  if (status == xnn_status_success) status = xnn_reshape_runtime(runtime);
  if (status != xnn_status_success) return status;
  for (auto [id, bytes] : output_element_sizes_) {
    for (const size_t size : shape(id)) bytes *= size;
    buffers_.insert_or_assign(id, GuardedBuffer(bytes, Guard::kAfter));
  }
  std::vector<xnn_external_value> values;
  values.reserve(buffers_.size());
  for (const auto& [id, buffer] : buffers_) values.push_back({id, buffer.data()});
  status = xnn_setup_runtime_v2(runtime, values.size(), values.data());
  return status == xnn_status_success ? xnn_invoke_runtime(runtime) : status;
}

void Network::expect(uint32_t id, const Dims& dims, const Floats& values, float tolerance) {
  ASSERT_XNN(run());
  ASSERT_EQ(shape(id), dims);
  const Floats got = read(id);
  ASSERT_EQ(got.size(), values.size());
  for (size_t i = 0; i < got.size(); ++i) EXPECT_NEAR(got[i], values[i], tolerance) << "element " << i;
}

}  // namespace weft::test
