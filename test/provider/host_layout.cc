// Compares the provider's declarations with ONNX Runtime's own headers. It is a test that passes by compiling.
#include <onnxruntime_c_api.h>

#include "onnx/provider/host.h"

namespace weft::onnx::host {
namespace {

// A type as the calling convention sees it: any enumeration is an int, and any struct is just a struct.
struct AnyStruct;
template <class T>
struct Erased {
  using Type = std::conditional_t<std::is_enum_v<T>, int, std::conditional_t<std::is_class_v<T>, AnyStruct, T>>;
};
template <class T>
using Erase = typename Erased<T>::Type;
template <class T>
struct Erased<const T> {
  using Type = const Erase<T>;
};
template <class T>
struct Erased<T*> {
  using Type = Erase<T>*;
};
template <class Result, class... Parameters>
struct Erased<Result(Parameters...)> {
  using Type = Erase<Result>(Erase<Parameters>...);
};
template <class Result, class... Parameters>
struct Erased<Result(Parameters...) noexcept> : Erased<Result(Parameters...)> {};

#define WEFT_SAME_TYPE(Ours, Theirs, name) std::is_same_v<Erase<decltype(Ours::name)>, Erase<decltype(Theirs::name)>>

#define WEFT_CHECK_ENTRY(Table, place, name) \
  static_assert(offsetof(Table, name) == (place) * sizeof(void*) && WEFT_SAME_TYPE(Functions, Table, name));
#define WEFT_CHECK_FUNCTION(place, name, ...) WEFT_CHECK_ENTRY(OrtApi, place, name)
#define WEFT_CHECK_EP_FUNCTION(place, name, ...) WEFT_CHECK_ENTRY(OrtEpApi, place, name)
WEFT_ORT_FUNCTIONS(WEFT_CHECK_FUNCTION)
WEFT_ORT_EP_FUNCTIONS(WEFT_CHECK_EP_FUNCTION)

#define WEFT_CHECK_FIELD(Ours, Theirs, name) \
  static_assert(offsetof(Ours, name) == offsetof(Theirs, name) && WEFT_SAME_TYPE(Ours, Theirs, name))
static_assert(offsetof(ApiBase, GetApi) == offsetof(OrtApiBase, GetApi));
WEFT_CHECK_FIELD(ApiBase, OrtApiBase, GetVersionString);
WEFT_CHECK_FIELD(FusionOptions, OrtNodeFusionOptions, ort_version_supported);
WEFT_CHECK_FIELD(FusionOptions, OrtNodeFusionOptions, drop_constant_initializers);
WEFT_CHECK_FIELD(ComputeInfo, OrtNodeComputeInfo, ort_version_supported);
WEFT_CHECK_FIELD(ComputeInfo, OrtNodeComputeInfo, CreateState);
WEFT_CHECK_FIELD(ComputeInfo, OrtNodeComputeInfo, Compute);
WEFT_CHECK_FIELD(ComputeInfo, OrtNodeComputeInfo, ReleaseState);
WEFT_CHECK_FIELD(Ep, OrtEp, ort_version_supported);
WEFT_CHECK_FIELD(Ep, OrtEp, GetName);
WEFT_CHECK_FIELD(Ep, OrtEp, GetCapability);
WEFT_CHECK_FIELD(Ep, OrtEp, Compile);
WEFT_CHECK_FIELD(Ep, OrtEp, ReleaseNodeComputeInfos);
WEFT_CHECK_FIELD(Factory, OrtEpFactory, ort_version_supported);
WEFT_CHECK_FIELD(Factory, OrtEpFactory, GetName);
WEFT_CHECK_FIELD(Factory, OrtEpFactory, GetVendor);
WEFT_CHECK_FIELD(Factory, OrtEpFactory, GetSupportedDevices);
WEFT_CHECK_FIELD(Factory, OrtEpFactory, CreateEp);
WEFT_CHECK_FIELD(Factory, OrtEpFactory, ReleaseEp);
WEFT_CHECK_FIELD(Factory, OrtEpFactory, GetVendorId);
WEFT_CHECK_FIELD(Factory, OrtEpFactory, GetVersion);
WEFT_CHECK_FIELD(Factory, OrtEpFactory, CreateDataTransfer);
WEFT_CHECK_FIELD(Factory, OrtEpFactory, IsStreamAware);

// Later versions lengthen these, and read no further than `ort_version_supported` says.
static_assert(ORT_API_VERSION >= kApiVersion);
static_assert(ORT_API_VERSION > kApiVersion ||
              (sizeof(Ep) == sizeof(OrtEp) && sizeof(Factory) == sizeof(OrtEpFactory) &&
               sizeof(ComputeInfo) == sizeof(OrtNodeComputeInfo) &&
               sizeof(FusionOptions) == sizeof(OrtNodeFusionOptions)));

template <class Ours, class Theirs>
constexpr bool same_number(Ours ours, Theirs theirs) {
  return sizeof(Ours) == sizeof(Theirs) && static_cast<int>(ours) == static_cast<int>(theirs);
}

static_assert(same_number(ErrorCode::kInvalidArgument, ORT_INVALID_ARGUMENT));
static_assert(same_number(ErrorCode::kProviderFailed, ORT_EP_FAIL));
static_assert(same_number(AttributeType::kInt, ORT_OP_ATTR_INT));
static_assert(same_number(AttributeType::kInts, ORT_OP_ATTR_INTS));
static_assert(same_number(AttributeType::kFloat, ORT_OP_ATTR_FLOAT));
static_assert(same_number(AttributeType::kFloats, ORT_OP_ATTR_FLOATS));
static_assert(same_number(AttributeType::kString, ORT_OP_ATTR_STRING));
static_assert(same_number(AttributeType::kStrings, ORT_OP_ATTR_STRINGS));
static_assert(same_number(AttributeType::kGraph, ORT_OP_ATTR_GRAPH));
static_assert(same_number(AttributeType::kTensor, ORT_OP_ATTR_TENSOR));
static_assert(same_number(DeviceType::kCpu, OrtHardwareDeviceType_CPU));

}  // namespace
}  // namespace weft::onnx::host
