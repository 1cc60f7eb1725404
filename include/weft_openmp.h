/* Runs Weft on OpenMP's threads. Compile the file that includes this with OpenMP; the library itself does not link it.
 */
#ifndef WEFT_OPENMP_H_
#define WEFT_OPENMP_H_

#include <omp.h>

#include "weft.h"

static inline void weft_openmp_launch(void* context, weft_task task, void* argument, size_t count) {
  (void)context;
  /* The calling thread takes index 0. A smaller team than asked for takes several indices each. */
#pragma omp parallel for num_threads((int)count) schedule(static, 1)
  for (int index = 0; index < (int)count; ++index) task(argument, (size_t)index);
}

/* For weft_runtime_options.scheduler. A `thread_count` of 0 means weft_default_thread_count(). */
static inline weft_scheduler weft_openmp_scheduler(size_t thread_count) {
  const weft_scheduler scheduler = {weft_openmp_launch, NULL, thread_count};
  return scheduler;
}

#endif /* WEFT_OPENMP_H_ */
