#include "operators/convolution/winograd.h"

#include <algorithm>
#include <cstring>

#include "operators/convolution/winograd_guard.h"
#include "operators/scratch.h"

namespace weft {
namespace {

// With the rest of a worker's scratch, this stays under a mebibyte.
constexpr size_t kMaxWinogradScratch = 980000;
// A block's products are at most this many columns wide, rounded up to whole panels.
constexpr size_t kWinogradBlockColumns = 64;
// Enough tiles to hide weights that come from beyond the cache, and to take an image of 5 x 5 tiles whole.
constexpr size_t kTilesForFarWeights = 25;
// The headers of a block's panels in every cell but the one with the bias: three arrays of 32 bits a column.
alignas(kAlignment) constexpr int32_t kZeroHeaders[3 * 2 * kWinogradBlockColumns] = {};

const WinogradKernel& winograd_transforms(const Kernels& level, const WinogradLayout& layout) {
  const size_t index = layout.tile == 2 ? 0 : 1;
  return layout.cells.is_integer() ? level.winograd.quantized[index] : level.winograd.f32[index];
}

// An odd number of cache lines, so that rows or planes this far apart spread over all the sets of a cache.
size_t odd_lines(size_t bytes) { return (divide_up(bytes, kAlignment) | 1) * kAlignment; }

// The grid is tiles by panels. A block of tiles is transformed, multiplied cell by cell and transformed back, all
// within the scratch.
class Winograd final : public Operator {
 public:
  Winograd(const Kernels& kernels, const Machine& machine, std::shared_ptr<const PackedWinograd> weights,
           const Window& window, TensorInfo input, Epilogue epilogue)
      : weights_(std::move(weights)),
        layout_(weights_->layout.cells),
        kernel_(kernel_for(kernels, layout_)),
        transforms_(winograd_transforms(level_for_winograd(kernels, weights_->layout), weights_->layout)),
        bias_(weights_->headers.as<float>()),
        after_bias_(bias_ + weights_->layout.padded_columns()),
        window_(window),
        input_(std::move(input)),
        epilogue_(std::move(epilogue)),
        lanes_(level_for_winograd(kernels, weights_->layout).lanes),
        tile_(transforms_.tile),
        tiles_down_(divide_up(window.y.output, tile_)),
        tiles_across_(divide_up(window.x.output, tile_)),
        cost_(kernels, machine, weights_->layout, tile_count()),
        guard_(transforms_, layout_.depth, layout_.is_integer() ? 0 : *after_bias_) {
    epilogue_.move_residual_to_kernel();
    requantization_ = epilogue_.requantization();
    choose_blocks(machine);
    for (size_t i = 0, side = tile_ + 2; i < layout_.groups; ++i) {
      pixel_offsets_[i] = (i / side * window.x.input + i % side) * input_.pixel_bytes();
    }
    scratch_.add(table_, block_tiles_);
    scratch_.add(refused_, block_tiles_);
    scratch_.add(padding_, layout_.depth * element_size(input_.type));
    scratch_.add(inputs_, layout_.groups * input_plane_bytes_);
    scratch_.add(products_, layout_.groups * product_plane_bytes_);
  }

  Work work() const override {
    return {.rows = tile_count(),
            .columns = layout_.group_panels(),
            .cycles = cost_.total() + epilogue_.cycles(),
            .row_cut_cycles = cost_.weights / 4,
            .column_cut_cycles = cost_.input_transforms,
            .multiply_adds = uint64_t{window_.output_pixels()} * window_.taps() * layout_.depth * layout_.columns,
            .weight_bytes = layout_.bytes(),
            .polls_stop = true};
  }

  std::string kernel_name() const override { return text("winograd", tile_, "_", gemm_kernel_name(kernel_)); }
  size_t scratch_bytes() const override { return scratch_.bytes(); }

  Fault run(Region region, const Call& call) const noexcept override {
    std::memset(padding_.in(call.scratch), input_.quantization.zero_point, layout_.depth * element_size(input_.type));
    const size_t blocks = divide_up(region.rows.size(), block_tiles_);
    const size_t panel_step = even_block(region.columns.size(), block_panels_);
    const auto panels_from = [&](size_t first) {
      return Range{first, std::min(region.columns.end, first + panel_step)};
    };
    for (size_t block = 0; block < blocks; ++block) {
      const Range piece = piece_of(region.rows.size(), 1, block, blocks);
      const Range tiles{region.rows.begin + piece.begin, region.rows.begin + piece.end};
      transform_inputs(tiles, call);
      for (size_t panel = region.columns.begin; panel < region.columns.end; panel += panel_step) {
        if (call.stopped()) return {};
        const Range panels = panels_from(panel);
        multiply(tiles.size(), panels, panels_from(panels.end < region.columns.end ? panels.end : region.columns.begin),
                 call.scratch);
        transform_outputs(tiles, layout_.columns_of(panels), call);
      }
    }
    return {};
  }

 private:
  struct Place {
    size_t image, y, x;  // Of a tile's first output.
  };

  size_t tile_count() const { return window_.batch * tiles_down_ * tiles_across_; }
  Place place_of(size_t tile) const {
    return {tile / tiles_across_ / tiles_down_, tile / tiles_across_ % tiles_down_ * tile_,
            tile % tiles_across_ * tile_};
  }
  // The part of a tile that lies inside the output.
  size_t rows_at(const Place& place) const { return std::min(tile_, window_.y.output - place.y); }
  size_t columns_at(const Place& place) const { return std::min(tile_, window_.x.output - place.x); }

  // Weights that fit the cache beside a small block are best left there. Larger ones pass through once for each block,
  // which must then be tall enough to hide that.
  void choose_blocks(const Machine& machine) {
    block_panels_ = even_block(layout_.group_panels(), divide_up(kWinogradBlockColumns, layout_.width));
    input_row_bytes_ = round_up(layout_.depth * kernel_.input_bytes, kAlignment);
    product_row_bytes_ = block_panels_ * layout_.width * sizeof(float);
    const size_t tile_bytes = layout_.groups * (input_row_bytes_ + product_row_bytes_);
    const size_t wanted = layout_.bytes() <= machine.l2_bytes / 2 ? 2 * kernel_.rows : kTilesForFarWeights;
    block_tiles_ = std::clamp<size_t>(kMaxWinogradScratch / tile_bytes, 1, std::min(wanted, tile_count()));
    input_plane_bytes_ = odd_lines(block_tiles_ * input_row_bytes_);
    product_plane_bytes_ = odd_lines(block_tiles_ * product_row_bytes_);
  }

  void point_to_pixels(const Place& place, const Call& call, const void** pixels) const {
    const size_t side = tile_ + 2, pixel_bytes = input_.pixel_bytes();
    const size_t height = window_.y.input, width = window_.x.input;
    const std::byte *data = call.input(kDataInput), *padding = padding_.in(call.scratch);
    // Places before the image wrap around, and so fail the same test as those after it.
    const size_t top = window_.y.origin(place.y), left = window_.x.origin(place.x);
    const size_t corner = (place.image * height + top) * width + left;
    if (top < height && top + side <= height && left < width && left + side <= width) {
      // A fixed count, which compilers vectorise. What lies past a small tile's is not used.
      const auto first = reinterpret_cast<uintptr_t>(data + corner * pixel_bytes);
      for (size_t i = 0; i < kMaxWinogradCells; ++i) {
        pixels[i] = reinterpret_cast<const void*>(first + pixel_offsets_[i]);
      }
      return;
    }
    for (size_t y = 0; y < side; ++y) {
      const size_t row = corner + y * width, inside = top + y < height ? width : 0;
      for (size_t x = 0; x < side; ++x) *pixels++ = left + x < inside ? data + (row + x) * pixel_bytes : padding;
    }
  }

  void transform_inputs(Range tiles, const Call& call) const {
    const void* pixels[kMaxWinogradCells];
    WinogradEnergies energies{};
    WinogradInput input{.pixels = pixels,
                        .channels = layout_.depth,
                        .plane_stride = input_plane_bytes_,
                        .flip = sign_flip(input_.type),
                        .zero_point = signed_zero_point(input_),
                        .lookahead = 2 * tile_ * input_.pixel_bytes(),
                        .gains = reinterpret_cast<const uint16_t*>(weights_->data.data() + layout_.bytes()),
                        .energies = &energies};
    const bool exact = layout_.is_integer();
    for (size_t i = 0; i < tiles.size(); ++i) {
      const Place place = place_of(tiles.begin + i);
      point_to_pixels(place, call, pixels);
      input.planes = inputs_.in(call.scratch) + i * input_row_bytes_;
      transforms_.transform_input(input);
      refused_.in(call.scratch)[i] = !exact && !guard_.accepts(input, rows_at(place), columns_at(place));
    }
  }

  void convolve_directly(const Place& place, Range channels, const WinogradOutput& output, const Call& call) const {
    const void* pixels[kMaxWinogradCells];
    point_to_pixels(place, call, pixels);
    const size_t width = layout_.width;
    const WinogradPanels panels{.first = weights_->data.data() + channels.begin / width * layout_.panel_bytes(),
                                .columns = width,
                                .panel_bytes = layout_.panel_bytes(),
                                .cell_bytes = layout_.group_bytes()};
    transforms_.convolve_directly({.pixels = pixels, .channels = layout_.depth}, panels, output);
  }

  void multiply(size_t tiles, Range panels, Range next_panels, std::byte* scratch) const {
    const void** table = table_.in(scratch);
    const size_t panel_bytes = layout_.panel_bytes(), cell_bytes = layout_.group_bytes();
    const std::byte* weights = weights_->data.data();
    const size_t bias_cell = layout_.is_integer() ? SIZE_MAX : winograd_bias_cell(tile_);
    GemmBlock block{.rows = tiles,
                    .columns = round_up(layout_.columns_of(panels).size(), lanes_),
                    .inputs = table,
                    .segments = 1,
                    .depth = layout_.depth,
                    .panel_bytes = panel_bytes,
                    .output_stride = product_row_bytes_,
                    .result = GemmResult::kSums};
    for (size_t cell = 0; cell < layout_.groups; ++cell) {
      const std::byte* plane = inputs_.in(scratch) + cell * input_plane_bytes_;
      for (size_t t = 0; t < tiles; ++t) table[t] = plane + t * input_row_bytes_;
      const bool last = cell + 1 == layout_.groups;
      const Range upcoming = last ? next_panels : panels;
      block.panels = weights + cell * cell_bytes + panels.begin * panel_bytes;
      block.headers = kZeroHeaders;
      if (cell == bias_cell) block.headers = bias_ + panels.begin * layout_.width;
      block.output = products_.in(scratch) + cell * product_plane_bytes_;
      block.upcoming = weights + (last ? 0 : cell + 1) * cell_bytes + upcoming.begin * panel_bytes;
      block.upcoming_bytes = upcoming.size() * panel_bytes;
      kernel_.run(block);
    }
  }

  void transform_outputs(Range tiles, Range channels, const Call& call) const {
    const size_t width = window_.x.output, pixel_bytes = epilogue_.result().pixel_bytes();
    WinogradOutput output{.plane_stride = product_plane_bytes_,
                          .channels = channels.size(),
                          .bias = bias_ + channels.begin,
                          .scales = layout_.is_integer() ? after_bias_ + channels.begin : nullptr,
                          .row_stride = width * pixel_bytes,
                          .pixel_stride = pixel_bytes,
                          .min = epilogue_.bounds().min,
                          .max = epilogue_.bounds().max,
                          .residual_row_stride = width * epilogue_.residual_stride(),
                          .residual_pixel_stride = epilogue_.residual_stride(),
                          .requantization = requantization_};
    size_t run_tiles = 0;  // In this row of tiles, and waiting for the epilogue.
    for (size_t tile = tiles.begin; tile < tiles.end; ++tile) {
      const Place place = place_of(tile);
      const size_t pixel = (place.image * window_.y.output + place.y) * width + place.x;
      output.planes = products_.in(call.scratch) + (tile - tiles.begin) * product_row_bytes_;
      output.output = call.output() + pixel * pixel_bytes + channels.begin * element_size(input_.type);
      output.residual = epilogue_.residual(call, pixel, channels.begin);
      output.rows = rows_at(place);
      output.columns = columns_at(place);
      if (refused_.in(call.scratch)[tile - tiles.begin]) {
        convolve_directly(place, channels, output, call);
      } else {
        transforms_.transform_output(output);
      }
      if (tile + 1 < tiles.end && place.x + tile_ < width) {
        ++run_tiles;
        continue;
      }
      for (size_t y = 0; y < output.rows && epilogue_.has_stages(); ++y) {
        epilogue_.apply(call, {pixel + y * width - run_tiles * tile_, pixel + y * width + output.columns}, channels);
      }
      run_tiles = 0;
    }
  }

  std::shared_ptr<const PackedWinograd> weights_;
  const PanelLayout& layout_;
  const GemmKernel& kernel_;
  const WinogradKernel& transforms_;
  const float *bias_, *after_bias_;  // The two parts of the headers.
  Window window_;
  TensorInfo input_;
  Epilogue epilogue_;
  size_t lanes_, tile_, tiles_down_, tiles_across_;
  WinogradCost cost_;
  WinogradGuard guard_;
  Requantization requantization_{};
  size_t pixel_offsets_[kMaxWinogradCells] = {};  // From the first pixel of a tile that lies inside the image.
  size_t block_tiles_ = 0, block_panels_ = 0;
  size_t input_row_bytes_ = 0, product_row_bytes_ = 0, input_plane_bytes_ = 0, product_plane_bytes_ = 0;

  ScratchLayout scratch_;
  ScratchPart<const void*> table_;
  ScratchPart<bool> refused_;  // For each tile of a block: whether the guard wants plain sums.
  ScratchPart<std::byte> padding_, inputs_, products_;
};

}  // namespace

std::unique_ptr<Operator> make_winograd(const Kernels& kernels, const Machine& machine,
                                        std::shared_ptr<const PackedWinograd> weights, const Window& window,
                                        const TensorInfo& input, Epilogue epilogue) {
  return std::make_unique<Winograd>(kernels, machine, std::move(weights), window, input, std::move(epilogue));
}

}  // namespace weft
