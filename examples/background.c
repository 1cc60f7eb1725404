/* Invokes in the background, with a deadline, and cancels. */
#include "example.h"

static void announce(void* context, weft_status status) {
  printf("%s: %s\n", (char*)context, weft_status_name(status));
}

int main(void) {
  weft_runtime* runtime = create_squares(NULL);
  const float* values = bind_threes(runtime);

  weft_timing timing;
  const weft_invoke_options options = {.deadline_nanoseconds = 600000000000, .timing = &timing};
  check(weft_start_runtime(runtime, &options, &(weft_completion){announce, "the first invoke"}));
  weft_status status;
  while ((status = weft_wait_runtime(runtime, 1000000)) == WEFT_STILL_RUNNING) puts("doing other work");
  check(status);
  printf("%g ms, of which %g ms computing\n", (double)timing.call_nanoseconds / 1e6,
         (double)timing.compute_nanoseconds / 1e6);
  const bool right = are_nines(values);

  /* The invoke may end before the cancel reaches it. */
  check(weft_start_runtime(runtime, NULL, &(weft_completion){announce, "the second invoke"}));
  check(weft_cancel_runtime(runtime));
  status = weft_wait_runtime(runtime, WEFT_WAIT_FOREVER);
  if (status != WEFT_CANCELLED) check(status);

  weft_delete_runtime(runtime);
  return right ? 0 : 1;
}
