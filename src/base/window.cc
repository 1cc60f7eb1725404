#include "base/window.h"

#include <algorithm>

namespace weft {
namespace {

// Keeps products of two window parameters, and of one with a dimension, far from overflow.
constexpr size_t kMaxWindowParameter = size_t{1} << 24;
constexpr const char* kAxisNames[] = {"height", "width"};

Result<WindowAxis> resolve_window_axis(const weft_window& window, size_t i, size_t size, size_t input) {
  WindowAxis axis{.input = input,
                  .size = size,
                  .stride = std::max(window.stride[i], 1U),
                  .dilation = std::max(window.dilation[i], 1U),
                  .pad_before = static_cast<ptrdiff_t>(window.pad_before[i])};
  if (input == 0) {
    axis.output = 0;
  } else if (window.padding == WEFT_PADDING_SAME) {
    axis.output = divide_up(input, axis.stride);
    const size_t covered = (axis.output - 1) * axis.stride + axis.span();
    axis.pad_before = static_cast<ptrdiff_t>((std::max(covered, input) - input) / 2);
  } else {
    const size_t padded = input + window.pad_before[i] + window.pad_after[i];
    const size_t reach = padded + (window.ceil_mode ? axis.stride - 1 : 0);
    if (reach < axis.span()) {
      return invalid("the window's ", kAxisNames[i], " of ", axis.span(), " exceeds the padded input's ", padded);
    }
    axis.output = (reach - axis.span()) / axis.stride + 1;
    if (window.ceil_mode && axis.origin(axis.output - 1) >= static_cast<ptrdiff_t>(input)) --axis.output;
  }
  return axis;
}

}  // namespace

Range WindowAxis::taps(size_t cell) const {
  const ptrdiff_t first = origin(cell), room = static_cast<ptrdiff_t>(input) - first;
  if (first >= 0 && room >= static_cast<ptrdiff_t>(span())) return {0, size};
  const size_t end = room > 0 ? std::min(size, divide_up(room, dilation)) : 0;
  return {first < 0 ? std::min(end, divide_up(-first, dilation)) : 0, end};
}

Range WindowAxis::reads(Range cells) const {
  const auto inside = [&](ptrdiff_t at) { return std::min<size_t>(std::max<ptrdiff_t>(at, 0), input); };
  return {inside(origin(cells.begin)), inside(origin(cells.end - 1) + static_cast<ptrdiff_t>(span()))};
}

Range WindowAxis::interior() const {
  const ptrdiff_t slack = static_cast<ptrdiff_t>(input) + pad_before - static_cast<ptrdiff_t>(span());
  const size_t end = slack < 0 ? 0 : std::min(output, slack / stride + 1);
  return {pad_before > 0 ? std::min(end, divide_up(pad_before, stride)) : 0, end};
}

Range Window::reads(Range pixels) const {
  const size_t first = pixels.begin / x.output, last = (pixels.end - 1) / x.output;
  const auto rows_under = [&](size_t row) { return y.reads({row % y.output, row % y.output + 1}); };
  return {(first / y.output * y.input + rows_under(first).begin) * x.input,
          (last / y.output * y.input + rows_under(last).end) * x.input};
}

Range Window::reads_finely(Range pixels) const {
  if (!is_signal()) return reads(pixels);
  const auto under = [&](size_t pixel) {
    const Range cells = x.reads({pixel % x.output, pixel % x.output + 1});
    const size_t first = pixel / x.output * x.input;
    return Range{first + cells.begin, first + cells.end};
  };
  return {under(pixels.begin).begin, under(pixels.end - 1).end};
}

Status check_image(const Shape& shape) {
  if (shape.rank == 4) return {};
  return invalid("the input has shape ", shape, ", but must be [batch, height, width, channels]");
}

Status check_window(const weft_window& window, std::array<size_t, 2> size) {
  if (window.padding != WEFT_PADDING_EXPLICIT && window.padding != WEFT_PADDING_SAME) {
    return invalid("the padding mode ", int{window.padding}, " is unknown");
  }
  for (size_t i = 0; i < 2; ++i) {
    if (size[i] == 0) return invalid("the window's ", kAxisNames[i], " is 0");
    if (window.padding == WEFT_PADDING_SAME && (window.pad_before[i] || window.pad_after[i])) {
      return invalid("SAME padding is combined with explicit padding");
    }
    const uint64_t span = uint64_t{size[i] - 1} * std::max(window.dilation[i], 1U) + 1;
    const uint64_t largest = std::max<uint64_t>(
        {span, window.dilation[i], window.stride[i], window.pad_before[i], window.pad_after[i], window.adjustment[i]});
    if (largest > kMaxWindowParameter) {
      return unsupported("the window's span, stride or padding in ", kAxisNames[i], " is above ", kMaxWindowParameter);
    }
  }
  return {};
}

Result<Window> resolve_window(const weft_window& window, std::array<size_t, 2> size, const Shape& input) {
  WEFT_TRY(check_image(input));
  WEFT_TRY_LET(y, resolve_window_axis(window, 0, size[0], input[1]));
  WEFT_TRY_LET(x, resolve_window_axis(window, 1, size[1], input[2]));
  return Window{input[0], y, x};
}

}  // namespace weft
