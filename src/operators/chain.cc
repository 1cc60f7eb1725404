#include "operators/chain.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "base/memory.h"

namespace weft {
namespace {

// A granule for outputs that are not images: a whole number of every GEMM kernel's strips.
constexpr size_t kMatrixGranule = 24;
// An image this wide is a signal, and better cut within its rows.
constexpr size_t kWidestImageRow = 2048;
// Laying out the buffers visits every granule.
constexpr size_t kMaxGranules = 512;

}  // namespace

Chain::Chain(std::vector<ChainStage> stages, size_t buffer_budget) : stages_(std::move(stages)) {
  for (const ChainStage& stage : stages_) {
    works_.push_back(stage.op->work());
    stage_scratch_bytes_ = std::max(stage_scratch_bytes_, stage.op->scratch_bytes());
  }
  const Shape& shape = stages_.back().output.shape;
  const size_t rows = works_.back().rows;
  const bool is_image = shape.rank == 4 && shape[2] <= kWidestImageRow;
  granule_ = std::lcm(works_.back().row_granule, is_image ? shape[2] : kMatrixGranule);
  granule_ *= divide_up(divide_up(rows, granule_), kMaxGranules);

  // Buffers grow about linearly with the strip. A strip inside the first image stands for all.
  const size_t sample = round_down(rows / (is_image ? shape[0] : 1) / 3, granule_);
  const size_t least = lay_out_buffers(granule_, {sample, sample + 1});
  const size_t doubled = lay_out_buffers(2 * granule_, {sample, sample + 1});
  const size_t growth = std::max(doubled, least + 1) - least;
  const size_t spare = std::max(buffer_budget, least) - least;
  strip_ = granule_ * std::min(1 + spare / growth, divide_up(rows, granule_));
  cached_bytes_ = lay_out_buffers(strip_, {0, rows});
}

Chain::Demand Chain::walk_back(Range strip, const StageRows& held_before) const {
  Demand demand;
  demand.held[stages_.size() - 1] = strip;
  for (size_t s = stages_.size(); s-- > 0;) {
    Range &held = demand.held[s], &computed = demand.computed[s];
    const Range before = held_before[s];
    if (held.empty()) {
      held = before;
      continue;
    }
    const size_t granule = works_[s].row_granule;
    held = {round_down(held.begin, granule), std::min(works_[s].rows, round_up(held.end, granule))};
    const bool continues = before.begin <= held.begin && held.begin < before.end;
    computed = {continues ? std::min(before.end, held.end) : held.begin, held.end};
    for (size_t i = 0; i < stages_[s].inputs.size() && !computed.empty(); ++i) {
      const ChainStage::Source source = stages_[s].inputs[i];
      if (source.kind != ChainStage::Source::Kind::kStage) continue;
      const Range read = stages_[s].op->reads(i, computed).value_or(Range{0, works_[source.index].rows});
      Range& wanted = demand.held[source.index];
      if (read.empty()) continue;
      wanted = wanted.empty() ? read : Range{std::min(wanted.begin, read.begin), std::max(wanted.end, read.end)};
    }
  }
  return demand;
}

// Makes room for any strip that begins in `starts` with empty buffers; one that continues another needs no more.
// Returns the bytes that a strip keeps in the cache.
size_t Chain::lay_out_buffers(size_t strip, Range starts) {
  std::array<size_t, kMaxChainStages> most{};
  const size_t rows = works_.back().rows;
  for (size_t first = starts.begin; first < starts.end; first += granule_) {
    const Demand demand = walk_back({first, std::min(rows, first + strip)}, {});
    for (size_t s = 0; s < stages_.size(); ++s) most[s] = std::max(most[s], demand.held[s].size());
  }
  buffer_bytes_ = 0;
  size_t bytes = 0;
  for (size_t s = 0; s + 1 < stages_.size(); ++s) {
    buffer_offsets_[s] = bytes;
    // The sum stops where it is too large to be chosen, before it could wrap a 32-bit size_t.
    bytes = std::min(bytes + round_up(most[s] * stages_[s].output.pixel_bytes(), kAlignment), SIZE_MAX / 4);
    if (!stages_[s].kept) buffer_bytes_ = bytes;
  }
  return bytes;
}

bool Chain::computes_once(size_t stage) const {
  const size_t rows = works_.back().rows;
  size_t next = 0;
  for (size_t first = 0; first < rows; first += granule_) {
    const Range computed = walk_back({first, std::min(rows, first + granule_)}, {}).computed[stage];
    if (computed.begin != std::exchange(next, computed.end)) return false;
  }
  return next == works_[stage].rows;
}

Work Chain::work() const {
  const size_t rows = works_.back().rows, cut = round_down(rows / 2, granule_);
  Work total{.rows = rows, .row_granule = granule_, .polls_stop = true};
  // What both sides of a cut through the middle compute.
  const Demand above = walk_back({0, cut}, {}), below = walk_back({cut, rows}, {});
  for (size_t s = 0; s < stages_.size(); ++s) {
    const Work& work = works_[s];
    const size_t twice = std::max(above.held[s].end, below.held[s].begin) - below.held[s].begin;
    total.cycles += work.cycles;
    total.row_cut_cycles += work.cycles * static_cast<double>(twice) / static_cast<double>(work.rows);
    total.multiply_adds += work.multiply_adds;
    total.weight_bytes += work.weight_bytes;
  }
  return total;
}

std::string Chain::kernel_name() const {
  std::string name = "chain";
  for (const ChainStage& stage : stages_) name += (&stage == stages_.data() ? "(" : " > ") + stage.op->kernel_name();
  return name + ")";
}

Fault Chain::run(Region region, const Call& call) const noexcept {
  StageRows held{};
  // Where each stage's pixel 0 would be, if its buffer went back that far.
  std::array<void*, kMaxChainStages> origins{};
  const size_t last = stages_.size() - 1, strip = even_block(region.rows.size(), strip_, granule_);
  origins[last] = call.outputs[0];
  for (size_t first = region.rows.begin; first < region.rows.end && !call.stopped(); first += strip) {
    const Demand demand = walk_back({first, std::min(region.rows.end, first + strip)}, held);
    for (size_t s = 0; s <= last; ++s) {
      const ChainStage& stage = stages_[s];
      const Range wanted = demand.held[s], computed = demand.computed[s];
      if (stage.kept) {
        origins[s] = call.outputs[1];
      } else if (s != last) {
        const size_t pixel_bytes = stage.output.pixel_bytes();
        std::byte* buffer = call.scratch + buffer_offsets_[s];
        if (wanted.begin > held[s].begin && computed.begin > wanted.begin) {
          std::memmove(buffer, buffer + (wanted.begin - held[s].begin) * pixel_bytes,
                       (computed.begin - wanted.begin) * pixel_bytes);
        }
        origins[s] = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(buffer) - wanted.begin * pixel_bytes);
        held[s] = wanted;
      }
      if (computed.empty()) continue;
      std::array<const void*, kMaxStageInputs> inputs{};
      for (size_t i = 0; i < stage.inputs.size(); ++i) {
        const auto [kind, index] = stage.inputs[i];
        if (kind == ChainStage::Source::Kind::kStage) inputs[i] = origins[index];
        if (kind == ChainStage::Source::Kind::kChainInput) inputs[i] = call.inputs[index];
      }
      Call own{inputs.data(), &origins[s], call.scratch + buffer_bytes_, call.stop};
      if (first + strip >= region.rows.end) own.upcoming = call.upcoming;
      if (const Fault fault = stage.op->run({computed, {0, works_[s].columns}}, own)) return fault;
    }
  }
  return {};
}

}  // namespace weft
