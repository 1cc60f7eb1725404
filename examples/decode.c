/* Decodes token by token with a small transformer. Its int4 weights are seeded, so the tokens mean nothing.
 *
 * Keys and values live in state. Each step writes its own in place, and attention reads only the part in use, so no
 * other work grows with the length of the text. As a check, the whole text then goes through in one invoke. */
#include <math.h>

#include "example.h"

enum { LAYERS = 2, HEADS = 4, KV_HEADS = 2, HEAD = 32, WIDTH = HEADS * HEAD, HIDDEN = 256, WORDS = 96 };
enum { CONTEXT = 32, PROMPT = 3, BLOCK = 32 };

typedef struct {
  weft_subgraph* graph;
  weft_id tokens, position, logits; /* The model's inputs and output. */
  weft_id cache_start, length, rotations;
} model;

/* Uniform in [0, 1). */
static float next_random(void) {
  static uint32_t state = 1;
  state = state * 1664525U + 1013904223U;
  return (float)(state >> 8) / 16777216.0F;
}

/* Loaders, which stand in for reading a file. */
static weft_status load_codes(void* context, void* destination, size_t bytes) {
  (void)context;
  for (size_t i = 0; i < bytes; ++i) {
    const int low = 1 + (int)(next_random() * 15), high = 1 + (int)(next_random() * 15);
    ((uint8_t*)destination)[i] = (uint8_t)(high << 4 | low);
  }
  return WEFT_OK;
}

static weft_status load_embeddings(void* context, void* destination, size_t bytes) {
  (void)context;
  for (size_t i = 0; i < bytes / sizeof(float); ++i) ((float*)destination)[i] = 2 * next_random() - 1;
  return WEFT_OK;
}

static weft_status load_rotations(void* context, void* destination, size_t bytes) {
  (void)context, (void)bytes;
  float(*table)[HEAD] = destination;
  for (int position = 0; position < CONTEXT; ++position) {
    for (int i = 0; i < HEAD / 2; ++i) {
      const float angle = (float)position * powf(10000, -2.0F * (float)i / HEAD);
      table[position][i] = cosf(angle);
      table[position][HEAD / 2 + i] = sinf(angle);
    }
  }
  return WEFT_OK;
}

/* Adds a node, and returns its one output. */
static weft_id apply(const model* m, weft_type type, weft_node node, size_t count, const weft_id* inputs) {
  const weft_id output = define_tensor(m->graph, (weft_tensor){.type = type});
  check(weft_define_node(m->graph, &node, count, inputs, 1, &output));
  return output;
}

static weft_id unary(const model* m, weft_node node, weft_id x) { return apply(m, WEFT_F32, node, 1, &x); }

static weft_id binary(const model* m, weft_op op, weft_id a, weft_id b) {
  return apply(m, WEFT_F32, (weft_node){.op = op}, 2, (weft_id[]){a, b});
}

static weft_id normalize(const model* m, weft_id x) {
  return unary(m, (weft_node){.op = WEFT_OP_RMS_NORM, .epsilon = 1e-5F}, x);
}

static weft_id swap_tokens_and_heads(const model* m, weft_id x) {
  return unary(m, (weft_node){.op = WEFT_OP_TRANSPOSE, .axes = {3, {1, 0, 2}}}, x);
}

static weft_id project(const model* m, weft_id x, size_t in, size_t out) {
  float scales[HIDDEN * WIDTH / BLOCK];
  const size_t count = out * in / BLOCK;
  for (size_t i = 0; i < count; ++i) scales[i] = (0.5F + next_random()) / (4 * sqrtf((float)in));
  const weft_tensor filter = {
      .type = WEFT_QU4,
      .shape = {2, {out, in}},
      .role = WEFT_CONSTANT,
      .quantization = {.zero_point = 8, .scale_count = count, .scales = scales, .block_size = BLOCK},
      .loader = {load_codes, NULL}};
  return binary(m, WEFT_OP_FULLY_CONNECTED, x, define_tensor(m->graph, filter));
}

/* [tokens, WIDTH] -> [heads, tokens, HEAD] */
static weft_id project_heads(const model* m, weft_id x, size_t heads, bool rotated) {
  const weft_node split = {.op = WEFT_OP_RESHAPE, .dims = {3, {-1, (int64_t)heads, HEAD}}};
  x = unary(m, split, project(m, x, WIDTH, heads * HEAD));
  if (rotated) {
    x = apply(m, WEFT_F32, (weft_node){.op = WEFT_OP_ROTARY_EMBEDDING}, 3, (weft_id[]){x, m->rotations, m->position});
  }
  return swap_tokens_and_heads(m, x);
}

static weft_id remember(const model* m, weft_id entries) {
  const weft_id cache =
      define_tensor(m->graph, (weft_tensor){.shape = {3, {KV_HEADS, CONTEXT, HEAD}}, .role = WEFT_STATE});
  const weft_id inputs[] = {cache, entries, m->cache_start};
  check(weft_define_node(m->graph, &(weft_node){.op = WEFT_OP_UPDATE_SLICE}, 3, inputs, 1, &cache));
  return cache;
}

static weft_id attend(const model* m, weft_id x) {
  const weft_id query = project_heads(m, x, HEADS, true);
  const weft_id keys = remember(m, project_heads(m, x, KV_HEADS, true));
  const weft_id values = remember(m, project_heads(m, x, KV_HEADS, false));
  x = apply(m, WEFT_F32, (weft_node){.op = WEFT_OP_ATTENTION, .attention = {.causal = true}}, 5,
            (weft_id[]){query, keys, values, WEFT_NO_ID, m->length});
  x = unary(m, (weft_node){.op = WEFT_OP_RESHAPE, .dims = {2, {-1, WIDTH}}}, swap_tokens_and_heads(m, x));
  return project(m, x, WIDTH, WIDTH);
}

static weft_id feed_forward(const model* m, weft_id x) {
  const weft_id gate = unary(m, (weft_node){.op = WEFT_OP_SILU}, project(m, x, WIDTH, HIDDEN));
  return project(m, binary(m, WEFT_OP_MULTIPLY, gate, project(m, x, WIDTH, HIDDEN)), HIDDEN, WIDTH);
}

static model define_model(void) {
  model m;
  check(weft_create_subgraph(&m.graph));
  const weft_tensor integer = {.type = WEFT_I32, .shape = {1, {1}}, .role = WEFT_INPUT};
  m.tokens = define_tensor(m.graph, integer);
  m.position = define_tensor(m.graph, integer);
  m.logits = define_tensor(m.graph, (weft_tensor){.role = WEFT_OUTPUT});
  m.rotations = define_tensor(
      m.graph, (weft_tensor){.shape = {2, {CONTEXT, HEAD}}, .role = WEFT_CONSTANT, .loader = {load_rotations, NULL}});
  const weft_id embeddings = define_tensor(
      m.graph, (weft_tensor){.shape = {2, {WORDS, WIDTH}}, .role = WEFT_CONSTANT, .loader = {load_embeddings, NULL}});

  /* New entries go in at [0, position, 0], after which position + tokens of them are in use. */
  m.cache_start = apply(&m, WEFT_I32, (weft_node){.op = WEFT_OP_PAD, .pad = {{1}, {1}}}, 1, &m.position);
  const weft_id token_count = apply(&m, WEFT_I32, (weft_node){.op = WEFT_OP_SHAPE}, 1, &m.tokens);
  m.length = apply(&m, WEFT_I32, (weft_node){.op = WEFT_OP_ADD}, 2, (weft_id[]){m.position, token_count});

  weft_id x = binary(&m, WEFT_OP_GATHER, embeddings, m.tokens);
  for (int layer = 0; layer < LAYERS; ++layer) {
    x = binary(&m, WEFT_OP_ADD, x, attend(&m, normalize(&m, x)));
    x = binary(&m, WEFT_OP_ADD, x, feed_forward(&m, normalize(&m, x)));
  }
  x = unary(&m, (weft_node){.op = WEFT_OP_SLICE, .slice = {1, {-1}, {INT64_MAX}}}, x);
  x = project(&m, normalize(&m, x), WIDTH, WORDS);
  check(weft_define_node(m.graph, &(weft_node){.op = WEFT_OP_COPY}, 1, &x, 1, &m.logits));
  return m;
}

/* Feeds `count` tokens of the text from `position` on. While `count` stays the same, nothing is planned again. */
static void feed(const model* m, weft_runtime* runtime, int32_t* text, int32_t position, size_t count, float* logits) {
  check(weft_reshape_input(runtime, m->tokens, &(weft_shape){1, {count}}));
  check(weft_reshape_runtime(runtime));
  const weft_binding bindings[] = {{m->tokens, text + position}, {m->position, &position}, {m->logits, logits}};
  check(weft_setup_runtime(runtime, 3, bindings));
  check(weft_invoke_runtime(runtime));
}

static int32_t likeliest(const float* logits) {
  int32_t best = 0;
  for (int32_t word = 1; word < WORDS; ++word) best = logits[word] > logits[best] ? word : best;
  return best;
}

int main(void) {
  const model m = define_model();
  weft_runtime* runtime;
  check(weft_create_runtime(m.graph, NULL, &runtime));
  weft_delete_subgraph(m.graph);

  int32_t text[CONTEXT] = {5, 17, 42};
  float logits[WORDS], at_once[WORDS];
  feed(&m, runtime, text, 0, PROMPT, logits);
  for (int32_t position = PROMPT; position < CONTEXT; ++position) {
    text[position] = likeliest(logits);
    printf("%d ", text[position]);
    feed(&m, runtime, text, position, 1, logits);
  }

  check(weft_reset_runtime_state(runtime));
  feed(&m, runtime, text, 0, CONTEXT, at_once);
  weft_delete_runtime(runtime);

  /* Activations are rounded to 8 bits, so a last-bit difference in a sum can grow to about this much. */
  int agreeing = 0;
  for (int word = 0; word < WORDS; ++word) agreeing += fabsf(logits[word] - at_once[word]) < 0.05F;
  printf("\n%d of %d logits agree with those of one pass over the whole text\n", agreeing, WORDS);
  return agreeing == WORDS ? 0 : 1;
}
