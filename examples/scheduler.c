/* Computes on the host's own threads. A real host would put the tasks in its executor's queue. */
#include <pthread.h>

#include "example.h"

enum { THREADS = 3 };

typedef struct {
  weft_task task;
  void* argument;
  size_t index;
  pthread_t thread;
  bool started;
} job;

static void* run_job(void* given) {
  const job* mine = given;
  mine->task(mine->argument, mine->index);
  return NULL;
}

static void launch(void* context, weft_task task, void* argument, size_t count) {
  job* jobs = context;
  for (size_t index = 1; index < count; ++index) {
    jobs[index] = (job){.task = task, .argument = argument, .index = index};
    jobs[index].started = pthread_create(&jobs[index].thread, NULL, run_job, &jobs[index]) == 0;
    if (!jobs[index].started) task(argument, index);
  }
}

int main(void) {
  static job jobs[THREADS];
  const int code = run_squares(&(weft_runtime_options){.scheduler = {launch, jobs, THREADS}});
  /* The runtime is gone by now, but its tasks need not be. */
  for (size_t index = 1; index < THREADS; ++index) {
    if (jobs[index].started) pthread_join(jobs[index].thread, NULL);
  }
  return jobs[1].task ? code : 1;
}
