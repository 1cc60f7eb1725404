// Which panels a filter is packed in, and which kernels read them. The choice follows from the filter and the processor
// and never from the rows that it will meet, so one packed copy serves every shape.
#pragma once

#include "weights/panels.h"
#include "weights/vector_width.h"

namespace weft {

// Throws std::bad_alloc if the panels would not fit the address space.
PanelLayout choose_panel_layout(const Kernels& kernels, const Machine& machine, const Filter& filter, size_t groups);

// Small groups would each leave most lanes idle. Integers allow zeros between them, so this many become one product.
size_t groups_to_merge(const Filter& filter, size_t groups, size_t lanes);

// Whether Filter::has_tame_pairs would matter, and what it is. The second reads the data.
bool gains_from_tame_pairs(const Kernels& kernels, const Filter& filter);
bool has_tame_pairs(const Filter& filter);

// For a layout that was chosen for these kernels.
const GemmKernel& kernel_for(const Kernels& kernels, const PanelLayout& layout);

// The layout that a kernel's `widen` turns this one into.
PanelLayout widened_layout(const PanelLayout& layout);

}  // namespace weft
