#include "subgraph/plan/chains.h"

#include <algorithm>

#include "operators/chain.h"
#include "subgraph/plan/tiling.h"

namespace weft {
namespace {

constexpr double kStripCycles = 600;  // For each stage.
// Each strip reads the chain's weights again, from the second cache.
constexpr double kRereadBytesPerCycle = 32;
constexpr size_t kMaxChainScratch = 1000000;

class ChainFinder {
 public:
  ChainFinder(const Graph& graph, const std::vector<LoweredStep>& steps, const Machine& machine, size_t threads)
      : graph_(graph), steps_(steps), machine_(machine), threads_(threads), uses_(graph.values.size()) {
    for (size_t s = 0; s < steps.size(); ++s) {
      for (const ValueId id : steps[s].inputs) {
        if (id != kNoValue) touch(id).last_step = s;
      }
      for (const ValueId id : steps[s].outputs) ++touch(id).writers;
    }
  }

  struct Candidate {
    LoweredStep step;
    double gain = 0;
  };

  // Whether step `s` can stand before another in a chain.
  bool passes_on(size_t s) const {
    if (!can_join(steps_[s]) || !can_join(steps_[s + 1]) || steps_[s].epoch != steps_[s + 1].epoch) return false;
    const ValueId id = steps_[s].outputs[0];
    return !graph_.values[id].is_external() && uses_[id].writers == 1 && !uses_[id].viewed && uses_[id].last_step > s;
  }
  size_t last_reader(size_t s) const { return uses_[steps_[s].outputs[0]].last_step; }

  // What is saved by never storing the whole of a step's output.
  double spill_cycles(size_t s) const {
    const size_t bytes = graph_.values[steps_[s].outputs[0]].bytes();
    return bytes > threads_ * machine_.l2_bytes / 2 ? machine_.spill_cycles_per_byte * static_cast<double>(bytes) : 0;
  }

  Candidate chain(Range run) const {
    Candidate candidate{{.outputs = steps_[run.end - 1].outputs}};
    std::vector<ChainStage> stages;
    double apart = 0;
    for (size_t s = run.begin; s < run.end; ++s) {
      const LoweredStep& step = steps_[s];
      ChainStage& stage = stages.emplace_back(ChainStage{step.op, {}, graph_.values[step.outputs[0]]});
      for (const ValueId id : step.inputs) stage.inputs.push_back(source_of(id, {run.begin, s}, candidate.step.inputs));
      stage.kept = s + 1 < run.end && last_reader(s) >= run.end;
      if (stage.kept) candidate.step.outputs.push_back(step.outputs[0]);
      // A kept tensor is still written out, but is read back once less.
      const double spared = s + 1 == run.end ? 0 : spill_cycles(s) / (stage.kept ? 2 : 1);
      apart += cycles(step.op->work()) + spared / static_cast<double>(threads_);
    }
    // External buffers may overlap, so one step may not both read and write them unless the node did.
    const auto external = [&](ValueId id) { return graph_.values[graph_.home(id)].may_overlap(); };
    if (external(candidate.step.outputs[0]) && std::ranges::any_of(candidate.step.inputs, external)) return {};

    const size_t cache = machine_.l2_bytes;
    const auto op = std::make_shared<Chain>(std::move(stages), cache / 2);
    Work work = op->work();
    const size_t resident = op->cached_bytes() + work.weight_bytes;
    if (op->scratch_bytes() > kMaxChainScratch) return {};
    if (candidate.step.outputs.size() > 1 && !op->computes_once(run.size() - 2)) return {};
    const size_t room = cache * 3 / 4;
    const double overflow = machine_.spill_cycles_per_byte * static_cast<double>(std::max(resident, room) - room);
    const double rereading = static_cast<double>(work.weight_bytes) / kRereadBytesPerCycle;
    const double strip_cycles = kStripCycles * static_cast<double>(run.size()) + overflow + rereading;
    work.cycles += static_cast<double>(op->strip_count()) * strip_cycles;
    candidate.step.op = op;
    candidate.gain = apart - cycles(work);
    return candidate;
  }

 private:
  struct Uses {
    size_t last_step = 0, writers = 0;
    bool viewed = false;  // It is a view, or has one.
  };

  Uses& touch(ValueId id) {
    if (graph_.home(id) != id) uses_[id].viewed = uses_[graph_.home(id)].viewed = true;
    return uses_[id];
  }

  bool can_join(const LoweredStep& step) const {
    const size_t pixels = graph_.values[step.outputs[0]].shape.pixels();
    return step.outputs.size() == 1 && !step.inputs.empty() && step.inputs.size() <= kMaxStageInputs &&
           step.op->work().rows == pixels && step.op->reads(0, {0, pixels});
  }

  ChainStage::Source source_of(ValueId id, Range earlier, std::vector<ValueId>& chain_inputs) const {
    using Kind = ChainStage::Source::Kind;
    if (id == kNoValue) return {};
    for (size_t s = earlier.begin; s < earlier.end; ++s) {
      if (steps_[s].outputs[0] == id) return {Kind::kStage, s - earlier.begin};
    }
    chain_inputs.push_back(id);
    return {Kind::kChainInput, chain_inputs.size() - 1};
  }

  double cycles(const Work& work) const { return estimate_cycles(work, choose_tiling(work, threads_), threads_); }

  const Graph& graph_;
  const std::vector<LoweredStep>& steps_;
  const Machine& machine_;
  size_t threads_;
  std::vector<Uses> uses_;
};

Origin joined_origin(const std::vector<LoweredStep>& steps, Range run) {
  Origin origin = steps[run.begin].origin;
  if (run.size() > 1) origin.next = std::make_shared<const Origin>(joined_origin(steps, {run.begin + 1, run.end}));
  return origin;
}

}  // namespace

std::vector<LoweredStep> form_chains(const Graph& graph, std::vector<LoweredStep> steps, const Machine& machine,
                                     size_t threads) {
  // best[n] is the best way to run the first n steps: its total gain, and its last chain, if it ends with one.
  struct Best {
    double gain = 0;
    size_t first = 0;
    std::optional<LoweredStep> chain;
  };
  const ChainFinder finder(graph, steps, machine, threads);
  size_t first_spilled = 0;
  while (first_spilled < steps.size() && finder.spill_cycles(first_spilled) == 0) ++first_spilled;
  if (first_spilled == steps.size()) return steps;
  std::vector<Best> best(steps.size() + 1);
  for (size_t end = 1; end <= steps.size(); ++end) {
    best[end] = {best[end - 1].gain, end - 1};
    double spilled = 0;
    for (size_t first = end - 1; first-- > 0 && end - first <= kMaxChainStages;) {
      if ((finder.last_reader(first) >= end && first + 2 != end) || !finder.passes_on(first)) break;
      if ((spilled += finder.spill_cycles(first)) == 0) continue;
      ChainFinder::Candidate candidate = finder.chain({first, end});
      const double gain = best[first].gain + candidate.gain;
      if (candidate.gain > 0 && gain > best[end].gain) best[end] = {gain, first, std::move(candidate.step)};
    }
  }
  std::vector<LoweredStep> chained;
  for (size_t end = steps.size(); end > 0; end = best[end].first) {
    if (best[end].chain) best[end].chain->origin = joined_origin(steps, {best[end].first, end});
    chained.push_back(std::move(best[end].chain).value_or(steps[end - 1]));
  }
  std::ranges::reverse(chained);
  return chained;
}

}  // namespace weft
