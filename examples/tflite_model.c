/* Runs a .tflite model of one float input and one float output on zeros. */
#include <weft_tflite.h>

#include "example.h"

static weft_binding bind_zeros(const weft_tflite_tensor* tensor) {
  size_t bytes;
  check(weft_get_byte_size(tensor->type, &tensor->shape, &bytes));
  return (weft_binding){tensor->id, calloc(bytes, 1)};
}

int main(int argc, char** argv) {
  weft_tflite_model* model;
  weft_tflite_info info;
  const weft_subgraph* subgraph;
  weft_runtime* runtime;
  check(weft_tflite_open_file(argc > 1 ? argv[1] : "model.tflite", &model));
  check(weft_tflite_get_info(model, &info));
  check(weft_tflite_get_subgraph(model, &subgraph));
  check(weft_create_runtime(subgraph, NULL, &runtime));
  const weft_binding bindings[] = {bind_zeros(&info.inputs[0]), bind_zeros(&info.outputs[0])};
  weft_tflite_delete_model(model); /* The runtime has its own copy of the weights. */

  check(weft_setup_runtime(runtime, 2, bindings));
  check(weft_invoke_runtime(runtime));
  printf("%g\n", *(const float*)bindings[1].data);
  weft_delete_runtime(runtime);
  free(bindings[0].data);
  free(bindings[1].data);
}
