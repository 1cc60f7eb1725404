#include "weights/phases.h"

#include <algorithm>
#include <new>

namespace weft {

Digest PhasesLayout::digest() const {
  Digest digest = digest_of("phases", tap_size);
  for (const Phase& phase : phases) {
    digest.add(phase.panels.digest());
    for (const size_t tap : phase.taps) digest.add(tap);
  }
  return digest;
}

size_t PhasesLayout::scratch_bytes() const {
  size_t most = 0;
  for (const Phase& phase : phases) most = std::max(most, phase.panels.scratch_bytes());
  return most;
}

void PhasesLayout::pack(const Filter& filter, size_t piece, std::byte* packed, std::byte* scratch) const {
  const Phase& phase = phases[piece / panels().pieces()];
  Filter part = filter;
  part.row_stride = filter.depth;
  part.taps = phase.taps;
  part.tap_size = tap_size;
  part.depth = phase.panels.depth;
  phase.panels.pack(part, piece % panels().pieces(), packed + phase.offset, scratch);
}

std::vector<size_t> phase_taps(const WindowAxis& axis, size_t phase) {
  std::vector<size_t> taps;
  for (size_t tap = axis.size; tap-- > 0;) {
    if (tap * axis.dilation % axis.stride == phase) taps.push_back(tap);
  }
  return taps;
}

PhasesLayout choose_phases_layout(const Kernels& kernels, const Machine& machine, const Filter& filter, size_t groups,
                                  const Window& window) {
  PhasesLayout layout{.tap_size = filter.depth / window.taps()};
  // No phase has more taps than the first.
  Filter deepest = filter;
  deepest.input_run = layout.tap_size;
  deepest.depth = phase_taps(window.y, 0).size() * phase_taps(window.x, 0).size() * layout.tap_size;
  PanelLayout panels = choose_panel_layout(kernels, machine, deepest, groups);
  size_t offset = 0;
  for (size_t i = 0; i < window.y.stride * window.x.stride; ++i) {
    std::vector<size_t> taps;
    for (const size_t y : phase_taps(window.y, i / window.x.stride)) {
      for (const size_t x : phase_taps(window.x, i % window.x.stride)) taps.push_back(y * window.x.size + x);
    }
    panels.depth = taps.size() * layout.tap_size;
    layout.phases.push_back({panels, std::move(taps), offset});
    offset += panels.bytes();
    if (offset > SIZE_MAX / 2) throw std::bad_alloc();
  }
  return layout;
}

}  // namespace weft
