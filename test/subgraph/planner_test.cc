#include <algorithm>
#include <utility>

#include "base/sanitizer.h"
#include "subgraph/host.h"
#include "subgraph/plan/memory_plan.h"

namespace weft::test {
namespace {

// Like a network's: each step makes a tensor, which the next step reads and sometimes a later one too.
std::vector<Allocation> random_lifetimes(Random& random) {
  std::vector<Allocation> allocations(random.between(1, 80));
  for (size_t s = 0; s < allocations.size(); ++s) {
    const size_t bytes = size_t{random.between(1, 6)} << random.between(10, 16);
    allocations[s] = {bytes - random.between(0, 63), {s, s + 2 + (random.one_in(4) ? random.between(1, 6) : 0)}};
  }
  return allocations;
}

struct Packing {
  size_t total, live_peak;
};

Packing pack_without_overlaps(Random& random) {
  std::vector<Allocation> allocations = random_lifetimes(random);
  const size_t total = pack_allocations(allocations);
  size_t peak = 0;
  for (const Allocation& a : allocations) {
    EXPECT_EQ(a.offset % WEFT_ALIGNMENT, 0U);
    EXPECT_LE(a.offset + a.bytes, total);
    size_t alive = 0;
    for (const Allocation& b : allocations) {
      if (b.steps.begin > a.steps.begin || b.steps.end <= a.steps.begin) continue;
      alive += b.bytes;
      EXPECT_TRUE(&a == &b || a.offset + a.bytes <= b.offset || b.offset + b.bytes <= a.offset);
    }
    peak = std::max(peak, alive);
  }
  return {total, peak};
}

// Packing is a heuristic, and rare graphs exceed this bound, so these seeds do not scale.
TEST(MemoryPlan, StaysWithinATenthOfTheLivePeak) {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const auto [total, peak] = pack_without_overlaps(random);
    EXPECT_LE(total, peak + peak / 10) << "seed " << seed;
  }
}

TEST(MemoryPlan, NeverOverlapsAndStaysNearTheLivePeak) {
  double totals = 0, peaks = 0;
  for_each_seed(200, [&](Random& random) {
    const auto [total, peak] = pack_without_overlaps(random);
    EXPECT_LE(total, peak + peak / 3);
    totals += static_cast<double>(total);
    peaks += static_cast<double>(peak);
  });
  if (!runs_all_seeds()) return;
  EXPECT_LE(totals, 1.01 * peaks);
}

TEST(MemoryPlan, NeverOverlapsWhenLifetimesAreTooTangledToSearch) {
  Random random(1);
  std::vector<Allocation> allocations(20000);
  for (size_t s = 0; s < allocations.size(); ++s) {
    allocations[s] = {size_t{64} * random.between(0, 8), {s, s + random.between(1, 5000)}};
  }
  std::vector<size_t> free_from(pack_allocations(allocations) / 64);
  for (const Allocation& a : allocations) {
    for (size_t line = a.offset / 64; line < (a.offset + a.bytes) / 64; ++line) {
      ASSERT_LE(std::exchange(free_from.at(line), a.steps.end), a.steps.begin);
    }
  }
}

// The workspace of a graph without rewrites, in tensors of 64 KiB.
size_t tensors_of_workspace(const std::function<weft_id(TestGraph&, weft_id)>& middle) {
  TestGraph graph;
  const weft_id x = graph.add({.op = WEFT_OP_NEGATE}, {graph.input(Random(1).tensor({128, 128}))});
  graph.output(graph.add({.op = WEFT_OP_NEGATE}, {middle(graph, x)}));
  const RuntimeHandle runtime = create_runtime(graph, {.disabled_optimizations = WEFT_OPTIMIZE_ALL});
  EXPECT_TRUE(outputs_match(invoke(runtime.get(), graph), graph.reference_outputs(), {}));
  return info_of(runtime.get()).workspace_bytes >> 16;
}

TEST(Placement, RunsInPlaceThroughViews) {
  EXPECT_EQ(1U, tensors_of_workspace([](TestGraph& graph, weft_id x) {
              x = graph.add({.op = WEFT_OP_RESHAPE, .dims = {1, {-1}}}, {graph.add({.op = WEFT_OP_ADD}, {x, x})});
              return graph.add({.op = WEFT_OP_SIGMOID}, {x});
            }));
}

TEST(Placement, KeepsAValueThatIsReadLaterThroughAView) {
  EXPECT_EQ(2U, tensors_of_workspace([](TestGraph& graph, weft_id x) {
              const weft_id view = graph.add({.op = WEFT_OP_COPY}, {x});
              return graph.add({.op = WEFT_OP_ADD}, {graph.add({.op = WEFT_OP_SIGMOID}, {x}), view});
            }));
}

TEST(Placement, ReusesTheMemoryOfDeadValues) {
  HookNode copy;
  TestGraph graph;
  weft_id x = graph.input(Random(1).tensor({128, 128}));
  for (int i = 0; i < 10; ++i) x = graph.add(copy.node(), {x});
  graph.output(x);
  BoundRuntime runtime(graph);
  EXPECT_EQ(info_of(runtime.get()).workspace_bytes >> 16, 2U);
  EXPECT_TRUE(same_bits(runtime.invoke(), {graph.tensors[0].tensor}));
}

TEST(Placement, FencesTensorsUnderAddressSanitizer) {
  if (!kAddressSanitizer) GTEST_SKIP() << "this build has no AddressSanitizer";
  weft_node overrun = HookNode().node();
  overrun.custom.run = [](void*, const weft_custom_call* call) {
    static_cast<volatile float*>(call->outputs[0])[16] = 1;
    return WEFT_OK;
  };
  TestGraph graph;
  const weft_id x = graph.add({.op = WEFT_OP_NEGATE}, {graph.input(Random(1).tensor({16}))});
  graph.output(graph.add({.op = WEFT_OP_NEGATE}, {graph.add(overrun, {x})}));
  EXPECT_DEATH(run(graph), "use-after-poison");
}

}  // namespace
}  // namespace weft::test
