#include <cmath>

#include "support/expect.h"

namespace weft::test {
namespace {

Tensor one_integer(double value) { return make_tensor({}, {value}, {WEFT_I32}); }

TEST(Attention, MatchesTheReference) {
  for_each_seed(150, [](Random& random) {
    const size_t shared = random.between(1, 2), heads = shared * random.between(1, 4), batch = random.between(1, 2);
    const size_t queries = random.between(1, random.one_in(2) ? 30 : 8);
    const size_t keys = random.one_in(6) ? random.between(513, 600) : random.between(0, 50);
    const size_t depth = random.between(1, 20), width = random.between(1, 35);
    const weft_type type = random.pick({WEFT_F32, WEFT_F32, WEFT_F32, WEFT_F16});
    TestGraph graph;
    std::vector<weft_id> inputs{graph.input(random.tensor({batch, heads, queries, depth}, type)),
                                graph.input(random.tensor({batch, shared, keys, depth}, type)),
                                graph.input(random.tensor({batch, shared, keys, width}, type)), WEFT_NO_ID};
    if (random.one_in(2)) {
      Dims mask{batch, heads, queries, keys};
      mask.erase(mask.begin(), mask.begin() + random.between(0, 3));
      for (size_t& size : mask) size = random.one_in(3) ? 1 : size;
      inputs[3] = graph.input(random.tensor(mask, random.pick({type, WEFT_BOOL})));
    }
    if (random.one_in(3)) inputs.push_back(graph.input(one_integer(random.between(0, keys))));
    weft_attention attention{random.pick({0.0F, 0.4F, -0.2F}), random.one_in(2)};
    if (attention.causal && random.one_in(2)) attention.window = random.between(1, 40);
    graph.output(graph.add({.op = WEFT_OP_ATTENTION, .attention = attention}, inputs));
    expect_matches_reference(graph, {2e-5, 2e-5});
  });
}

// The cache of a language model: the mask shows a run of keys, and what lies past it was never written.
TEST(Attention, ReadsNoKeyPastTheLastThatIsSeen) {
  for_each_seed(24, [](Random& random) {
    const size_t queries = random.pick({1, 20}), keys = 700, depth = 4;
    const size_t first = random.between(0, 600), end = random.between(first + 1, keys - 1);
    const weft_type mask_type = random.pick({WEFT_F32, WEFT_BOOL});
    Tensor mask = random.tensor({queries, keys}, mask_type);
    const double hidden = mask_type == WEFT_BOOL ? 0 : random.pick<double>({-INFINITY, -2.4e38});
    for (size_t i = 0; i < mask.size(); ++i) mask.set(i, i % keys >= first && i % keys < end ? 1 : hidden);
    TestGraph graph;
    const weft_id query = graph.input(random.tensor({3, queries, depth}));
    const weft_id cache = graph.input(random.tensor({1, keys, depth}));
    graph.output(graph.add({.op = WEFT_OP_ATTENTION}, {query, cache, cache, graph.input(mask)}));
    expect_matches_reference(graph, {2e-5, 2e-5});

    const std::vector<Tensor> clean = run(graph);
    for (size_t i = end * depth; i < keys * depth; ++i) graph.tensors[cache].tensor.set(i, NAN);
    EXPECT_TRUE(same_bits(run(graph), clean));
  });
}

TEST(Attention, TakesSeveralPassesOverManyQueries) {
  Random random(1);
  TestGraph graph;
  const weft_id x = graph.input(random.tensor({1, 1200, 2}));
  graph.output(graph.add({.op = WEFT_OP_ATTENTION, .attention = {.causal = true}}, {x, x, x}));
  expect_matches_reference(graph, {2e-5, 2e-5});
}

TEST(Attention, GivesZerosForAMaskedRowAndFindsTheOneKeyLeft) {
  Random random(2);
  const Tensor values = random.tensor({1, 1024, 2});
  std::vector<double> mask(2048, -INFINITY);
  mask.back() = 0;
  TestGraph graph;
  graph.output(graph.add({.op = WEFT_OP_ATTENTION},
                         {graph.input(random.tensor({1, 2, 8})), graph.input(random.tensor({1, 1024, 8})),
                          graph.input(values), graph.input(make_tensor({2, 1024}, mask))}));
  expect_values(graph, {0, 0, values.get(2046), values.get(2047)}, kExact);
}

TEST(Attention, NamesWhatIsWrong) {
  const auto attention = [](const Dims& query, const Dims& key, double length) {
    TestGraph graph;
    const weft_id keys = graph.input(Tensor{}.resize(key));
    graph.output(graph.add({.op = WEFT_OP_ATTENTION}, {graph.input(Tensor{}.resize(query)), keys, keys, WEFT_NO_ID,
                                                       graph.input(one_integer(length))}));
    return graph;
  };
  expect_refused(attention({3, 2, 4}, {2, 5, 4}, 1), WEFT_INVALID_ARGUMENT, "3 query heads cannot share 2");
  expect_refused(attention({2, 2, 4}, {2, 5, 3}, 1), WEFT_INVALID_ARGUMENT, "does not go with the query");
  expect_refused(attention({2, 2, 4}, {2, 5, 4}, 6), WEFT_INVALID_DATA, "the length");
  expect_refused(attention({2, 2, 4}, {2, 5, 4}, -1), WEFT_INVALID_DATA, "the length");
}

TestGraph rotary_graph(Random& random, const Dims& dims, size_t positions, double position) {
  TestGraph graph;
  const weft_id x = graph.add({.op = WEFT_OP_NEGATE}, {graph.input(random.tensor(dims))});
  const weft_id turned = graph.add({.op = WEFT_OP_ROTARY_EMBEDDING, .interleaved = random.one_in(2)},
                                   {x, graph.constant(random.tensor({positions, dims.back()})),
                                    position == 0 ? WEFT_NO_ID : graph.input(one_integer(position))});
  graph.output(graph.add({.op = WEFT_OP_NEGATE}, {turned}));
  return graph;
}

TEST(RotaryEmbedding, MatchesTheReference) {
  for_each_seed(100, [](Random& random) {
    Dims dims = random.dims(random.between(2, 3), 4);
    dims.push_back(size_t{2} * random.between(1, 20));
    expect_matches_reference(rotary_graph(random, dims, 7, random.between(0, 3)));
  });
}

TEST(RotaryEmbedding, StaysInsideItsTable) {
  Random random(3);
  expect_refused(rotary_graph(random, {4, 1, 2}, 3, 0), WEFT_INVALID_ARGUMENT, "at least 4 rows");
  expect_refused(rotary_graph(random, {4, 1, 2}, 5, 2), WEFT_INVALID_DATA, "outside the table");
  expect_refused(rotary_graph(random, {4, 1, 2}, 5, -1), WEFT_INVALID_DATA, "outside the table");
}

}  // namespace
}  // namespace weft::test
