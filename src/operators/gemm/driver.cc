#include "operators/gemm/driver.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace weft {
namespace {

constexpr size_t kMaxBlockRows = 288;
// Weights that come from beyond the cache must serve this many rows to hide that.
constexpr size_t kRowsForFarWeights = 64;
// Widening a block costs what the narrow kernel loses on about this many rows.
constexpr size_t kLeastRowsToWiden = 24;
// One row meets this many bytes of weights between two looks for a stop, in a whole number of its widest tiles.
constexpr size_t kOneRowBlockBytes = size_t{4} << 20, kOneRowPanels = 8;
constexpr size_t kDepthGranule = kAlignment / sizeof(float);

}  // namespace

GemmDriver::GemmDriver(const Kernels& kernels, const Machine& machine, const PanelLayout& layout, const Window& window,
                       const TensorInfo& input, Epilogue epilogue, Options options)
    : kernels_(kernels),
      machine_(machine),
      layout_(layout),
      kernel_(kernel_for(kernels, layout)),
      matrix_kernel_(choose_matrix_kernel(kernels, machine, layout, window.output_pixels())),
      pixels_(window.output_pixels()),
      group_panels_(layout.group_panels()),
      input_(input),
      patches_(window, input, window.taps() ? layout.depth / window.taps() : 0),
      epilogue_(std::move(epilogue)),
      output_step_(options.output_step),
      output_pixel_bytes_(epilogue_.result().pixel_bytes()),
      output_element_bytes_(element_size(epilogue_.result().type)),
      read_panel_bytes_(layout.panel_bytes()) {
  epilogue_.move_residual_to_kernel();
  common_ = {.panel_bytes = layout.panel_bytes(),
             .output_stride = output_pixel_bytes_ * options.output_step,
             .min = epilogue_.bounds().min,
             .max = epilogue_.bounds().max,
             .clamps = epilogue_.clamps(),
             .residual_stride = epilogue_.residual_stride(),
             .result = gemm_result_for(epilogue_.result().type),
             .requantization = epilogue_.requantization()};
  if (layout.is_integer()) {
    integer_rows_.emplace(kernels, layout, patches_, input, options.pixels_per_range, options.fine_input)
        .describe(common_);
  } else {
    common_.depth = patches_.segment_bytes() / kernel_.input_bytes;
    common_.segments = common_.depth ? layout.depth / common_.depth : 0;
  }
  if (!matrix_kernel_ && kernel_.widen && pixels_ >= kLeastRowsToWiden &&
      layout.panel_bytes() <= machine.l2_bytes / 4) {
    wide_kernel_ = &kernel_for(kernels, widened_layout(layout));
    read_panel_bytes_ = widened_layout(layout).panel_bytes();
  }
  if (matrix_kernel_) {
    choose_matrix_blocks();
    const size_t planes = block_rows_ * std::max<size_t>(common_.input_planes, 1);
    matrix_scratch_.reserve(scratch_, *matrix_kernel_, layout, planes, block_panels_ * layout.width);
  } else {
    choose_blocks();
  }

  if (wide_kernel_) scratch_.add(widened_, block_panels_ * read_panel_bytes_);
  if (integer_rows_) {
    integer_rows_->reserve(scratch_, patches_, block_rows_);
  } else {
    scratch_.add(table_, block_rows_ * common_.segments);
    scratch_.add(shifted_table_, block_depth_ != 0 ? block_rows_ : 0);
    scratch_.add(spare_, patches_.spare_bytes(block_rows_));
  }
}

// A strip of rows stays in L1 while it meets a block of weights in L2, beside the next block, which is being
// prefetched, and the block of rows that will meet that one too. Where even one panel is too deep for that, floats
// take a part of the depth at a time.
void GemmDriver::choose_blocks() {
  const size_t l1 = machine_.l1_bytes, l2 = machine_.l2_bytes;
  const size_t row_bytes =
      std::max<size_t>(integer_rows_ ? integer_rows_->row_bytes() : layout_.depth * kernel_.input_bytes, 1);
  const size_t output_bytes = layout_.width * output_element_bytes_;
  const size_t panels = std::max<size_t>(layout_.group_panels(), 1),
               panel_bytes = std::max<size_t>(read_panel_bytes_, 1);
  size_t rows = 1;
  if (pixels_ == 1) {
    block_panels_ = even_block(panels, kOneRowBlockBytes / panel_bytes, kOneRowPanels);
  } else if (panels * panel_bytes <= l2 / 8) {
    block_panels_ = panels;
    rows = l1 / 2 / std::max(panels * output_bytes, integer_rows_ ? row_bytes : 0);
    rows = std::min(std::max(rows, 4 * kernel_.rows), l2 / 2 / row_bytes);
  } else {
    block_panels_ = even_block(panels, l2 / 8 / panel_bytes);
    rows = std::min(l2 / 2 / row_bytes, l2 / 4 / (block_panels_ * output_bytes));
    // Patches that are pointed to take no scratch, so a block can have more of them.
    const bool pointed_to = !integer_rows_ && row_bytes < SIZE_MAX / 1024;
    if (pointed_to && patches_.spare_bytes(kRowsForFarWeights) <= l2) rows = std::max(rows, kRowsForFarWeights);
  }
  const size_t fitting_depth = round_down(l1 / 2 / sizeof(float) / kernel_.rows, kDepthGranule);
  const bool has_many_rows = layout_.format == WeightFormat::kF32 && layout_.width > 1 && pixels_ > kernel_.rows;
  if (has_many_rows && block_panels_ == 1 && layout_.depth > fitting_depth) {
    block_depth_ =
        common_.depth > fitting_depth ? even_block(common_.depth, fitting_depth, kDepthGranule) : fitting_depth;
  }
  block_rows_ = round_up(std::clamp<size_t>(std::min(rows, pixels_), 1, kMaxBlockRows), kernel_.rows);
}

// The arranged rows and a block of weights, in the form that the unit reads, each take a quarter of L2.
void GemmDriver::choose_matrix_blocks() {
  const MatrixKernel& kernel = *matrix_kernel_;
  const size_t depth = layout_.padded_depth(), share = machine_.l2_bytes / 4;
  const size_t panel_bytes = kernel.convert ? layout_.width * kernel.column_bytes(depth) : layout_.panel_bytes();
  block_panels_ = even_block(std::max<size_t>(group_panels_, 1), share / std::max<size_t>(panel_bytes, 1));
  // Converting the weights again for another block costs more than rows that come from further off.
  const size_t rows = kernel.convert ? kMaxMatrixBlockRows : share / kernel.row_bytes(depth);
  block_rows_ = round_up(std::clamp<size_t>(std::min(rows, pixels_), 1, kMaxMatrixBlockRows), kMatrixTile);
}

Work GemmDriver::work(size_t products) const {
  // How fast inputs come to a worker that takes other columns. Integer inputs are prepared again for them.
  const double input_bytes_per_cycle = integer_rows_ ? 8 : 48;
  // A worker that waits for memory needs this long to get a new stream of weights going.
  constexpr double kStreamStartCycles = 2000;
  const auto count = static_cast<double>(products);
  const double rows = count * static_cast<double>(pixels_);
  const double padded = rows * static_cast<double>(layout_.padded_depth() * layout_.group_panels() * layout_.width);
  const double multiplier_cycles = matrix_kernel_ ? count * product_cycles(kernels_, machine_, layout_, pixels_)
                                                  : padded / multiply_adds_per_cycle(kernel_, machine_);
  const double weight_cycles = count * static_cast<double>(layout_.group_bytes()) / machine_.streamed_bytes_per_cycle;
  return {.rows = pixels_,
          .columns = layout_.group_panels(),
          .row_granule = matrix_kernel_ ? kMatrixGroup : 1,
          .cycles = std::max(multiplier_cycles, weight_cycles) + epilogue_.cycles(),
          .row_cut_cycles = weight_cycles / 4,  // Prefetching hides most of a second pass over the weights.
          .column_cut_cycles = rows * static_cast<double>(input_.pixel_bytes()) / input_bytes_per_cycle +
                               (weight_cycles > multiplier_cycles ? kStreamStartCycles : 0),
          .multiply_adds = uint64_t{products} * pixels_ * layout_.depth * layout_.columns,
          .weight_bytes = layout_.bytes(),
          .polls_stop = true};
}

void GemmDriver::widen_panels(const std::byte* panels, size_t count, std::byte* wide) const {
  const size_t header = layout_.has_headers ? layout_.header_bytes() : 0;
  for (size_t p = 0; p < count; ++p, panels += common_.panel_bytes, wide += read_panel_bytes_) {
    std::memcpy(wide, panels, header);
    kernel_.widen(panels + header, layout_.padded_depth() * layout_.width, wide + header);
  }
}

// Has a block fetch the share of another operator's first weights that its rows have among all.
void GemmDriver::fetch_share(std::span<const std::byte> weights, Range rows, Range all, GemmBlock& block) const {
  const size_t row_bytes = std::min(weights.size(), machine_.l2_bytes / 4) / all.size();
  block.upcoming = weights.data() + (rows.begin - all.begin) * row_bytes;
  block.upcoming_bytes = rows.size() * row_bytes;
}

// One panel, a part of the depth at a time. The sums wait in the output, so their order stays the same.
void GemmDriver::run_by_depth(const GemmBlock& whole, std::byte* scratch) const {
  const size_t step_bytes = layout_.width * sizeof(float);
  const auto* weights = static_cast<const std::byte*>(whole.panels) + (whole.headers ? 0 : layout_.header_bytes());
  const void** table = shifted_table_.in(scratch);
  GemmBlock part = whole;
  if (!whole.headers) part.headers = whole.panels;
  for (size_t first = 0; first < layout_.depth; first += part.segments * part.depth) {
    const auto [segment, skipped] = divide(first, whole.depth);
    part.segments = std::clamp<size_t>(block_depth_ / whole.depth, 1, whole.segments - segment);
    part.depth = std::min(block_depth_, whole.depth - skipped);
    part.inputs = whole.inputs + segment * whole.rows;
    if (skipped != 0) {
      for (size_t r = 0; r < whole.rows; ++r) table[r] = static_cast<const float*>(part.inputs[r]) + skipped;
      part.inputs = table;
    }
    const size_t end = first + part.segments * part.depth;
    const bool is_last = end == layout_.depth;
    part.panels = weights + first * step_bytes;
    part.carries_sums = first != 0;
    part.clamps = is_last && whole.clamps;
    part.residual = is_last ? whole.residual : nullptr;
    part.upcoming = is_last ? whole.upcoming : weights + end * step_bytes;
    part.upcoming_bytes =
        std::min(block_depth_ * step_bytes, is_last ? whole.upcoming_bytes : (layout_.depth - end) * step_bytes);
    kernel_.run(part);
  }
}

void GemmDriver::run(const Operands& operands, Range pixels, Range panels, const Call& call) const {
  const size_t first_panel = operands.group * group_panels_;
  const auto stored_panel = [&](size_t panel) { return operands.panels + (first_panel + panel) * common_.panel_bytes; };
  const size_t tile_rows = matrix_kernel_ ? kMatrixTile : kernel_.rows;
  const size_t row_step =
      pixels.size() <= block_rows_ ? block_rows_ : even_block(pixels.size(), block_rows_, tile_rows);
  const size_t panel_step =
      pixels_ == 1 || panels.size() <= block_panels_ ? block_panels_ : even_block(panels.size(), block_panels_);
  const bool widens = wide_kernel_ && pixels.size() >= kLeastRowsToWiden;
  size_t ready_panel = SIZE_MAX;  // The first of those in the scratch.
  GemmBlock block = common_;
  block.inputs = table_.in(call.scratch);
  if (matrix_kernel_) matrix_scratch_.point(call.scratch, layout_.padded_depth(), block);

  for (size_t first = pixels.begin; first < pixels.end; first += row_step) {
    const Range rows{first, std::min(pixels.end, first + row_step)};
    if (integer_rows_) {
      integer_rows_->prepare(patches_, operands.input, operands.ranges, rows, call.scratch, block);
    } else if (block.segments != 0) {
      patches_.point(operands.input, rows, table_.in(call.scratch), spare_.in(call.scratch));
    }
    block.rows = rows.size();
    if (matrix_kernel_) matrix_kernel_->arrange(block);
    const size_t pixel = operands.first_pixel + first * output_step_;
    for (size_t panel = panels.begin; panel < panels.end; panel += panel_step) {
      const bool is_first_block = first == pixels.begin && panel == panels.begin && operands.group == 0;
      if (!is_first_block && call.stopped()) return;
      const size_t end = std::min(panels.end, panel + panel_step);
      const Range columns{panel * layout_.width, std::min(end * layout_.width, layout_.columns)};
      const size_t channel = operands.first_channel + columns.begin;
      block.columns = columns.size();
      block.panels = stored_panel(panel);
      if (operands.headers) block.headers = operands.headers + (first_panel + panel) * layout_.header_bytes();
      block.output = call.output() + pixel * output_pixel_bytes_ + channel * output_element_bytes_;
      if (block.residual_stride != 0) block.residual = epilogue_.residual(call, pixel, channel);
      // After its last block, a worker goes on to the next operator or else to the columns beside this region.
      const size_t next = end == panels.end && rows.end < pixels.end ? panels.begin : end;
      const bool is_one_block = panels.size() <= panel_step;
      if (!call.upcoming.empty() && (is_one_block || next == panels.end)) {
        fetch_share(call.upcoming, is_one_block ? rows : pixels, pixels, block);
      } else {
        block.upcoming = stored_panel(next);
        block.upcoming_bytes = next == panel ? 0 : std::min(panel_step, group_panels_ - next) * common_.panel_bytes;
      }
      const bool is_ready = std::exchange(ready_panel, panel) == panel;
      if (widens) {
        if (!is_ready) widen_panels(stored_panel(panel), end - panel, widened_.in(call.scratch));
        block.panels = widened_.in(call.scratch);
        block.panel_bytes = read_panel_bytes_;
      }
      if (matrix_kernel_) {
        if (matrix_kernel_->convert && !is_ready) matrix_kernel_->convert(block);
        matrix_kernel_->gemm.run(block);
      } else if (block_depth_ != 0 && block.columns % kernel_.lanes == 0) {
        run_by_depth(block, call.scratch);
      } else {
        (widens ? *wide_kernel_ : kernel_).run(block);
      }
      if (epilogue_.has_stages()) {
        epilogue_.apply(call, {pixel, pixel + block.rows}, {channel, channel + block.columns});
      }
    }
  }
}

void GemmDriver::run_groups(Operands operands, Range pixels, Range panels, const Call& call) const {
  if (layout_.groups == 1) return run(operands, pixels, panels, call);
  const std::byte* input = operands.input;
  const size_t each = group_panels_;
  const size_t input_bytes = input_.shape.channels() / layout_.groups * element_size(input_.type);
  for (size_t group = panels.begin / each; group * each < panels.end; ++group) {
    const size_t first = group * each;
    operands.input = input + group * input_bytes;
    operands.group = group;
    operands.first_channel = group * layout_.columns;
    run(operands, pixels, {std::max(panels.begin, first) - first, std::min(panels.end - first, each)}, call);
  }
}

}  // namespace weft
