// The slice of ONNX Runtime's C interface that the provider uses, as of its version 24. The wheels ship no headers and
// nothing is linked, so it is declared here. test/provider/host_layout.cc compares it with the real headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace weft::onnx::host {

constexpr uint32_t kApiVersion = 24;

// The host's own objects.
struct Attribute;
struct ComputeContext;
struct DataTransfer;
struct EpDevice;
struct EpTable;
struct Graph;
struct HardwareDevice;
struct KernelContext;
struct KeyValuePairs;
struct Logger;
struct Node;
struct SessionOptions;
struct Status;  // Null means success.
struct SupportInfo;
struct TensorInfo;
struct TypeInfo;
struct Value;
struct ValueInfo;

enum class ErrorCode : int { kInvalidArgument = 2, kProviderFailed = 11 };
enum class AttributeType : int { kUndefined, kInt, kInts, kFloat, kFloats, kString, kStrings, kGraph, kTensor };
enum class DeviceType : int { kCpu = 0 };

struct ApiBase {
  const void* (*GetApi)(uint32_t version);  // Null if the host is older.
  const char* (*GetVersionString)();
};

struct FusionOptions {
  uint32_t ort_version_supported;
  bool drop_constant_initializers;
};

// How the host runs one fused node.
struct ComputeInfo {
  uint32_t ort_version_supported;
  Status* (*CreateState)(ComputeInfo*, ComputeContext*, void** state);
  Status* (*Compute)(ComputeInfo*, void* state, KernelContext*);
  void (*ReleaseState)(ComputeInfo*, void* state);
};

// The provider of one session.
struct Ep {
  uint32_t ort_version_supported;
  const char* (*GetName)(const Ep*);
  Status* (*GetCapability)(Ep*, const Graph*, SupportInfo*);
  Status* (*Compile)(Ep*, const Graph**, const Node** fused, size_t count, ComputeInfo**, Node** context_nodes);
  void (*ReleaseNodeComputeInfos)(Ep*, ComputeInfo**, size_t count);
  const void* optional_callbacks[10];
};

struct Factory {
  uint32_t ort_version_supported;
  const char* (*GetName)(const Factory*);
  const char* (*GetVendor)(const Factory*);
  Status* (*GetSupportedDevices)(Factory*, const HardwareDevice* const*, size_t count, EpDevice**, size_t room,
                                 size_t* made);
  Status* (*CreateEp)(Factory*, const HardwareDevice* const*, const KeyValuePairs* const*, size_t count,
                      const SessionOptions*, const Logger*, Ep**);
  void (*ReleaseEp)(Factory*, Ep*);
  uint32_t (*GetVendorId)(const Factory*);
  const char* (*GetVersion)(const Factory*);
  const void* optional_callbacks[3];
  // The host calls these two without asking whether they are there.
  Status* (*CreateDataTransfer)(Factory*, DataTransfer**);
  bool (*IsStreamAware)(const Factory*);
  const void* later_callbacks[5];
};

// The host hands out tables of function pointers that only ever grow. Each row is (place, name, type).
#define WEFT_ORT_FUNCTIONS(X)                                                                                      \
  X(0, CreateStatus, Status*(ErrorCode, const char*))                                                              \
  X(2, GetErrorMessage, const char*(const Status*))                                                                \
  X(51, GetTensorMutableData, Status*(Value*, void**))                                                             \
  X(55, CastTypeInfoToTensorInfo, Status*(const TypeInfo*, const TensorInfo**))                                    \
  X(60, GetTensorElementType, Status*(const TensorInfo*, int*))                                                    \
  X(61, GetDimensionsCount, Status*(const TensorInfo*, size_t*))                                                   \
  X(62, GetDimensions, Status*(const TensorInfo*, int64_t*, size_t))                                               \
  X(90, KernelContext_GetInput, Status*(const KernelContext*, size_t, const Value**))                              \
  X(91, KernelContext_GetOutput, Status*(KernelContext*, size_t, const int64_t*, size_t, Value**))                 \
  X(93, ReleaseStatus, void(Status*))                                                                              \
  X(96, ReleaseValue, void(Value*))                                                                                \
  X(272, ReadOpAttr, Status*(const Attribute*, AttributeType, void*, size_t, size_t*))                             \
  X(274, KernelContext_ParallelFor, Status*(const KernelContext*, void (*)(void*, size_t), size_t, size_t, void*)) \
  X(289, GetValueInfoName, Status*(const ValueInfo*, const char**))                                                \
  X(290, GetValueInfoTypeInfo, Status*(const ValueInfo*, const TypeInfo**))                                        \
  X(298, GetKeyValuePairs, void(const KeyValuePairs*, const char* const**, const char* const**, size_t*))          \
  X(300, ReleaseKeyValuePairs, void(KeyValuePairs*))                                                               \
  X(307, HardwareDevice_Type, DeviceType(const HardwareDevice*))                                                   \
  X(317, GetEpApi, const EpTable*())                                                                               \
  X(318, GetTensorSizeInBytes, Status*(const Value*, size_t*))                                                     \
  X(326, ValueInfo_GetInitializerValue, Status*(const ValueInfo*, const Value**))                                  \
  X(331, ValueInfo_IsConstantInitializer, Status*(const ValueInfo*, bool*))                                        \
  X(336, Graph_GetNumOperatorSets, Status*(const Graph*, size_t*))                                                 \
  X(337, Graph_GetOperatorSets, Status*(const Graph*, const char**, int64_t*, size_t))                             \
  X(338, Graph_GetNumInputs, Status*(const Graph*, size_t*))                                                       \
  X(339, Graph_GetInputs, Status*(const Graph*, const ValueInfo**, size_t))                                        \
  X(340, Graph_GetNumOutputs, Status*(const Graph*, size_t*))                                                      \
  X(341, Graph_GetOutputs, Status*(const Graph*, const ValueInfo**, size_t))                                       \
  X(344, Graph_GetNumNodes, Status*(const Graph*, size_t*))                                                        \
  X(345, Graph_GetNodes, Status*(const Graph*, const Node**, size_t))                                              \
  X(346, Graph_GetParentNode, Status*(const Graph*, const Node**))                                                 \
  X(349, Node_GetName, Status*(const Node*, const char**))                                                         \
  X(350, Node_GetOperatorType, Status*(const Node*, const char**))                                                 \
  X(351, Node_GetDomain, Status*(const Node*, const char**))                                                       \
  X(353, Node_GetNumInputs, Status*(const Node*, size_t*))                                                         \
  X(354, Node_GetInputs, Status*(const Node*, const ValueInfo**, size_t))                                          \
  X(355, Node_GetNumOutputs, Status*(const Node*, size_t*))                                                        \
  X(356, Node_GetOutputs, Status*(const Node*, const ValueInfo**, size_t))                                         \
  X(357, Node_GetNumImplicitInputs, Status*(const Node*, size_t*))                                                 \
  X(358, Node_GetImplicitInputs, Status*(const Node*, const ValueInfo**, size_t))                                  \
  X(359, Node_GetNumAttributes, Status*(const Node*, size_t*))                                                     \
  X(360, Node_GetAttributes, Status*(const Node*, const Attribute**, size_t))                                      \
  X(362, OpAttr_GetTensorAttributeAsOrtValue, Status*(const Attribute*, Value**))                                  \
  X(363, OpAttr_GetType, Status*(const Attribute*, AttributeType*))                                                \
  X(364, OpAttr_GetName, Status*(const Attribute*, const char**))                                                  \
  X(365, Node_GetNumSubgraphs, Status*(const Node*, size_t*))                                                      \
  X(366, Node_GetSubgraphs, Status*(const Node*, const Graph**, size_t, const char**))                             \
  X(368, Node_GetEpName, Status*(const Node*, const char**))                                                       \
  X(378, GetTensorData, Status*(const Value*, const void**))                                                       \
  X(379, GetSessionOptionsConfigEntries, Status*(const SessionOptions*, KeyValuePairs**))                          \
  X(390, TensorTypeAndShape_HasShape, bool(const TensorInfo*))                                                     \
  X(414, GetTensorElementTypeAndShapeDataReference, Status*(const Value*, int*, const int64_t**, size_t*))

// The second table, which GetEpApi() gives.
#define WEFT_ORT_EP_FUNCTIONS(X)                                                                      \
  X(0, CreateEpDevice,                                                                                \
    Status*(Factory*, const HardwareDevice*, const KeyValuePairs*, const KeyValuePairs*, EpDevice**)) \
  X(2, EpGraphSupportInfo_AddNodesToFuse, Status*(SupportInfo*, const Node* const*, size_t, const FusionOptions*))

struct Functions {
#define WEFT_ORT_MEMBER(place, name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  WEFT_ORT_FUNCTIONS(WEFT_ORT_MEMBER)
  WEFT_ORT_EP_FUNCTIONS(WEFT_ORT_MEMBER)
#undef WEFT_ORT_MEMBER
};

}  // namespace weft::onnx::host
