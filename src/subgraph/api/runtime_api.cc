#include "subgraph/api/arguments.h"
#include "subgraph/api/handles.h"

using weft::deliver, weft::guarded, weft::or_defaults, weft::Status;

namespace {

weft::Result<weft::Runtime::Resources> resources_of(const weft_runtime_options& options) {
  WEFT_TRY(weft::check_allocator(options.allocator));
  WEFT_TRY_LET(scheduler, weft::Scheduler::from(options));
  const weft::Allocator allocator(options.allocator);
  auto workspace = options.workspace ? options.workspace->shared : std::make_shared<weft::Workspace>(allocator);
  return weft::Runtime::Resources{std::move(scheduler), allocator, std::move(workspace), options.profile};
}

}  // namespace

weft_status weft_create_runtime(const weft_subgraph* subgraph, const weft_runtime_options* options,
                                weft_runtime** runtime) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(subgraph);
    WEFT_REQUIRE(runtime);
    const weft_runtime_options given = or_defaults(options);
    WEFT_TRY_LET(resources, resources_of(given));
    WEFT_TRY_LET(target, weft::make_target(given));
    WEFT_TRY_LET(prepared,
                 weft::prepare_graph(subgraph->graph(), target, given.weights ? given.weights->shared : nullptr));
    auto made = std::make_unique<weft_runtime>(std::make_shared<const weft::PreparedGraph>(std::move(prepared)),
                                               std::move(resources));
    WEFT_TRY(made->plan_as_declared());
    *runtime = made.release();
    return {};
  });
}

weft_status weft_clone_runtime(const weft_runtime* source, const weft_runtime_options* options,
                               weft_runtime** runtime) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(source);
    WEFT_REQUIRE(runtime);
    WEFT_TRY_LET(resources, resources_of(or_defaults(options)));
    auto made = std::make_unique<weft_runtime>(source->prepared(), std::move(resources));
    WEFT_TRY(made->plan_like(*source));
    *runtime = made.release();
    return {};
  });
}

void weft_delete_runtime(weft_runtime* runtime) noexcept { delete runtime; }

weft_status weft_reshape_input(weft_runtime* runtime, weft_id id, const weft_shape* shape) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(runtime);
    WEFT_REQUIRE(shape);
    return runtime->reshape_input(id, *shape);
  });
}

weft_status weft_reshape_runtime(weft_runtime* runtime) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(runtime);
    return runtime->reshape();
  });
}

weft_status weft_get_runtime_shape(const weft_runtime* runtime, weft_id id, weft_shape* shape) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(runtime);
    WEFT_REQUIRE(shape);
    return deliver(runtime->shape_of(id), shape);
  });
}

weft_status weft_setup_runtime(weft_runtime* runtime, size_t binding_count, const weft_binding* bindings) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(runtime);
    WEFT_REQUIRE_ARRAY(binding_count, bindings);
    return runtime->setup({bindings, binding_count});
  });
}

weft_status weft_get_runtime_state(weft_runtime* runtime, weft_id id, void** data) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(runtime);
    WEFT_REQUIRE(data);
    return deliver(runtime->state_of(id), data);
  });
}

weft_status weft_reset_runtime_state(weft_runtime* runtime) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(runtime);
    return runtime->reset_state();
  });
}

weft_status weft_get_runtime_info(const weft_runtime* runtime, weft_runtime_info* info) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(runtime);
    WEFT_REQUIRE(info);
    *info = runtime->info();
    return {};
  });
}

weft_status weft_get_operator_profile(const weft_runtime* runtime, size_t index,
                                      weft_operator_profile* profile) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(runtime);
    WEFT_REQUIRE(profile);
    return deliver(runtime->profile(index), profile);
  });
}
