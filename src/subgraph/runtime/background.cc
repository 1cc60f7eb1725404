#include "subgraph/runtime/background.h"

#include <algorithm>
#include <cstdio>
#include <system_error>

namespace weft {

Status Background::start(std::shared_ptr<Background>& slot, std::function<weft_status()> job,
                         weft_completion completion) {
  const auto self = std::make_shared<Background>();
  const std::lock_guard lock(self->mutex_);
  try {
    self->thread_ = std::thread([self, job = std::move(job), completion] { self->run(job, completion); });
  } catch (const std::system_error& error) {
    return {WEFT_OUT_OF_MEMORY, {"no thread could be started: ", error.what()}};
  }
  slot = self;
  return {};
}

void Background::run(const std::function<weft_status()>& job, weft_completion completion) {
  std::unique_lock lock(mutex_);  // Until start() is done.
  lock.unlock();
  code_ = job();
  std::snprintf(message_, sizeof message_, "%s", weft_last_error());
  if (completion.complete) completion.complete(completion.context, code_);
  lock.lock();
  done_ = true;
  ended_.notify_all();
}

bool Background::wait(uint64_t timeout_nanoseconds) {
  // Over a century, yet safe to add to the clock.
  constexpr uint64_t kLongest = uint64_t{1} << 62;
  std::unique_lock lock(mutex_);
  return ended_.wait_for(lock, std::chrono::nanoseconds(std::min(timeout_nanoseconds, kLongest)),
                         [&] { return done_; });
}

void Background::dismiss() {
  if (is_this_thread()) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

}  // namespace weft
