// The thread behind weft_start_runtime().
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "base/status.h"
#include "subgraph/graph/last_error.h"

namespace weft {

// One job on a thread of its own, which ends with it. So an idle runtime has no thread, and survives a fork.
class Background {
 public:
  // Starts `job`, which reports a failure as its thread's last error, and then `completion`. `slot` is set before
  // either begins, and is not touched afterwards, so the completion may destroy it.
  static Status start(std::shared_ptr<Background>& slot, std::function<weft_status()> job, weft_completion completion);

  // Whether the completion has returned.
  bool wait(uint64_t timeout_nanoseconds);
  // After that, how the job went.
  Status result() const { return code_ == WEFT_OK ? Status() : Status(code_, {message_}); }

  bool is_this_thread() const { return thread_.get_id() == std::this_thread::get_id(); }
  // Must be called once. It waits for the thread, unless that is the caller.
  void dismiss();

 private:
  void run(const std::function<weft_status()>& job, weft_completion completion);

  std::thread thread_;
  std::mutex mutex_;
  std::condition_variable ended_;
  bool done_ = false;
  weft_status code_ = WEFT_OK;
  char message_[kMaxErrorBytes] = {};
};

}  // namespace weft
