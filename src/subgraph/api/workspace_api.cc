#include "subgraph/api/arguments.h"
#include "subgraph/api/handles.h"

using weft::guarded, weft::Status;

weft_status weft_create_workspace(const weft_allocator* allocator, weft_workspace** workspace) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(workspace);
    const weft_allocator host = weft::or_defaults(allocator);
    WEFT_TRY(weft::check_allocator(host));
    auto shared = std::make_shared<weft::Workspace>(weft::Allocator(host));
    *workspace = new weft_workspace{std::move(shared)};
    return {};
  });
}

void weft_delete_workspace(weft_workspace* workspace) noexcept { delete workspace; }

weft_status weft_release_workspace(weft_workspace* workspace) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(workspace);
    return workspace->shared->release();
  });
}

weft_status weft_acquire_workspace(weft_workspace* workspace) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(workspace);
    return workspace->shared->acquire();
  });
}

weft_status weft_supply_workspace(weft_workspace* workspace, size_t bytes, void* block) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(workspace);
    return workspace->shared->supply({static_cast<std::byte*>(block), bytes});
  });
}

weft_status weft_get_workspace_info(const weft_workspace* workspace, weft_workspace_info* info) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(workspace);
    WEFT_REQUIRE(info);
    *info = workspace->shared->info();
    return {};
  });
}
