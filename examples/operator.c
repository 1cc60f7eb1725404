/* A stand-alone operator: it scales the colours of RGBA pixels in place, and leaves their alpha alone. */
#define _POSIX_C_SOURCE 200112L /* NOLINT(bugprone-reserved-identifier) */
#include "example.h"

int main(void) {
  const float gains[3] = {2, 3, 4};
  float image[2][4] = {{1, 1, 1, 9}, {2, 2, 2, 9}};

  const weft_tensor colours = {.shape = {2, {2, 3}}, .pixel_stride = 4};
  const weft_tensor gain = {.shape = {1, {3}}, .role = WEFT_CONSTANT, .data = gains};
  const weft_tensor *inputs[] = {&colours, &gain}, *outputs[] = {&colours};
  weft_operator* op;
  check(weft_create_operator(&(weft_node){.op = WEFT_OP_MULTIPLY}, 2, inputs, 1, outputs, NULL, &op));

  weft_runtime_info info;
  check(weft_get_operator_info(op, &info));
  weft_operator_call call = {.input_count = 2,
                             .inputs = (const void*[]){image, NULL},
                             .output_count = 1,
                             .outputs = (void*[]){image},
                             .workspace_bytes = info.workspace_bytes};
  if (posix_memalign(&call.workspace, WEFT_ALIGNMENT, call.workspace_bytes) != 0) return 1;
  check(weft_run_operator(op, &call));

  free(call.workspace);
  weft_delete_operator(op);
  printf("%g %g %g %g\n", image[1][0], image[1][1], image[1][2], image[1][3]);
  return image[0][3] == 9 && image[1][0] == 4 && image[1][2] == 8 && image[1][3] == 9 ? 0 : 1;
}
