/* Finds the vertical edges of a small image with one convolution. */
#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

static void check(weft_status status) {
  if (status == WEFT_OK) return;
  fprintf(stderr, "%s\n", weft_last_error());
  exit(1);
}

int main(void) {
  const float sobel[9] = {-1, 0, 1, -2, 0, 2, -1, 0, 1};
  float image[3][5] = {{0, 0, 0, 1, 1}, {0, 0, 0, 1, 1}, {0, 0, 0, 1, 1}};
  float edges[3];

  weft_subgraph* graph;
  weft_id x, filter, y;
  check(weft_create_subgraph(&graph));
  check(weft_define_tensor(graph, &(weft_tensor){.shape = {4, {1, 3, 5, 1}}, .role = WEFT_INPUT}, &x));
  check(weft_define_tensor(graph, &(weft_tensor){.shape = {4, {1, 3, 3, 1}}, .role = WEFT_CONSTANT, .data = sobel},
                           &filter));
  check(weft_define_tensor(graph, &(weft_tensor){.role = WEFT_OUTPUT}, &y));
  check(weft_define_node(graph, &(weft_node){.op = WEFT_OP_CONVOLUTION_2D}, 2, (weft_id[]){x, filter}, 1, &y));

  weft_runtime* runtime;
  check(weft_create_runtime(graph, NULL, &runtime));
  weft_delete_subgraph(graph);
  check(weft_setup_runtime(runtime, 2, (weft_binding[]){{x, image}, {y, edges}}));
  check(weft_invoke_runtime(runtime));
  weft_delete_runtime(runtime);

  printf("%g %g %g\n", edges[0], edges[1], edges[2]);
  return edges[0] == 0 && edges[1] == 4 && edges[2] == 4 ? 0 : 1;
}
