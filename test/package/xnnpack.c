/* <xnnpack.h> is Weft's, and a program written for it links from C and computes. */
#include <xnnpack.h>

int main(void) {
  const size_t dims[] = {2};
  float in[2] = {-3, 4}, out[2] = {0, 0};
  const struct xnn_external_value buffers[] = {{0, in}, {1, out}};
  xnn_subgraph_t graph;
  xnn_runtime_t runtime;
  uint32_t x, y;
  if (xnn_initialize(NULL) || xnn_create_subgraph(2, 0, &graph) ||
      xnn_define_tensor_value(graph, xnn_datatype_fp32, 1, dims, NULL, 0, XNN_VALUE_FLAG_EXTERNAL_INPUT, &x) ||
      xnn_define_tensor_value(graph, xnn_datatype_fp32, 1, dims, NULL, 1, XNN_VALUE_FLAG_EXTERNAL_OUTPUT, &y) ||
      xnn_define_unary(graph, xnn_unary_abs, NULL, x, y, 0) || xnn_create_runtime(graph, &runtime) ||
      xnn_reshape_runtime(runtime) || xnn_setup_runtime_v2(runtime, 2, buffers) || xnn_invoke_runtime(runtime)) {
    return 1;
  }
  xnn_delete_runtime(runtime);
  xnn_delete_subgraph(graph);
  return out[0] == 3 && out[1] == 4 ? 0 : 1;
}
