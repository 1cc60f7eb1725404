#pragma once

#include <pthreadpool.h>
#include <unistd.h>

#include "tflite/mapping/refusal.h"

namespace weft::tflite {

// A pthreadpool. A forked child has none of its threads, so using or destroying it there would wait for ever.
class ThreadPool {
 public:
  explicit ThreadPool(size_t count) : pool_(count > 1 ? pthreadpool_create(count) : nullptr) {
    if (count > 1 && !pool_) refuse("cannot start ", count, " threads");
  }
  ~ThreadPool() { pthreadpool_destroy(get()); }
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  // Null for one thread, and in any other process than the one that made it.
  pthreadpool* get() const { return pool_ && getpid() == process_ ? pool_ : nullptr; }
  size_t thread_count() const { return pthreadpool_get_threads_count(get()); }

 private:
  pthreadpool* pool_;
  pid_t process_ = getpid();
};

}  // namespace weft::tflite
