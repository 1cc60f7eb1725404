#include "tflite/mapping/sparse.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace weft::tflite {
namespace {

// How one level of the tree moves through the dense tensor, in elements.
struct LevelAxis {
  size_t extent, stride;
};

// Empty if the layout does not fit the shape.
std::vector<LevelAxis> level_axes(const std::vector<int32_t>& dims, const SparseLayout& layout) {
  const size_t rank = dims.size(), count = rank + layout.block_axes.size();
  if (count > 2 * rank || layout.levels.size() != count) return {};
  std::vector<int32_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  if (!std::ranges::is_permutation(layout.order, all)) return {};

  std::vector<LevelAxis> axes(count);
  for (size_t axis = rank, stride = 1; axis-- > 0; stride *= dims[axis]) axes[axis] = {size_t(dims[axis]), stride};
  for (size_t level = 0; level < count; ++level) {
    const size_t axis = layout.order[level];
    if (axis < rank) continue;
    const int32_t divided = layout.block_axes[axis - rank], block = layout.levels[level].dense_size;
    if (divided < 0 || size_t(divided) >= rank || block <= 0 || axes[divided].extent % block != 0) return {};
    axes[axis] = {size_t(block), axes[divided].stride};
    axes[divided] = {axes[divided].extent / block, axes[divided].stride * block};
  }
  std::vector<LevelAxis> ordered(count);
  std::ranges::transform(layout.order, ordered.begin(), [&](int32_t axis) { return axes[axis]; });
  return ordered;
}

struct Scatter {
  const Tensor& tensor;
  const std::vector<SparseLayout::Level>& levels;
  std::vector<LevelAxis> axes;
  size_t element_bytes;
  uint8_t* dense;

  // `node` counts the nodes of its level from the left. The depth is at most twice the rank.
  // NOLINTNEXTLINE(misc-no-recursion)
  bool visit(size_t depth, size_t node, size_t offset) const {
    if (depth == axes.size()) {
      if (node >= tensor.data.size() / element_bytes) return false;
      std::memcpy(dense + offset * element_bytes, &tensor.data[node * element_bytes], element_bytes);
      return true;
    }
    const SparseLayout::Level& level = levels[depth];
    const auto [extent, stride] = axes[depth];
    if (!level.dense && node + 1 >= level.segments.size()) return false;
    const size_t first = level.dense ? node * extent : level.segments[node];
    const size_t last = level.dense ? first + extent : level.segments[node + 1];
    for (size_t child = first; child < last; ++child) {
      const size_t index = level.dense ? child - first : level.indices[child];
      if (index >= extent || !visit(depth + 1, child, offset + index * stride)) return false;
    }
    return true;
  }
};

// Rising segments also mean that no node is visited twice, so the time is bounded by what is stored.
bool has_sound_segments(const SparseLayout::Level& level) {
  return level.dense || (!level.segments.empty() && level.segments[0] == 0 && std::ranges::is_sorted(level.segments) &&
                         size_t(level.segments.back()) <= level.indices.size());
}

}  // namespace

bool scatter_sparse(const Tensor& tensor, size_t element_bytes, uint8_t* dense) {
  if (!tensor.sparse) return false;
  const SparseLayout& layout = *tensor.sparse;
  const Scatter scatter{tensor, layout.levels, level_axes(tensor.dims, layout), element_bytes, dense};
  return !scatter.axes.empty() && std::ranges::all_of(layout.levels, has_sound_segments) && scatter.visit(0, 0, 0);
}

}  // namespace weft::tflite
