#include "support/partition.h"

#include <algorithm>
#include <functional>
#include <stdexcept>

#include "base/float_mode.h"
#include "subgraph/api/handles.h"
#include "subgraph/plan/plan.h"

namespace weft::test {
namespace {

template <class T>
T value_of(Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().message());
  return std::move(*result);
}

std::vector<Range> cut_at_random(size_t extent, size_t granule, Random& random) {
  std::vector<Range> pieces;
  const size_t longest = std::max<size_t>(divide_up(extent, granule) / random.between(1, 4), 1);
  for (size_t begin = 0; begin < extent; begin = pieces.back().end) {
    pieces.push_back({begin, std::min<size_t>(extent, begin + (1 + random.bits() % longest) * granule)});
  }
  return pieces;
}

void run_step_in_pieces(const Plan& plan, const Step& step, std::byte* const* bases, Random& random) {
  std::vector<Region> regions;
  for (const Range rows : cut_at_random(step.work.rows, step.work.row_granule, random)) {
    for (const Range columns : cut_at_random(step.work.columns, step.work.column_granule, random)) {
      regions.push_back({rows, columns});
      std::swap(regions.back(), regions[random.bits() % regions.size()]);
    }
  }
  const GuardedBuffer scratch(round_up(step.op->scratch_bytes(), kAlignment), Guard::kAfter);
  for (const Region region : regions) {
    Call call = step.prepare_call(bases, plan.thread_memory(bases[Address::kWorkspace], 0), nullptr);
    call.scratch = scratch.data<std::byte>();
    std::fill_n(scratch.data(), scratch.size(), 0xFF);
    const KernelFloatMode float_mode;
    if (const Fault fault = step.op->run(region, call)) throw std::runtime_error(fault.cause);
  }
}

using StepRunner = std::function<void(const Plan&, const Step&, std::byte* const* bases)>;

std::vector<Tensor> run_steps(const TestGraph& graph, const weft_runtime_options& options, const StepRunner& run_step) {
  const DefinedGraph defined(graph, Guard::kBefore);
  require_ok(defined.status);
  const Target target = value_of(make_target(options));
  const PreparedGraph prepared = value_of(prepare_graph(defined.subgraph->graph(), target));
  std::vector<Shape> shapes;
  for (const External& external : prepared.graph.externals) {
    shapes.emplace_back(to_shape(graph.tensors[external.id].tensor.dims));
  }
  const Plan plan = value_of(make_plan(prepared, shapes, 1));

  std::vector<GuardedBuffer> buffers{{plan.workspace_bytes(), Guard::kBefore}};
  std::vector<std::byte*> bases{nullptr, buffers[0].data<std::byte>()};
  for (size_t i = 0; i < shapes.size(); ++i) {
    const auto& [tensor, role] = graph.tensors[prepared.graph.externals[i].id];
    buffers.push_back(role == WEFT_OUTPUT ? GuardedBuffer(plan.externals[i].tensor.bytes(), Guard::kBefore)
                                          : GuardedBuffer(tensor.bytes, Guard::kBefore));
    bases.push_back(buffers.back().data<std::byte>());
  }
  for (const Step& step : plan.steps) run_step(plan, step, bases.data());

  std::vector<Tensor> outputs;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const auto& [tensor, role] = graph.tensors[prepared.graph.externals[i].id];
    if (role == WEFT_INPUT) continue;
    outputs.emplace_back(tensor).resize(to_dims(plan.externals[i].tensor.shape)).bytes = buffers[i + 1].contents();
  }
  return outputs;
}

struct RaisedStop final : StopSignal {
  bool raised() const noexcept override { return asked = true; }
  mutable bool asked = false;
};

}  // namespace

std::vector<Tensor> run_in_random_pieces(const TestGraph& graph, const weft_runtime_options& options, Random& random) {
  return run_steps(graph, options, [&](const Plan& plan, const Step& step, std::byte* const* bases) {
    run_step_in_pieces(plan, step, bases, random);
  });
}

double longest_unstoppable_cycles(const TestGraph& graph) {
  double longest = 0;
  run_steps(graph, {}, [&](const Plan& plan, const Step& step, std::byte* const* bases) {
    const Work& work = step.work;
    const Region least{{0, std::min(work.rows, work.row_granule)}, {0, std::min(work.columns, work.column_granule)}};
    const RaisedStop stop;
    const Call call = step.prepare_call(bases, plan.thread_memory(bases[Address::kWorkspace], 0), &stop);
    if (const Fault fault = step.op->run(least, call)) throw std::runtime_error(fault.cause);
    const size_t pieces = divide_up(work.rows, work.row_granule) * divide_up(work.columns, work.column_granule);
    if (!stop.asked) longest = std::max(longest, work.cycles / static_cast<double>(pieces));
  });
  return longest;
}

}  // namespace weft::test
