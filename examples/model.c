/* Runs the first signature of a .tflite or .onnx model on zeros, and prints the shape of each output. */
#include <weft_model.h>

#include "example.h"

static weft_model_input zeros_for(const weft_model_port* port) {
  size_t bytes;
  check(weft_get_byte_size(port->type, &port->shape, &bytes));
  return (weft_model_input){port->shape, calloc(bytes, 1)};
}

static void print_shape(const char* name, const weft_shape* shape) {
  printf("%s [", name);
  for (size_t axis = 0; axis < shape->rank; ++axis) printf("%s%zu", axis ? ", " : "", shape->dims[axis]);
  printf("]\n");
}

int main(int argc, char** argv) {
  weft_model* model;
  weft_model_info info;
  check(weft_open_model_file(argc > 1 ? argv[1] : "model.onnx", &(weft_model_options){.thread_count = 2}, &model));
  check(weft_get_model_info(model, &info));
  const weft_model_signature* signature = &info.signatures[0];
  const size_t input_count = signature->input_count, output_count = signature->output_count;

  weft_model_input* inputs = calloc(input_count, sizeof *inputs);
  weft_model_output* outputs = calloc(output_count, sizeof *outputs); /* No buffers: the model holds the results. */
  for (size_t i = 0; i < input_count; ++i) inputs[i] = zeros_for(&signature->inputs[i]);
  const weft_model_call call = {
      .input_count = input_count, .inputs = inputs, .output_count = output_count, .outputs = outputs};
  check(weft_run_model(model, &call));
  for (size_t i = 0; i < output_count; ++i) print_shape(signature->outputs[i].name, &outputs[i].shape);
  weft_delete_model(model);

  for (size_t i = 0; i < input_count; ++i) free((void*)inputs[i].data);
  free(inputs);
  free(outputs);
}
