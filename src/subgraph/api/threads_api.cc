// The entry points of weft_threads.h.
#include <algorithm>

#include "base/progress.h"
#include "base/thread_pool.h"
#include "subgraph/api/arguments.h"
#include "weft_threads.h"

struct weft_threads {
  std::shared_ptr<weft::ThreadPool> shared;  // With its runtimes.
};

weft_status weft_create_threads(const weft_threads_options* options, weft_threads** threads) noexcept {
  return weft::guarded(__func__, [&]() -> weft::Status {
    WEFT_REQUIRE(threads);
    const weft_threads_options given = weft::or_defaults(options);
    size_t count = given.thread_count == 0 ? WEFT_MAX_THREADS : given.thread_count;
    // Threads that must take turns on a processor only delay each other.
    if (count > 1) count = std::min(count, weft_default_thread_count());
    auto shared = std::make_shared<weft::ThreadPool>(count, weft::spin_nanoseconds_for(given.spin_microseconds));
    *threads = new weft_threads{std::move(shared)};
    return {};
  });
}

void weft_delete_threads(weft_threads* threads) noexcept { delete threads; }

weft_scheduler weft_get_scheduler(const weft_threads* threads) noexcept {
  return threads ? threads->shared->scheduler() : weft_scheduler{};
}
