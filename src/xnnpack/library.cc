// What belongs to the whole process: the allocator, the build identifier and the fingerprints.
#include <experimental.h>

#include <array>
#include <atomic>
#include <mutex>
#include <string_view>

#include "xnnpack/call.h"

#define WEFT_XNN_TEXT(number) #number
#define WEFT_XNN_VERSION(major, minor, patch) WEFT_XNN_TEXT(major) "." WEFT_XNN_TEXT(minor) "." WEFT_XNN_TEXT(patch)

namespace weft::xnn {
namespace {

constexpr std::string_view kBuildIdentifier =
    "weft " WEFT_XNN_VERSION(WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR, WEFT_VERSION_PATCH);

// Guards all that follows, except that the allocators never change once `initialized` is set.
std::mutex library_mutex;
std::atomic<bool> initialized;
xnn_allocator given_allocator;
weft_allocator adapted_allocator;
// Fixed, since callers hold pointers into it. XNNPACK keeps as many.
std::array<xnn_fingerprint, 256> fingerprints;
size_t fingerprint_count;

// The entry with this id, or else the first unused one.
size_t fingerprint_index(uint32_t id) {
  size_t index = 0;
  while (index < fingerprint_count && fingerprints[index].id != id) ++index;
  return index;
}

xnn_fingerprint* fingerprint_at(size_t index) { return index < fingerprint_count ? &fingerprints[index] : nullptr; }

}  // namespace

// XNNPACK calls the types and sizes that it does not take invalid, not unsupported.
xnn_status report_exception() noexcept {
  const weft_status status = model::report_exception(nullptr);
  try {
    throw;
  } catch (const StatusError& error) {
    return error.xnn;
  } catch (const std::exception&) {
    if (status == WEFT_INVALID_STATE) return xnn_status_invalid_state;
    return status == WEFT_OUT_OF_MEMORY ? xnn_status_out_of_memory : xnn_status_invalid_parameter;
  }
}

const weft_allocator& host_allocator() {
  require(initialized, "xnn_initialize has not been called", xnn_status_uninitialized);
  return adapted_allocator;
}

}  // namespace weft::xnn

using namespace weft::xnn;

xnn_status xnn_initialize(const xnn_allocator* allocator) {
  return guarded([&] {
    const std::lock_guard lock(library_mutex);
    if (!initialized && allocator) {
      require(allocator->aligned_allocate && allocator->aligned_deallocate,
              "the allocator lacks its aligned functions");
      given_allocator = *allocator;
      adapted_allocator = {
          [](void* context, size_t bytes) { return given_allocator.aligned_allocate(context, WEFT_ALIGNMENT, bytes); },
          [](void* context, void* block, size_t) { given_allocator.aligned_deallocate(context, block); },
          allocator->context};
    }
    initialized = true;
  });
}

xnn_status xnn_deinitialize() { return xnn_status_success; }

bool xnn_is_f16_native_supported() { return weft_has_fp16_arithmetic(); }

const void* xnn_experimental_get_build_identifier_data() { return kBuildIdentifier.data(); }

size_t xnn_experimental_get_build_identifier_size() { return kBuildIdentifier.size(); }

bool xnn_experimental_check_build_identifier(const void* data, size_t size) {
  return data && std::string_view(static_cast<const char*>(data), size) == kBuildIdentifier;
}

xnn_status xnn_check_fingerprint(xnn_fingerprint fingerprint) {
  return guarded([&] {
    const std::lock_guard lock(library_mutex);
    const xnn_fingerprint* known = fingerprint_at(fingerprint_index(fingerprint.id));
    require(known && known->value == fingerprint.value, "the fingerprint is not one of this library's");
  });
}

const xnn_fingerprint* xnn_get_fingerprint(uint32_t id) {
  const std::lock_guard lock(library_mutex);
  return fingerprint_at(fingerprint_index(id));
}

const xnn_fingerprint* xnn_get_fingerprint_by_idx(uint32_t idx) {
  const std::lock_guard lock(library_mutex);
  return fingerprint_at(idx);
}

void xnn_set_fingerprint(xnn_fingerprint fingerprint) {
  const std::lock_guard lock(library_mutex);
  const size_t index = fingerprint_index(fingerprint.id);
  if (index == fingerprints.size()) return;
  fingerprints[index] = fingerprint;
  fingerprint_count = std::max(fingerprint_count, index + 1);
}

void xnn_clear_fingerprints() {
  const std::lock_guard lock(library_mutex);
  fingerprint_count = 0;
}

const char* xnn_fingerprint_id_to_string_u32(uint32_t) { return "unknown"; }
