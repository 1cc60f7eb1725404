// Weft's runtimes hold their own packed weights, so a cache made here stays empty and has no room.
#include "xnnpack/call.h"

using namespace weft::xnn;

namespace {

constexpr size_t kNotCached = SIZE_MAX;

struct EmptyCache {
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

  static bool is_finalized(void* context) { return static_cast<EmptyCache*>(context)->finalized; }
};

EmptyCache& own_cache(xnn_weights_cache_t cache) {
  require(present(cache).is_finalized == EmptyCache::is_finalized, "xnn_create_weights_cache did not make this cache");
  return *static_cast<EmptyCache*>(cache->context);
}

}  // namespace

xnn_status xnn_create_weights_cache(xnn_weights_cache_t* weights_cache_out) {
  return guarded([&] {
    xnn_weights_cache_t& result = present(weights_cache_out);
    result = &(new EmptyCache)->provider;
  });
}

xnn_status xnn_create_weights_cache_with_size(size_t, xnn_weights_cache_t* weights_cache_out) {
  return xnn_create_weights_cache(weights_cache_out);
}

xnn_status xnn_finalize_weights_cache(xnn_weights_cache_t weights_cache, xnn_weights_cache_finalization_kind) {
  return guarded([&] {
    EmptyCache& cache = own_cache(weights_cache);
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
