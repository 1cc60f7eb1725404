// Several operators run as one, strip by strip, so that the tensors between them stay in the cache. The planner
// (subgraph/plan/chains.h) decides where that pays.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "base/tensor.h"
#include "operators/operator.h"

namespace weft {

constexpr size_t kMaxChainStages = 8, kMaxStageInputs = 8;

struct ChainStage {
  struct Source {
    enum class Kind { kNone, kChainInput, kStage } kind = Kind::kNone;
    size_t index = 0;
  };

  std::shared_ptr<const Operator> op;  // Answers `reads` for each input that comes from a stage.
  std::vector<Source> inputs;
  TensorInfo output;
  // The stage before the last may write the whole of its output, as the chain's second, for later operators to read.
  bool kept = false;
};

// Runs its stages depth-first over a few rows at a time, so that the tensors between them never exist whole. Each
// stage computes just what it would alone, so the bits are the same.
class Chain final : public Operator {
 public:
  // The strips are as tall as leaves the buffers within `buffer_budget` bytes, but at least one image row.
  Chain(std::vector<ChainStage> stages, size_t buffer_budget);

  Work work() const override;
  std::string kernel_name() const override;
  size_t scratch_bytes() const override { return buffer_bytes_ + stage_scratch_bytes_; }
  Fault run(Region region, const Call& call) const noexcept override;

  // A kept stage must pass this: however the work is cut, each of its rows is computed, and only once.
  bool computes_once(size_t stage) const;
  size_t cached_bytes() const { return cached_bytes_; }
  size_t strip_count() const { return divide_up(works_.back().rows, strip_); }

 private:
  using StageRows = std::array<Range, kMaxChainStages>;
  struct Demand {
    StageRows held, computed;  // What each stage's buffer must hold for a strip, and the part that it lacks.
  };

  Demand walk_back(Range strip, const StageRows& held_before) const;
  size_t lay_out_buffers(size_t strip, Range starts);

  std::vector<ChainStage> stages_;
  std::vector<Work> works_;
  size_t granule_, strip_;
  std::array<size_t, kMaxChainStages> buffer_offsets_{};
  size_t buffer_bytes_ = 0, cached_bytes_ = 0, stage_scratch_bytes_ = 0;
};

}  // namespace weft
