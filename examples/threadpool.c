/* Computes on a pthreadpool with as many threads as this process may run. */
#include <pthreadpool.h>

#include "example.h"

int main(void) {
  pthreadpool_t pool = pthreadpool_create(weft_default_thread_count());
  const weft_runtime_options options = {.threadpool = pool};
  const int code = run_squares(&options);
  pthreadpool_destroy(pool);
  return code;
}
