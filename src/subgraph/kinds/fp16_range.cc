#include "subgraph/kinds/fp16_range.h"

#include <algorithm>
#include <cmath>

namespace weft {

bool fits_fp16(const Value& constant) {
  if (!is_float(constant.type)) return false;
  float piece[256], largest = 0;
  for (size_t first = 0, total = constant.shape.elements(); first < total; first += std::size(piece)) {
    const size_t count = std::min(std::size(piece), total - first);
    widen_floats(constant.type, constant.data, first, count, piece);
    for (size_t i = 0; i < count; ++i) largest = std::fmax(largest, std::abs(piece[i]));
  }
  return largest == 0 || (largest >= 0x1p-14F && largest <= 65504);
}

bool may_pack_as_fp16(const NodeView& node, Packer& packer) {
  if (!kMayHaveFp16 || !packer.target.fp16_arithmetic || !is_float(node.input(0).type)) return false;
  const auto fits = [&](size_t i) {
    return !node.has_input(i) ||
           packer.measure(1U << i, digest_of("fits fp16"), [&] { return fits_fp16(node.input(i)); });
  };
  return fits(1) && fits(2);
}

}  // namespace weft
