/* Weft's own threads, for a host that has none to lend. The rules at the top of weft.h hold here too. */
#ifndef WEFT_THREADS_H_
#define WEFT_THREADS_H_

#include "weft.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A pool of workers. Any number of runtimes may share it, also at once: an invoke never waits for a worker that is busy
 * elsewhere. In a forked child it stays usable, and the calling thread does all the work. */
typedef struct weft_threads weft_threads;

typedef struct weft_threads_options {
  /* With the calling thread. The pool has fewer if this is more than weft_default_thread_count(), which 0 stands for,
   * or if the system refuses a thread. */
  size_t thread_count;
  /* How long a worker looks for the next invoke before it sleeps. 0 means 200; see also WEFT_NO_SPIN. */
  uint32_t spin_microseconds;
} weft_threads_options;

WEFT_API weft_status weft_create_threads(const weft_threads_options* options, weft_threads** threads) WEFT_NOEXCEPT;

/* Gives up the handle. The workers last as long as a runtime uses them. */
WEFT_API void weft_delete_threads(weft_threads* threads) WEFT_NOEXCEPT;

/* For the `scheduler` of any options, while the handle exists. Its `thread_count` tells how many threads there are. A
 * null pool gives the calling thread alone. Any thread may call this. */
WEFT_API weft_scheduler weft_get_scheduler(const weft_threads* threads) WEFT_NOEXCEPT;

#ifdef __cplusplus
}
#endif

#endif /* WEFT_THREADS_H_ */
