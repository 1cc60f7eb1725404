/* Computes on OpenMP's threads. */
#include <weft_openmp.h>

#include "example.h"

int main(void) {
  const weft_runtime_options options = {.scheduler = weft_openmp_scheduler(2)};
  return run_squares(&options);
}
