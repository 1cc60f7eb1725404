#include "subgraph/api/guard.h"
#include "subgraph/api/handles.h"

using weft::deliver, weft::guarded, weft::Status;

weft_status weft_create_runtime(const weft_subgraph* subgraph, const weft_runtime_options* options,
                                weft_runtime** runtime) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(subgraph);
    WEFT_REQUIRE(runtime);
    WEFT_TRY_LET(created, weft::Runtime::create(subgraph->graph(), options ? *options : weft_runtime_options{}));
    *runtime = new weft_runtime{std::move(created)};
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

weft_status weft_invoke_runtime(weft_runtime* runtime) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(runtime);
    return runtime->invoke();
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
