#include "onnx/provider/calls.h"

#include <cstdio>
#include <cstring>
#include <memory>
#include <mutex>

namespace weft::onnx {
namespace {

host::Functions host_functions;

template <class Function>
void read_entry(const void* table, size_t place, Function& function) {
  std::memcpy(&function, static_cast<const void* const*>(table) + place, sizeof function);
}

void read_tables(const host::ApiBase& base) {
#define WEFT_ORT_READ(place, name, ...) read_entry(table, place, host_functions.name);
  const void* table = base.GetApi(host::kApiVersion);
  if (!table) {
    // The first version can at least make the status that says so.
    read_entry(base.GetApi(1), 0, host_functions.CreateStatus);
    model::refuse("ONNX Runtime 1.", host::kApiVersion, " or later is needed, and this is ", base.GetVersionString());
  }
  WEFT_ORT_FUNCTIONS(WEFT_ORT_READ)
  table = host_functions.GetEpApi();
  WEFT_ORT_EP_FUNCTIONS(WEFT_ORT_READ)
#undef WEFT_ORT_READ
}

}  // namespace

const host::Functions& ort() { return host_functions; }

void load_host(const host::ApiBase& base) {
  // The library may be registered again while sessions run.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (!host_functions.GetEpApi) read_tables(base);
}

void require_ort(host::Status* status) {
  if (!status) return;
  const std::unique_ptr<host::Status, void (*)(host::Status*)> owner(status, ort().ReleaseStatus);
  model::refuse("ONNX Runtime reports: ", ort().GetErrorMessage(status));
}

host::Status* status_of_exception() noexcept {
  constexpr size_t kMaxMessageBytes = 1024;
  const weft_status status = model::report_exception(nullptr);
  char message[kMaxMessageBytes];
  std::snprintf(message, sizeof message, "Weft: %s", weft_last_error());
  // After a failure of the provider, Python makes the session anew without it. Bad data is no reason for that.
  const bool data_is_bad = status == WEFT_INVALID_DATA;
  return ort().CreateStatus(data_is_bad ? host::ErrorCode::kInvalidArgument : host::ErrorCode::kProviderFailed,
                            message);
}

}  // namespace weft::onnx
