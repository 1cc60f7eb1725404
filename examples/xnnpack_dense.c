/* A dense layer with ReLU through XNNPACK's API. Nothing here names Weft: only the build decides who runs it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <xnnpack.h>

static void check(enum xnn_status status) {
  if (status == xnn_status_success) return;
  fprintf(stderr, "status %d\n", (int)status);
  exit(1);
}

int main(void) {
  const float weights[2][3] = {{1, 2, 3}, {-1, 0, 1}};
  float x[2][3] = {{1, 1, 1}, {3, 2, 1}}, y[2][2];
  const size_t x_dims[] = {2, 3}, weight_dims[] = {2, 3}, y_dims[] = {2, 2};
  uint32_t x_id, weight_id, y_id;
  xnn_subgraph_t subgraph;
  xnn_runtime_t runtime;

  check(xnn_initialize(NULL));
  check(xnn_create_subgraph(2, 0, &subgraph));
  check(xnn_define_tensor_value(subgraph, xnn_datatype_fp32, 2, x_dims, NULL, 0, XNN_VALUE_FLAG_EXTERNAL_INPUT, &x_id));
  check(
      xnn_define_tensor_value(subgraph, xnn_datatype_fp32, 2, y_dims, NULL, 1, XNN_VALUE_FLAG_EXTERNAL_OUTPUT, &y_id));
  check(xnn_define_tensor_value(subgraph, xnn_datatype_fp32, 2, weight_dims, weights, XNN_INVALID_VALUE_ID, 0,
                                &weight_id));
  check(xnn_define_fully_connected(subgraph, 0, INFINITY, x_id, weight_id, XNN_INVALID_VALUE_ID, y_id, 0));
  check(xnn_create_runtime(subgraph, &runtime));
  check(xnn_delete_subgraph(subgraph));

  const struct xnn_external_value buffers[] = {{x_id, x}, {y_id, y}};
  check(xnn_reshape_runtime(runtime));
  check(xnn_setup_runtime_v2(runtime, 2, buffers));
  check(xnn_invoke_runtime(runtime));
  check(xnn_delete_runtime(runtime));

  printf("%g %g\n%g %g\n", y[0][0], y[0][1], y[1][0], y[1][1]);
  return y[0][0] == 6 && y[0][1] == 0 && y[1][0] == 10 && y[1][1] == 0 ? 0 : 1;
}
