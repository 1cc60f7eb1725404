// Runtimes, workspaces and profiles.
#include <string>

#include "xnnpack/translate.h"
#include "xnnpack/weights_cache.h"

using namespace weft::xnn;

struct xnn_runtime : Translation {
  // The call that comes next.
  enum class NextCall { kReshape, kSetup, kInvoke } next_call = NextCall::kReshape;
  bool profiled = false;
  // Weft forgets its buffers when a shape changes and XNNPACK does not, so each setup binds all that were ever named.
  // These have one entry for each external, whose id is WEFT_NO_ID until then.
  std::vector<weft_binding> bindings, next_bindings;
  std::vector<weft_binding> named_bindings;
  std::shared_ptr<weft_weights> store;

  size_t index_of(Id id) const {
    const auto found = std::ranges::lower_bound(externals, id, {}, &External::id);
    require(found != externals.end() && found->id == id, "the id is not that of an external input or output");
    return static_cast<size_t>(found - externals.begin());
  }
};

namespace {

// Forcing is taken as a hint too, so that a program that asks for it runs on every processor.
constexpr uint32_t kFp16Flags = XNN_FLAG_HINT_FP16_INFERENCE | XNN_FLAG_FORCE_FP16_INFERENCE;

// What every processor has that can run this build.
#if defined(__x86_64__)
constexpr const char* kBaselineIsa = "sse2";
#elif defined(__aarch64__)
constexpr const char* kBaselineIsa = "neon";
#else
constexpr const char* kBaselineIsa = "scalar";
#endif

void reshape_runtime(xnn_runtime& self) {
  pass(weft_reshape_runtime(self.runtime.get()));
  self.next_call = xnn_runtime::NextCall::kSetup;
  for (External& external : self.externals) {
    if (external.tensor == WEFT_NO_ID) continue;
    pass(weft_get_runtime_shape(self.runtime.get(), external.tensor, &external.shape));
  }
}

void bind_buffers(xnn_runtime& self, std::span<const xnn_external_value> values) {
  require(self.next_call != xnn_runtime::NextCall::kReshape, "the runtime has not been reshaped",
          xnn_status_invalid_state);
  self.next_bindings = self.bindings;
  for (const xnn_external_value& value : values) {
    const size_t index = self.index_of(value.id);
    self.next_bindings[index] = {self.externals[index].tensor, value.data};
  }
  const auto named_end =
      std::ranges::remove_copy(self.next_bindings, self.named_bindings.data(), WEFT_NO_ID, &weft_binding::id).out;
  const std::span named(self.named_bindings.data(), named_end);
  pass(weft_setup_runtime(self.runtime.get(), named.size(), named.data()));
  self.bindings.swap(self.next_bindings);
  self.next_call = xnn_runtime::NextCall::kInvoke;
}

// The answer to a profiling query, as bytes.
std::string profile_of(const weft_runtime* runtime, xnn_profile_info query) {
  weft_runtime_info info{};
  pass(weft_get_runtime_info(runtime, &info));
  std::string bytes;
  const auto append = [&](auto number) { bytes.append(reinterpret_cast<const char*>(&number), sizeof number); };
  if (query == xnn_profile_info_num_operators) {
    append(info.operator_count);
    return bytes;
  }
  require(query == xnn_profile_info_operator_name || query == xnn_profile_info_operator_timing, "the query is unknown");
  for (size_t i = 0; i < info.operator_count; ++i) {
    weft_operator_profile profile{};
    pass(weft_get_operator_profile(runtime, i, &profile));
    if (query == xnn_profile_info_operator_name) bytes.append(profile.name).push_back('\0');
    if (query == xnn_profile_info_operator_timing) append(uint64_t{profile.nanoseconds / 1000});
  }
  return bytes;
}

}  // namespace

// XNNPACK's workspace handle is Weft's under another name.
xnn_status xnn_create_workspace(xnn_workspace_t* workspace_out) {
  return guarded([&] {
    xnn_workspace_t& result = present(workspace_out);
    weft_workspace* workspace = nullptr;
    pass(weft_create_workspace(&host_allocator(), &workspace));
    result = reinterpret_cast<xnn_workspace_t>(workspace);
  });
}

xnn_status xnn_release_workspace(xnn_workspace_t workspace) {
  weft_delete_workspace(reinterpret_cast<weft_workspace*>(workspace));
  return xnn_status_success;
}

xnn_status xnn_create_runtime_v4(xnn_subgraph_t subgraph, xnn_weights_cache_t cache, xnn_workspace_t workspace,
                                 pthreadpool_t threadpool, uint32_t flags, xnn_runtime_t* runtime_out) {
  return guarded([&] {
    xnn_runtime_t& result = present(runtime_out);
    std::shared_ptr<weft_weights> store = store_of(cache);
    weft_runtime_options options{.threadpool = threadpool,
                                 .profile = (flags & XNN_FLAG_BASIC_PROFILING) != 0,
                                 .allocator = host_allocator(),
                                 .workspace = reinterpret_cast<weft_workspace*>(workspace),
                                 .fp16_arithmetic = (flags & kFp16Flags) != 0,
                                 .weights = store.get()};
    if (flags & XNN_FLAG_SLOW_CONSISTENT_ARITHMETIC) {
      options.max_isa = kBaselineIsa;
      options.disabled_optimizations = WEFT_OPTIMIZE_WINOGRAD;  // It is chosen by the processor's costs.
    }
    Translation translation = translate(present(subgraph), options);
    const std::vector<weft_binding> unbound(translation.externals.size(), {WEFT_NO_ID, nullptr});
    result = new xnn_runtime{
        std::move(translation), xnn_runtime::NextCall::kReshape, options.profile, unbound, unbound, unbound,
        std::move(store)};
  });
}

xnn_status xnn_delete_runtime(xnn_runtime_t runtime) {
  delete runtime;
  return xnn_status_success;
}

xnn_status xnn_reshape_external_value(xnn_runtime_t runtime, uint32_t external_id, size_t num_dims,
                                      const size_t* dims) {
  return guarded([&] {
    const weft_shape shape = shape_of(num_dims, dims);
    External& external = present(runtime).externals[present(runtime).index_of(external_id)];
    if (external.read) pass(weft_reshape_input(runtime->runtime.get(), external.tensor, &shape));
    external.shape = shape;
  });
}

xnn_status xnn_reshape_runtime(xnn_runtime_t runtime) {
  return guarded([&] { reshape_runtime(present(runtime)); });
}

xnn_status xnn_get_external_value_shape(xnn_runtime_t runtime, uint32_t external_id, size_t* num_dims, size_t* dims) {
  return guarded([&] {
    const weft_shape& shape = present(runtime).externals[present(runtime).index_of(external_id)].shape;
    size_t& rank = present(num_dims);
    std::copy_n(shape.dims, shape.rank, items(shape.rank, dims).begin());
    rank = shape.rank;
  });
}

xnn_status xnn_setup_runtime_v2(xnn_runtime_t runtime, size_t num_external_values,
                                const xnn_external_value* external_values) {
  return guarded([&] { bind_buffers(present(runtime), items(num_external_values, external_values)); });
}

xnn_status xnn_setup_runtime(xnn_runtime_t runtime, size_t num_external_values,
                             const xnn_external_value* external_values) {
  return guarded([&] {
    // A wrong id must leave the last setup in force.
    for (const xnn_external_value& value : items(num_external_values, external_values)) {
      present(runtime).index_of(value.id);
    }
    reshape_runtime(present(runtime));
    bind_buffers(*runtime, {external_values, num_external_values});
  });
}

xnn_status xnn_invoke_runtime(xnn_runtime_t runtime) {
  return guarded([&] {
    require(present(runtime).next_call == xnn_runtime::NextCall::kInvoke,
            "the runtime has not been set up since its reshape", xnn_status_invalid_state);
    pass(weft_invoke_runtime(runtime->runtime.get()));
  });
}

xnn_status xnn_get_runtime_profiling_info(xnn_runtime_t runtime, xnn_profile_info param_name, size_t param_value_size,
                                          void* param_value, size_t* param_value_size_ret) {
  return guarded([&] {
    require(present(runtime).profiled, "the runtime lacks XNN_FLAG_BASIC_PROFILING", xnn_status_invalid_state);
    const std::string bytes = profile_of(runtime->runtime.get(), param_name);
    if (param_value_size_ret) *param_value_size_ret = bytes.size();
    require(param_value_size >= bytes.size(), "the buffer is too small for the profile", xnn_status_out_of_memory);
    std::ranges::copy(bytes, items(bytes.size(), static_cast<char*>(param_value)).begin());
  });
}
