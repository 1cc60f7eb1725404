/* What the examples have in common. */
#ifndef WEFT_EXAMPLE_H_
#define WEFT_EXAMPLE_H_

#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

/* Ends the program if a call failed. */
static inline void check(weft_status status) {
  if (status == WEFT_OK) return;
  fprintf(stderr, "%s\n", weft_last_error());
  exit(1);
}

static inline weft_id define_tensor(weft_subgraph* graph, weft_tensor tensor) {
  weft_id id = 0;
  check(weft_define_tensor(graph, &tensor, &id));
  return id;
}

/* A model for the examples that are not about models: it squares enough floats for threads to share. */
enum { SQUARES = 1 << 21 };
static const weft_id kSquaresInput = 0, kSquaresOutput = 1;

static inline weft_runtime* create_squares(const weft_runtime_options* options) {
  weft_subgraph* graph;
  weft_runtime* runtime;
  check(weft_create_subgraph(&graph));
  const weft_id x = define_tensor(graph, (weft_tensor){.shape = {1, {SQUARES}}, .role = WEFT_INPUT});
  const weft_id y = define_tensor(graph, (weft_tensor){.role = WEFT_OUTPUT});
  check(weft_define_node(graph, &(weft_node){.op = WEFT_OP_SQUARE}, 1, &x, 1, &y));
  check(weft_create_runtime(graph, options, &runtime));
  weft_delete_subgraph(graph);
  return runtime;
}

/* Binds a buffer of threes as both input and output, and returns it. */
static inline const float* bind_threes(weft_runtime* squares) {
  static float values[SQUARES];
  for (int i = 0; i < SQUARES; ++i) values[i] = 3;
  check(weft_setup_runtime(squares, 2, (weft_binding[]){{kSquaresInput, values}, {kSquaresOutput, values}}));
  return values;
}

static inline bool are_nines(const float* values) {
  for (int i = 0; i < SQUARES; ++i) {
    if (values[i] != 9) return false;
  }
  return true;
}

/* Invokes the model once with these options, and returns the program's exit code. */
static inline int run_squares(const weft_runtime_options* options) {
  weft_runtime* runtime = create_squares(options);
  const float* values = bind_threes(runtime);
  check(weft_invoke_runtime(runtime));
  weft_delete_runtime(runtime);
  return are_nines(values) ? 0 : 1;
}

#endif /* WEFT_EXAMPLE_H_ */
