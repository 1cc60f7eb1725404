#include "operators/movement/rearrange.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "operators/movement/indices.h"
#include "ukernels/movement.h"

namespace weft {
namespace {

constexpr size_t kMaxGridRank = kMaxRank + 1;
// Moves with short runs share cache lines, so they take turns on blocks that stay in cache.
constexpr size_t kShortRunBytes = 256, kBytesPerTurn = 8192;

using GridBox = std::array<Range, kMaxGridRank>;

// A part of a move, with as few loops as its strides allow.
struct LoopNest {
  ptrdiff_t from = 0, to = 0;
  size_t bytes = 0;  // Of each run; 0 if the part is empty.
  size_t depth = 0;
  std::array<MoveLoop, kMaxGridRank + 2> loops;  // Innermost first.
};

LoopNest nest_loops(const Move& move, const GridBox& box, size_t element_bytes) {
  LoopNest nest{move.from, move.to, element_bytes};
  for (size_t a = move.axes.size(); a-- > 0;) {
    const MoveAxis& axis = move.axes[a];
    const Range cells{std::max(box[a].begin, axis.cells.begin), std::min(box[a].end, axis.cells.end)};
    if (cells.empty()) return {};
    const auto skipped = static_cast<ptrdiff_t>(cells.begin - axis.cells.begin);
    nest.from += skipped * axis.from;
    nest.to += skipped * axis.to;
    if (cells.size() == 1) continue;
    const MoveLoop inside = nest.depth ? nest.loops[nest.depth - 1] : MoveLoop{nest.bytes, 1, 1};
    const auto count = static_cast<ptrdiff_t>(inside.count);
    if (axis.from == inside.from * count && axis.to == inside.to * count) {
      (nest.depth ? nest.loops[nest.depth - 1].count : nest.bytes) *= cells.size();
    } else {
      nest.loops[nest.depth++] = {cells.size(), axis.from, axis.to};
    }
  }
  return nest;
}

enum class MoveMethod { kCopy, kFill, kTranspose };

// Picks the kernel, and puts the two loops that it should run first.
MoveMethod choose_method(LoopNest& nest) {
  auto& loops = nest.loops;
  const auto run = static_cast<ptrdiff_t>(nest.bytes);
  if (nest.bytes >= 16) return MoveMethod::kCopy;
  if (loops[0].to == run && loops[0].from == 0 && std::has_single_bit(nest.bytes)) {
    nest.bytes *= loops[0].count;
    std::shift_left(loops.begin(), loops.end(), 1);
    --nest.depth;
    return MoveMethod::kFill;
  }
  for (size_t i = 1; i < nest.depth && loops[0].to == run; ++i) {
    if (loops[i].from != run) continue;
    std::swap(loops[1], loops[i]);
    return MoveMethod::kTranspose;
  }
  if (loops[0].count < std::min<size_t>(loops[1].count, 4)) std::swap(loops[0], loops[1]);
  return MoveMethod::kCopy;
}

GridBox whole_move(const Move& move) {
  GridBox box;
  std::ranges::transform(move.axes, box.begin(), &MoveAxis::cells);
  return box;
}

class RearrangeOperator : public Operator {
 public:
  RearrangeOperator(Rearrangement plan, const Kernels& kernels) : plan_(std::move(plan)), kernels_(kernels.movement) {
    std::erase_if(plan_.moves, [&](const Move& move) { return whole_nest(move).bytes == 0; });
    const size_t row_bytes = cells(plan_.row_axes, plan_.grid.size()) * plan_.element_bytes;
    const auto has_short_runs = [&](const Move& move) { return whole_nest(move).bytes < kShortRunBytes; };
    if (plan_.moves.size() > 1 && std::ranges::any_of(plan_.moves, has_short_runs)) {
      block_rows_ = divide_up(plan_.moves.size() * kBytesPerTurn, row_bytes);
    }
    find_single_runs();
  }

  Work work() const override {
    Work work{.rows = cells(0, plan_.row_axes), .columns = plan_.grid[plan_.row_axes], .column_granule = 64};
    for (const Move& move : plan_.moves) {
      LoopNest nest = whole_nest(move);
      double cycles = choose_method(nest) == MoveMethod::kTranspose ? 0 : 1;
      cycles += static_cast<double>(nest.bytes) / 12;
      for (size_t i = 0; i < nest.depth; ++i) cycles *= static_cast<double>(nest.loops[i].count);
      work.cycles += cycles;
    }
    return work;
  }

  std::string kernel_name() const override {
    LoopNest nest = plan_.moves.empty() ? LoopNest{} : whole_nest(plan_.moves[0]);
    return choose_method(nest) == MoveMethod::kTranspose ? "transpose" : "strided_copy";
  }

  std::optional<Range> reads(size_t /*input*/, Range rows) const override {
    return plan_.reads ? std::optional(plan_.reads(rows)) : std::nullopt;
  }

  Fault run(Region region, const Call& call) const noexcept override {
    if (region.rows.size() * region.columns.size() == single_run_cells_) {
      for (const SingleRun& run : single_runs_) {
        std::memmove(call.output(run.output) + run.to, call.input(run.input) + run.from, run.bytes);
      }
      return {};
    }
    GridBox box;
    for (size_t a = plan_.row_axes; a < plan_.grid.size(); ++a) box[a] = {0, plan_.grid[a]};
    box[plan_.row_axes] = region.columns;
    for (Range rows = region.rows; !rows.empty();) {
      rows.begin += take_rows(rows.begin, std::min(rows.size(), block_rows_), box);
      for (const Move& move : plan_.moves) run_move(move, box, call);
    }
    return {};
  }

 private:
  struct SingleRun {
    size_t input, output;
    ptrdiff_t from, to;
    size_t bytes;
  };

  // Streaming models join a few hundred bytes at a time, which takes less than finding the loops does.
  void find_single_runs() {
    const auto is_one_run = [&](const Move& move) { return move.input != kFillInput && whole_nest(move).depth == 0; };
    if (!std::ranges::all_of(plan_.moves, is_one_run)) return;
    for (const Move& move : plan_.moves) {
      const LoopNest nest = whole_nest(move);
      single_runs_.push_back({move.input, move.output, nest.from, nest.to, nest.bytes});
    }
    single_run_cells_ = cells(0, plan_.row_axes + 1);
  }

  size_t cells(size_t first_axis, size_t last_axis) const {
    return std::reduce(plan_.grid.data() + first_axis, plan_.grid.data() + last_axis, size_t{1}, std::multiplies{});
  }

  LoopNest whole_nest(const Move& move) const { return nest_loops(move, whole_move(move), plan_.element_bytes); }

  // Sets the row axes to the largest box that starts at row `first` and has at most `most` rows. Returns how many.
  size_t take_rows(size_t first, size_t most, GridBox& box) const {
    size_t taken = 1;
    bool whole_inside = true;
    for (size_t a = plan_.row_axes; a-- > 0; first /= plan_.grid[a]) {
      const size_t index = first % plan_.grid[a];
      const size_t count = whole_inside ? std::min(plan_.grid[a] - index, most / taken) : 1;
      box[a] = {index, index + count};
      taken *= count;
      whole_inside &= count == plan_.grid[a];
    }
    return taken;
  }

  void run_move(const Move& move, const GridBox& box, const Call& call) const {
    LoopNest nest = nest_loops(move, box, plan_.element_bytes);
    if (nest.bytes == 0) return;
    const size_t element_bytes = nest.bytes;
    const MoveMethod method = choose_method(nest);
    const auto* from =
        move.input == kFillInput ? reinterpret_cast<const std::byte*>(&plan_.fill) : call.input(move.input);
    std::array<size_t, kMaxGridRank> steps{};
    for (bool more = true; more;) {
      const MoveBlock block{from + nest.from, call.output(move.output) + nest.to, nest.bytes, nest.loops[0],
                            nest.loops[1]};
      switch (method) {
        case MoveMethod::kCopy: kernels_.copy(block); break;
        case MoveMethod::kFill: kernels_.fill(block, element_bytes); break;
        case MoveMethod::kTranspose: kernels_.transpose(block); break;
      }
      // The other loops count like an odometer.
      more = false;
      for (size_t i = 2; i < nest.depth && !more; ++i) {
        const MoveLoop& loop = nest.loops[i];
        more = ++steps[i] < loop.count;
        const ptrdiff_t turn = more ? 1 : 1 - static_cast<ptrdiff_t>(std::exchange(steps[i], 0));
        nest.from += turn * loop.from;
        nest.to += turn * loop.to;
      }
    }
  }

  Rearrangement plan_;
  const MovementKernels& kernels_;
  size_t block_rows_ = SIZE_MAX;
  // If every move is one run of bytes: those runs, and the size of the region that holds them all.
  std::vector<SingleRun> single_runs_;
  size_t single_run_cells_ = 0;
};

Rearrangement update_at_first_corner(const TensorInfo& update, const TensorInfo& output) {
  Rearrangement plan(update);
  plan.moves = {Move::between(update, output, update.shape)};
  return plan;
}

class SliceUpdateOperator final : public RearrangeOperator {
 public:
  SliceUpdateOperator(const TensorInfo& update, weft_type start_type, const TensorInfo& output, const Kernels& kernels)
      : RearrangeOperator(update_at_first_corner(update, output), kernels),
        update_(update.shape),
        start_type_(start_type),
        output_(output) {}

  Fault run(Region region, const Call& call) const noexcept override {
    std::byte* corner = call.output();
    for (size_t axis = 0; axis < update_.rank; ++axis) {
      const uint64_t start = index_at(call.input(1), start_type_, axis);
      if (start > output_.shape[axis] - update_[axis]) {
        return {WEFT_INVALID_DATA, "the start puts the update out of range"};
      }
      corner += static_cast<ptrdiff_t>(start) * byte_stride(output_, axis);
    }
    void* const outputs[] = {corner};
    return RearrangeOperator::run(region, {call.inputs, outputs, call.scratch, call.stop});
  }

 private:
  Shape update_;
  weft_type start_type_;
  TensorInfo output_;
};

}  // namespace

ptrdiff_t byte_stride(const TensorInfo& tensor, size_t axis) {
  const Shape& shape = tensor.shape;
  return static_cast<ptrdiff_t>(axis + 1 >= shape.rank
                                    ? element_size(tensor.type)
                                    : tensor.pixel_bytes() * shape.product(axis + 1, shape.rank - 1));
}

Move Move::between(const TensorInfo& source, const TensorInfo& destination, const Shape& box) {
  Move move;
  for (size_t axis = 0; axis < box.rank; ++axis) {
    move.axes.push_back({{0, box[axis]}, byte_stride(source, axis), byte_stride(destination, axis)});
  }
  return move;
}

bool Move::contiguous(size_t element_bytes) const {
  return nest_loops(*this, whole_move(*this), element_bytes).depth == 0;
}

Rearrangement::Rearrangement(const TensorInfo& tensor)
    : grid(tensor.shape.dims, tensor.shape.dims + tensor.shape.rank),
      row_axes(std::max<size_t>(grid.size(), 1) - 1),
      element_bytes(element_size(tensor.type)) {
  if (grid.empty()) grid = {1};
}

std::unique_ptr<Operator> make_rearrangement(Rearrangement rearrangement, const Kernels& kernels) {
  return std::make_unique<RearrangeOperator>(std::move(rearrangement), kernels);
}

std::unique_ptr<Operator> make_slice_update(const TensorInfo& update, weft_type start_type, const TensorInfo& output,
                                            const Kernels& kernels) {
  return std::make_unique<SliceUpdateOperator>(update, start_type, output, kernels);
}

}  // namespace weft
