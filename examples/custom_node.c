/* Asks whether Weft supports a node, and computes it in the host when the answer is no: here, adding booleans. */
#include "example.h"

static weft_status infer_sum(void* context, size_t input_count, const weft_shape* inputs, size_t output_count,
                             weft_shape* outputs) {
  (void)context, (void)input_count, (void)output_count;
  if (inputs[0].rank != 1 || inputs[1].rank != 1 || inputs[0].dims[0] != inputs[1].dims[0]) {
    weft_set_last_error("the inputs are not vectors of one length");
    return WEFT_INVALID_ARGUMENT;
  }
  outputs[0] = inputs[0];
  return WEFT_OK;
}

static weft_status run_sum(void* context, const weft_custom_call* call) {
  (void)context;
  const bool *a = call->inputs[0], *b = call->inputs[1];
  for (size_t i = 0; i < call->output_shapes[0].dims[0]; ++i) ((int32_t*)call->outputs[0])[i] = a[i] + b[i];
  return WEFT_OK;
}

int main(void) {
  const weft_tensor votes = {.type = WEFT_BOOL, .shape = {1, {3}}, .role = WEFT_INPUT};
  const weft_tensor counts = {.type = WEFT_I32, .role = WEFT_OUTPUT};
  const weft_tensor *inputs[] = {&votes, &votes}, *outputs[] = {&counts};

  weft_node node = {.op = WEFT_OP_ADD};
  if (weft_check_node(&node, 2, inputs, 1, outputs, NULL) != WEFT_OK) {
    printf("computed by the host, since %s\n", weft_last_error());
    node = (weft_node){.op = WEFT_OP_CUSTOM, .custom = {infer_sum, run_sum, NULL}};
  }

  weft_subgraph* graph;
  weft_runtime* runtime;
  check(weft_create_subgraph(&graph));
  const weft_id a = define_tensor(graph, votes), b = define_tensor(graph, votes), y = define_tensor(graph, counts);
  check(weft_define_node(graph, &node, 2, (weft_id[]){a, b}, 1, &y));
  check(weft_create_runtime(graph, NULL, &runtime));
  weft_delete_subgraph(graph);

  bool first[] = {true, true, false}, second[] = {true, false, false};
  int32_t sums[3];
  check(weft_setup_runtime(runtime, 3, (weft_binding[]){{a, first}, {b, second}, {y, sums}}));
  check(weft_invoke_runtime(runtime));
  weft_delete_runtime(runtime);
  return sums[0] == 2 && sums[1] == 1 && sums[2] == 0 ? 0 : 1;
}
