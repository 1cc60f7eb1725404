#include "operators/gemm/patches.h"

#include <algorithm>
#include <cstring>

namespace weft {
namespace {

constexpr size_t kLongSegmentBytes = 256;

Range overlap_of(Range a, Range b) {
  const size_t begin = std::clamp(b.begin, a.begin, a.end);
  return {begin, std::clamp(b.end, begin, a.end)};
}

// Copies `count` runs of `bytes`. Short ones take two overlapping moves rather than a call.
void copy_runs(std::byte* to, size_t to_stride, const std::byte* from, size_t from_stride, size_t count, size_t bytes) {
  const auto in_two_moves = [=]<size_t kMove>() {
    for (size_t i = 0; i < count; ++i) {
      std::memcpy(to + i * to_stride, from + i * from_stride, kMove);
      std::memcpy(to + i * to_stride + bytes - kMove, from + i * from_stride + bytes - kMove, kMove);
    }
  };
  if (bytes == 4) {
    for (size_t i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, 4);
    return;
  }
  if (bytes >= 1 && bytes < 3) return in_two_moves.operator()<1>();
  if (bytes == 3) return in_two_moves.operator()<2>();
  if (bytes >= 4 && bytes < 8) return in_two_moves.operator()<4>();
  if (bytes >= 8 && bytes < 16) return in_two_moves.operator()<8>();
  if (bytes >= 16 && bytes <= 32) return in_two_moves.operator()<16>();
  if (bytes > 32 && bytes <= 64) return in_two_moves.operator()<32>();
  for (size_t i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, bytes);
}

}  // namespace

const void** point_in_steps(const void** entries, size_t count, const std::byte* first, size_t step) {
  // Where patches are short, filling the table is a large part of the work.
  using Pair = uintptr_t __attribute__((vector_size(2 * sizeof(uintptr_t))));
  Pair next = reinterpret_cast<uintptr_t>(first) + Pair{0, step};
#pragma GCC unroll 2
  for (size_t i = 0; i + 2 <= count; i += 2, next += 2 * step) std::memcpy(entries + i, &next, sizeof next);
  if (count % 2 != 0) entries[count - 1] = first + (count - 1) * step;
  return entries + count;
}

Patches::Patches(const Window& window, const TensorInfo& input, size_t channels)
    : window_(window),
      pixel_bytes_(input.pixel_bytes()),
      tap_bytes_(channels * element_size(input.type)),
      padding_byte_(input.quantization.zero_point),
      interior_(window.x.interior()) {
  const auto is_identity = [](const WindowAxis& axis) {
    return axis.size == 1 && axis.stride == 1 && axis.pad_before == 0 && axis.output == axis.input;
  };
  pointwise_ = is_identity(window.y) && is_identity(window.x);
  joins_taps_ =
      window.x.size > 1 && window.x.dilation == 1 && tap_bytes_ == pixel_bytes_ && tap_bytes_ < kLongSegmentBytes;
  for (size_t tap = 0; tap < window.x.size; ++tap) {
    WindowAxis alone = window.x;
    alone.size = 1;
    alone.pad_before -= static_cast<ptrdiff_t>(tap * window.x.dilation);
    column_taps_.push_back(alone.interior());
  }
}

bool Patches::is_whole_image() const {
  const auto covers = [](const WindowAxis& axis) {
    return axis.output == 1 && axis.pad_before == 0 && axis.size == axis.input && axis.span() == axis.input;
  };
  return covers(window_.y) && covers(window_.x) && tap_bytes_ == pixel_bytes_;
}

Patches::Run Patches::run_at(size_t pixel, size_t end) const {
  const size_t width = window_.x.output, row = pixel / width, x = pixel % width;
  return {row / window_.y.output, row % window_.y.output, {x, std::min(width, x + end - pixel)}};
}

// Null in the padding.
const std::byte* Patches::input_row(const std::byte* input, const Run& run, size_t tap) const {
  const size_t y = window_.y.origin(run.y) + tap * window_.y.dilation;
  return y < window_.y.input ? input + (run.image * window_.y.input + y) * window_.x.input * pixel_bytes_ : nullptr;
}

size_t Patches::spare_bytes(size_t pixels) const {
  if (pointwise_) return 0;
  const size_t cut = (pixels / window_.x.output + 2) * (window_.x.output - interior_.size());
  return segment_bytes() + (joins_taps_ ? std::min(pixels, cut) * patch_bytes() : 0);
}

void Patches::point(const std::byte* input, Range pixels, const void** table, std::byte* spare) const {
  const size_t count = pixels.size(), step = window_.x.stride * pixel_bytes_;
  if (pointwise_) {
    point_in_steps(table, count, input + pixels.begin * step, step);
    return;
  }
  const std::byte* padding = static_cast<std::byte*>(std::memset(spare, padding_byte_, segment_bytes()));
  spare += segment_bytes();
  const size_t row_segments = joins_taps_ ? 1 : window_.x.size;
  for (size_t pixel = pixels.begin; pixel < pixels.end;) {
    const Run run = run_at(pixel, pixels.end);
    const void** first = table + (pixel - pixels.begin);
    for (size_t ky = 0; ky < window_.y.size; ++ky) {
      const std::byte* row = input_row(input, run, ky);
      for (size_t kx = 0; kx < row_segments; ++kx) {
        const void** entries = first + (ky * row_segments + kx) * count;
        const Range inside = overlap_of(run.x, !row ? Range{} : joins_taps_ ? interior_ : column_taps_[kx]);
        const size_t offset = (kx * window_.x.dilation - window_.x.pad_before) * pixel_bytes_;
        entries = std::fill_n(entries, inside.begin - run.x.begin, padding);
        if (!inside.empty()) {
          entries = point_in_steps(entries, inside.size(), row + (inside.begin * step + offset), step);
        }
        std::fill_n(entries, run.x.end - inside.end, padding);
      }
    }
    const Range whole = joins_taps_ ? overlap_of(run.x, interior_) : run.x;
    for (const Range cut : {Range{run.x.begin, whole.begin}, Range{whole.end, run.x.end}}) {
      if (cut.empty()) continue;
      gather_run(input, {run.image, run.y, cut}, spare, patch_bytes());
      for (size_t x = cut.begin; x < cut.end; ++x) {
        for (size_t ky = 0; ky < window_.y.size; ++ky, spare += segment_bytes()) {
          first[ky * count + x - run.x.begin] = spare;
        }
      }
    }
    pixel += run.x.size();
  }
}

void Patches::gather_run(const std::byte* input, const Run& run, std::byte* to, size_t stride) const {
  const WindowAxis& axis = window_.x;
  const size_t row_bytes = axis.size * tap_bytes_, step = axis.stride * pixel_bytes_;
  const bool adjacent = axis.dilation == 1 && tap_bytes_ == pixel_bytes_;
  for (size_t ky = 0; ky < window_.y.size; ++ky, to += row_bytes) {
    const std::byte* row = input_row(input, run, ky);
    // Copies neighbouring taps of some output columns.
    const auto copy = [&](Range x, Range taps) {
      if (x.empty() || taps.empty()) return;
      copy_runs(to + (x.begin - run.x.begin) * stride + taps.begin * tap_bytes_, stride,
                row + (axis.origin(x.begin) + taps.begin * axis.dilation) * pixel_bytes_, step, x.size(),
                taps.size() * tap_bytes_);
    };
    const Range whole = overlap_of(run.x, row ? interior_ : Range{});
    for (const Range cut : {Range{run.x.begin, whole.begin}, Range{whole.end, run.x.end}}) {
      for (size_t x = cut.begin; x < cut.end; ++x) {
        std::memset(to + (x - run.x.begin) * stride, padding_byte_, row_bytes);
        if (row && adjacent) copy({x, x + 1}, axis.taps(x));
      }
    }
    if (adjacent) copy(whole, {0, axis.size});
    for (size_t kx = 0; kx < axis.size && row && !adjacent; ++kx) {
      copy(overlap_of(run.x, column_taps_[kx]), {kx, kx + 1});
    }
  }
}

size_t Patches::strip_bytes(size_t pixels) const {
  const size_t runs = std::min(pixels, pixels / window_.x.output + 2);
  return window_.y.size * (pixels * window_.x.stride + runs * window_.x.span()) * tap_bytes_;
}

size_t Patches::gather_strips(const std::byte* input, Range pixels, std::byte* to, const void** table,
                              const std::byte* moved, size_t width) const {
  const WindowAxis& axis = window_.x;
  const size_t row_segments = strip_segments() / window_.y.size;
  const size_t step = axis.stride * tap_bytes_ * width;
  size_t filled = 0;
  for (size_t pixel = pixels.begin; pixel < pixels.end;) {
    const Run run = run_at(pixel, pixels.end);
    const size_t cells = (run.x.size() - 1) * axis.stride + axis.span();
    const Range inside = axis.reads(run.x);
    for (size_t ky = 0; ky < window_.y.size; ++ky, filled += cells * tap_bytes_) {
      const std::byte* row = inside.empty() ? nullptr : input_row(input, run, ky);
      const size_t before = row ? (inside.begin - axis.origin(run.x.begin)) * tap_bytes_ : 0;
      const size_t copied = row ? inside.size() * tap_bytes_ : 0;
      std::byte* strip = to + filled;
      std::memset(strip, padding_byte_, before);
      if (row && tap_bytes_ == pixel_bytes_) {
        std::memcpy(strip + before, row + inside.begin * pixel_bytes_, copied);
      } else if (row) {
        copy_runs(strip + before, tap_bytes_, row + inside.begin * pixel_bytes_, pixel_bytes_, inside.size(),
                  tap_bytes_);
      }
      std::memset(strip + before + copied, padding_byte_, cells * tap_bytes_ - before - copied);
      for (size_t kx = 0; kx < row_segments; ++kx) {
        const void** entries = table + (ky * row_segments + kx) * pixels.size() + (pixel - pixels.begin);
        const std::byte* first = moved + (filled + kx * axis.dilation * tap_bytes_) * width;
        point_in_steps(entries, run.x.size(), first, step);
      }
    }
    pixel += run.x.size();
  }
  return filled;
}

void Patches::gather(const std::byte* input, Range pixels, std::byte* to, size_t stride) const {
  for (size_t pixel = pixels.begin; pixel < pixels.end;) {
    const Run run = run_at(pixel, pixels.end);
    gather_run(input, run, to + (pixel - pixels.begin) * stride, stride);
    pixel += run.x.size();
  }
}

}  // namespace weft
