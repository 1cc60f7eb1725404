/* Two runtimes on one copy of the weights and one workspace, all from the host's allocator. The weights are loaded
 * straight into a block that is freed once they are packed. */
#define _POSIX_C_SOURCE 200112L /* NOLINT(bugprone-reserved-identifier) */
#include "example.h"

enum { WIDTH = 512 };

static void* allocate(void* held, size_t bytes) {
  void* block;
  if (posix_memalign(&block, WEFT_ALIGNMENT, bytes) != 0) return NULL;
  *(size_t*)held += bytes;
  return block;
}

static void deallocate(void* held, void* block, size_t bytes) {
  *(size_t*)held -= bytes;
  free(block);
}

static weft_status load_filter(void* context, void* destination, size_t bytes) {
  (void)context; /* A real loader would read its file here. */
  for (size_t i = 0; i < bytes / sizeof(float); ++i) ((float*)destination)[i] = 2;
  return WEFT_OK;
}

int main(void) {
  weft_subgraph* graph;
  check(weft_create_subgraph(&graph));
  const weft_id x = define_tensor(graph, (weft_tensor){.shape = {1, {WIDTH}}, .role = WEFT_INPUT});
  const weft_id y = define_tensor(graph, (weft_tensor){.role = WEFT_OUTPUT});
  const weft_tensor filter = {.shape = {2, {WIDTH, WIDTH}}, .role = WEFT_CONSTANT, .loader = {load_filter, NULL}};
  const weft_id inputs[] = {x, define_tensor(graph, filter)};
  check(weft_define_node(graph, &(weft_node){.op = WEFT_OP_FULLY_CONNECTED}, 2, inputs, 1, &y));

  size_t held = 0;
  weft_runtime *first, *second;
  weft_runtime_options options = {.allocator = {allocate, deallocate, &held}};
  check(weft_create_workspace(&options.allocator, &options.workspace));
  check(weft_create_runtime(graph, &options, &first));
  check(weft_clone_runtime(first, &options, &second));
  weft_delete_subgraph(graph);

  check(weft_release_workspace(options.workspace)); /* While idle. */
  weft_runtime_info info;
  check(weft_get_runtime_info(second, &info));
  printf("%zu bytes held, %zu of them weights\n", held, info.weight_bytes);
  const bool held_once = held == info.weight_bytes + info.table_bytes;
  check(weft_acquire_workspace(options.workspace));

  float in[WIDTH] = {1, 2}, out[WIDTH];
  check(weft_setup_runtime(second, 2, (weft_binding[]){{x, in}, {y, out}}));
  check(weft_invoke_runtime(second));
  weft_delete_runtime(first);
  weft_delete_runtime(second);
  weft_delete_workspace(options.workspace);
  return held_once && held == 0 && out[WIDTH - 1] == 6 ? 0 : 1;
}
