/* Computes on Weft's own threads, as many as this process may run. */
#include <weft_threads.h>

#include "example.h"

int main(void) {
  weft_threads* threads;
  check(weft_create_threads(NULL, &threads));
  const weft_runtime_options options = {.scheduler = weft_get_scheduler(threads)};
  const int code = run_squares(&options);
  weft_delete_threads(threads);
  return code;
}
