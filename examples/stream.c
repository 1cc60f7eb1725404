/* Streams samples through a model whose state is their running sum, until that passes a limit. */
#include "example.h"

typedef struct {
  float sample, sum;
} buffers;

static bool next_sample(void* context, weft_runtime* runtime) {
  (void)runtime;
  ((buffers*)context)->sample += 1;
  return true;
}

static bool take_sum(void* context, weft_runtime* runtime) {
  (void)runtime;
  const float sum = ((buffers*)context)->sum;
  printf("%g\n", sum);
  return sum < 12;
}

int main(void) {
  weft_subgraph* graph;
  check(weft_create_subgraph(&graph));
  const weft_id x = define_tensor(graph, (weft_tensor){.role = WEFT_INPUT});
  const weft_id y = define_tensor(graph, (weft_tensor){.role = WEFT_OUTPUT});
  const weft_id sum = define_tensor(graph, (weft_tensor){.role = WEFT_STATE});
  check(weft_define_node(graph, &(weft_node){.op = WEFT_OP_ADD}, 2, (weft_id[]){sum, x}, 1, &sum));
  check(weft_define_node(graph, &(weft_node){.op = WEFT_OP_COPY}, 1, &sum, 1, &y));
  weft_runtime* runtime;
  check(weft_create_runtime(graph, NULL, &runtime));
  weft_delete_subgraph(graph);

  buffers frame = {0, 0};
  check(weft_setup_runtime(runtime, 2, (weft_binding[]){{x, &frame.sample}, {y, &frame.sum}}));
  check(weft_stream_runtime(runtime, &(weft_stream){next_sample, take_sum, &frame}, NULL));
  weft_delete_runtime(runtime);
  return frame.sum == 1 + 2 + 3 + 4 + 5 ? 0 : 1;
}
