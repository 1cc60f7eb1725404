// The outputs of a transposed convolution fall into stride x stride phases, each of which is an ordinary convolution
// with some of the taps. So no work is done on inserted zeros. This is the layout of those phases' filters.
#pragma once

#include <vector>

#include "base/window.h"
#include "weights/choice.h"

namespace weft {

struct PhasesLayout {
  struct Phase {
    PanelLayout panels;  // All phases have the same format and columns.
    std::vector<size_t> taps;
    size_t offset;
  };
  std::vector<Phase> phases;  // Row-major.
  size_t tap_size;            // The weights that a column has for one tap.

  bool is_fp16() const { return panels().is_fp16(); }
  const PanelLayout& panels() const { return phases[0].panels; }

  size_t bytes() const { return phases.back().offset + phases.back().panels.bytes(); }
  Digest digest() const;
  size_t pieces() const { return phases.size() * panels().pieces(); }
  size_t scratch_bytes() const;
  // `filter` is the whole one.
  void pack(const Filter& filter, size_t piece, std::byte* packed, std::byte* scratch) const;
};

using PackedPhases = Packed<PhasesLayout>;

// The taps that reach the output cells with (cell + pad_before) % stride == phase, last first, which is the order in
// which they meet the input.
std::vector<size_t> phase_taps(const WindowAxis& axis, size_t phase);

// Only the sizes, strides and dilations of `window` count.
PhasesLayout choose_phases_layout(const Kernels& kernels, const Machine& machine, const Filter& filter, size_t groups,
                                  const Window& window);

}  // namespace weft
