#include "xnnpack/weights_cache.h"

#include <map>
#include <mutex>

using namespace weft::xnn;

namespace {

constexpr size_t kNotCached = SIZE_MAX;

std::shared_ptr<weft_weights> make_store() {
  weft_weights* store = nullptr;
  pass(weft_create_weights(&host_allocator(), &store));
  return {store, weft_delete_weights};
}

// The callbacks are for XNNPACK's own packers, so they show an empty cache with no room.
struct OwnCache {
  xnn_weights_cache_provider provider{
      .context = this,
      .look_up = [](void*, const xnn_weights_cache_look_up_key*) { return kNotCached; },
      .reserve_space = [](void*, size_t) -> void* { return nullptr; },
      .look_up_or_insert = [](void*, const xnn_weights_cache_look_up_key*, void*, size_t) { return kNotCached; },
      .is_finalized = is_finalized,
      .offset_to_addr = [](void*, size_t) -> void* { return nullptr; },
      .delete_cache = [](void*) { return xnn_status_success; },
      .alias_data = [](void*, void*, void*) { return xnn_status_success; }};
  bool finalized = false;
  std::shared_ptr<weft_weights> store = make_store();

  static bool is_finalized(void* context) { return static_cast<OwnCache*>(context)->finalized; }
};

OwnCache& own_cache(xnn_weights_cache_t cache) {
  require(present(cache).is_finalized == OwnCache::is_finalized, "xnn_create_weights_cache did not make this cache");
  return *static_cast<OwnCache*>(cache->context);
}

// A later cache at the same address may meet an earlier one's store, which is harmless.
std::shared_ptr<weft_weights> store_for_foreign_cache(xnn_weights_cache_t cache) {
  static std::mutex mutex;
  static std::map<xnn_weights_cache_t, std::weak_ptr<weft_weights>> stores;
  const std::scoped_lock lock(mutex);
  std::erase_if(stores, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<weft_weights> store = stores[cache].lock();
  if (!store) stores[cache] = store = make_store();
  return store;
}

}  // namespace

std::shared_ptr<weft_weights> weft::xnn::store_of(xnn_weights_cache_t cache) {
  if (!cache) return nullptr;
  return cache->is_finalized == OwnCache::is_finalized ? own_cache(cache).store : store_for_foreign_cache(cache);
}

xnn_status xnn_create_weights_cache(xnn_weights_cache_t* weights_cache_out) {
  return guarded([&] {
    xnn_weights_cache_t& result = present(weights_cache_out);
    result = &(new OwnCache)->provider;
  });
}

xnn_status xnn_create_weights_cache_with_size(size_t, xnn_weights_cache_t* weights_cache_out) {
  return xnn_create_weights_cache(weights_cache_out);
}

xnn_status xnn_finalize_weights_cache(xnn_weights_cache_t weights_cache, xnn_weights_cache_finalization_kind) {
  return guarded([&] {
    OwnCache& cache = own_cache(weights_cache);
    require(!cache.finalized, "the cache is finalised already", xnn_status_invalid_state);
    cache.finalized = true;
  });
}

bool xnn_weights_cache_is_finalized(xnn_weights_cache_t cache) {
  return cache && cache->is_finalized && cache->is_finalized(cache->context);
}

xnn_status xnn_delete_weights_cache(xnn_weights_cache_t weights_cache) {
  return guarded([&] {
    if (weights_cache) delete &own_cache(weights_cache);
  });
}
