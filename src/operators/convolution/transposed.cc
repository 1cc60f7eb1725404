#include "operators/convolution/transposed.h"

#include <algorithm>
#include <numeric>

#include "operators/gemm/driver.h"

namespace weft {
namespace {

// The inputs of a long row that pass through all phases together, while their outputs stay in the cache.
constexpr size_t kInputsTogether = 288;

size_t first_cell_of(const WindowAxis& axis, size_t phase) {
  return (phase + axis.stride - axis.pad_before % axis.stride) % axis.stride;
}

WindowAxis phase_axis(const WindowAxis& axis, size_t phase) {
  const std::vector<size_t> taps = phase_taps(axis, phase);
  const size_t first = first_cell_of(axis, phase), reach = taps.empty() ? phase : taps[0] * axis.dilation;
  return {
      .input = axis.input,
      .output = first < axis.output ? divide_up(axis.output - first, axis.stride) : 0,
      .size = taps.size(),
      .dilation = axis.dilation / std::gcd(axis.dilation, axis.stride),
      .pad_before = (static_cast<ptrdiff_t>(reach - first) - axis.pad_before) / static_cast<ptrdiff_t>(axis.stride)};
}

// The grid is output pixels, in whole rows unless it is a signal, by the panels of all groups.
class TransposedConvolution final : public Operator {
 public:
  TransposedConvolution(const Kernels& kernels, const Machine& machine, std::shared_ptr<const PackedPhases> weights,
                        const Window& window, const TensorInfo& input, Epilogue epilogue)
      : weights_(std::move(weights)),
        kernel_(kernel_for(kernels, layout())),
        window_(window),
        epilogue_(std::move(epilogue)) {
    for (size_t i = 0; i < weights_->layout.phases.size(); ++i) {
      const Window own{window.batch, phase_axis(window.y, i / window.x.stride),
                       phase_axis(window.x, i % window.x.stride)};
      Phase& phase = phases_.emplace_back(Phase{own});
      if (own.output_pixels() == 0) continue;
      phase.driver.emplace(kernels, machine, weights_->layout.phases[i].panels, own, input,
                           Epilogue(epilogue_.result(), epilogue_.bounds()),
                           GemmDriver::Options{own.y.output * own.x.output, window.x.stride});
    }
  }

  Work work() const override {
    Work total{.rows = window_.output_pixels(),
               .columns = layout().groups * layout().group_panels(),
               .row_granule = window_.is_signal() ? kSignalGranule * window_.x.stride : window_.x.output,
               .cycles = epilogue_.cycles(),
               .weight_bytes = weights_->layout.bytes()};
    for (const Phase& phase : phases_) {
      if (!phase.driver) continue;
      const Work work = phase.driver->work(layout().groups);
      total.cycles += work.cycles - phase.driver->epilogue().cycles();
      total.row_cut_cycles += work.row_cut_cycles;
      total.column_cut_cycles += work.column_cut_cycles;
      total.multiply_adds += work.multiply_adds;
    }
    return total;
  }

  std::string kernel_name() const override { return "phases_" + gemm_kernel_name(kernel_); }

  size_t scratch_bytes() const override {
    size_t bytes = 0;
    for (const Phase& phase : phases_) bytes = std::max(bytes, phase.driver ? phase.driver->scratch_bytes() : 0);
    return bytes;
  }

  std::optional<Range> reads(size_t input, Range rows) const override {
    if (input == kPackedInput) return std::nullopt;
    if (input == kRangesInput) return Range{0, window_.batch};
    if (input != kDataInput) return epilogue_.reads(input, rows);
    const WindowAxis& y = window_.y;
    // The first input pixel of the image that is at or past an uncropped output row.
    const auto input_pixel = [&](size_t row, ptrdiff_t shift) {
      const size_t reach = std::max<ptrdiff_t>(static_cast<ptrdiff_t>(row % y.output) + y.pad_before + shift, 0);
      return (row / y.output * y.input + std::min(y.input, divide_up(reach, y.stride))) * window_.x.input;
    };
    return Range{input_pixel(rows.begin / window_.x.output, 1 - static_cast<ptrdiff_t>(y.span())),
                 input_pixel((rows.end - 1) / window_.x.output, 1)};
  }

  Fault run(Region region, const Call& call) const noexcept override {
    const size_t width = window_.x.output;
    for (size_t pixel = region.rows.begin; pixel < region.rows.end;) {
      const size_t cell = pixel % width;
      const size_t count = std::min({width - cell, region.rows.end - pixel, kInputsTogether * window_.x.stride});
      run_cells(pixel / width, {cell, cell + count}, region.columns, call);
      epilogue_.apply(call, {pixel, pixel + count}, layout().columns_of(region.columns));
      pixel += count;
    }
    return {};
  }

 private:
  struct Phase {
    Window window;
    std::optional<GemmDriver> driver;  // None if no output has this phase.
  };

  // `row` is counted through all images.
  void run_cells(size_t row, Range cells, Range panels, const Call& call) const {
    const WindowAxis &y = window_.y, &x = window_.x;
    const size_t image = row / y.output, image_row = row % y.output;
    for (size_t x_phase = 0; x_phase < x.stride; ++x_phase) {
      const size_t index = (image_row + y.pad_before) % y.stride * x.stride + x_phase;
      const auto& [own, driver] = phases_[index];
      const size_t first_cell = first_cell_of(x, x_phase);
      const size_t first = (image * own.y.output + image_row / y.stride) * own.x.output;
      const auto own_pixel = [&](size_t cell) {
        return first + divide_up(std::max(cell, first_cell) - first_cell, x.stride);
      };
      const Range pixels{own_pixel(cells.begin), own_pixel(cells.end)};
      if (!driver || pixels.empty()) continue;
      driver->run_groups({.input = call.input(kDataInput),
                          .panels = packed_data(*weights_, call) + weights_->layout.phases[index].offset,
                          .ranges = call.input<DynamicQuantization>(kRangesInput),
                          .first_pixel = row * x.output + first_cell - first * x.stride},
                         pixels, panels, call);
    }
  }

  const PanelLayout& layout() const { return weights_->layout.panels(); }

  std::shared_ptr<const PackedPhases> weights_;
  const GemmKernel& kernel_;
  Window window_;
  Epilogue epilogue_;
  std::vector<Phase> phases_;
};

}  // namespace

std::unique_ptr<Operator> make_transposed_convolution(const Kernels& kernels, const Machine& machine,
                                                      std::shared_ptr<const PackedPhases> weights, const Window& window,
                                                      const TensorInfo& input, Epilogue epilogue) {
  return std::make_unique<TransposedConvolution>(kernels, machine, std::move(weights), window, input,
                                                 std::move(epilogue));
}

}  // namespace weft
