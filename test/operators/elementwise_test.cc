#include "support/expect.h"

namespace weft::test {
namespace {

TEST(Elementwise, BroadcastsInUpToSixDimensions) {
  for_each_seed(200, [](Random& random) {
    Dims a = random.dims(random.between(0, 6), 4);
    if (!a.empty()) a.back() = random.between(1, 40);
    Dims b(a.begin() + random.between(0, a.size()), a.end());
    for (Dims* dims : {&a, &b}) {
      for (size_t& size : *dims) size = random.one_in(3) ? 1 : size;
    }
    TestGraph graph;
    const weft_id x = graph.add({.op = WEFT_OP_HARD_SWISH}, {graph.input(random.tensor(a))});
    const weft_op op = random.pick({WEFT_OP_ADD, WEFT_OP_MULTIPLY, WEFT_OP_PRELU});
    graph.output(graph.add({.op = op, .bounds = random.bounds()}, {x, graph.constant(random.tensor(b))}));
    expect_matches_reference(graph);
  });
}

}  // namespace
}  // namespace weft::test
