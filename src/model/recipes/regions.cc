#include "model/recipes/regions.h"

#include <array>
#include <cmath>

namespace weft::model {
namespace {

// Bounds the work for a box whose corners are wild.
constexpr float kMostSamplesPerSide = 1024;

// One image, and one bin of the output.
struct RegionBin {
  const float* image;
  size_t sides[2], channels;  // The height comes first, as in the other pairs.
  float corner[2], far_corner[2];
  float place[2], bins[2];  // Which bin it is, of how many.
  float* output;

  const float* pixel(size_t y, size_t x) const { return image + (y * sides[1] + x) * channels; }
};

Value pool_regions(Value image, Value boxes, Value images, const RegionGrid& grid,
                   std::function<void(const RegionBin&)> fill) {
  const size_t rows = positive(grid.rows, "output's height"), columns = positive(grid.columns, "output's width");
  const auto infer = [=](std::span<const weft_shape> inputs, std::span<weft_shape> outputs) {
    const size_t count = inputs[2].dims[0];
    if (inputs[0].rank != 4 || inputs[2].rank != 1 || !same_shape(inputs[1], {2, {count, 4}})) {
      invalid("the shapes ", inputs[0], ", ", inputs[1], " and ", inputs[2],
              " are not of an image, boxes and their images");
    }
    if (count != 0 && inputs[0].dims[1] * inputs[0].dims[2] == 0) invalid("the image is empty");
    outputs[0] = {4, {count, rows, columns, inputs[0].dims[3]}};
  };
  const auto run = [=, scale = grid.scale, fill = std::move(fill)](const weft_custom_call& call) {
    const size_t* dims = call.input_shapes[0].dims;
    RegionBin bin{.sides = {dims[1], dims[2]},
                  .channels = dims[3],
                  .bins = {static_cast<float>(rows), static_cast<float>(columns)},
                  .output = static_cast<float*>(call.outputs[0])};
    for (size_t region = 0; region < call.input_shapes[2].dims[0]; ++region) {
      const auto number = static_cast<uint64_t>(index_at(WEFT_I64, call.inputs[2], region));
      if (number >= dims[0]) throw Error(WEFT_INVALID_DATA, "a box names an image that is not in the batch");
      bin.image = static_cast<const float*>(call.inputs[0]) + number * dims[1] * dims[2] * dims[3];
      const float* box = static_cast<const float*>(call.inputs[1]) + 4 * region;
      for (size_t axis = 0; axis < 2; ++axis) {
        bin.corner[axis] = box[1 - axis] * scale;
        bin.far_corner[axis] = box[3 - axis] * scale;
        if (!std::isfinite(bin.far_corner[axis] - bin.corner[axis])) {
          throw Error(WEFT_INVALID_DATA, "a box is not finite");
        }
      }
      for (size_t i = 0; i < rows * columns; ++i, bin.output += bin.channels) {
        const size_t row = i / columns, column = i % columns;
        bin.place[0] = static_cast<float>(row);
        bin.place[1] = static_cast<float>(column);
        fill(bin);
      }
    }
  };
  return image.builder().host(
      {infer, run}, {convert(image, WEFT_F32), convert(boxes, WEFT_F32), cast(images, WEFT_I64)}, {WEFT_F32})[0];
}

// The samples of one bin along one axis.
class BinSamples {
 public:
  struct Tap {
    size_t cell;
    float weight;
  };

  BinSamples(const RegionBin& bin, size_t axis, const RegionSampling& sampling) : side_(bin.sides[axis]) {
    const float length = bin.far_corner[axis] - bin.corner[axis];
    const float size = (sampling.half_pixel ? length : std::max(length, 1.0F)) / bin.bins[axis];
    const float count = sampling.per_side > 0 ? static_cast<float>(sampling.per_side) : std::max(std::ceil(size), 0.0F);
    if (count > kMostSamplesPerSide) {
      throw Error(WEFT_INVALID_DATA, "a box would take over 1024 samples along the side of a bin");
    }
    count_ = static_cast<size_t>(count);
    step_ = size / count;
    start_ = bin.corner[axis] - (sampling.half_pixel ? 0.5F : 0) + bin.place[axis] * size;
  }

  size_t count() const { return count_; }

  // A sample more than a pixel outside weighs nothing.
  std::array<Tap, 2> taps(size_t i) const {
    const float place = start_ + (static_cast<float>(i) + 0.5F) * step_;
    if (!(place >= -1 && place <= static_cast<float>(side_))) return {};
    const float inside = std::clamp(place, 0.0F, static_cast<float>(side_ - 1));
    const size_t below = std::min(static_cast<size_t>(inside), side_ - 1);
    const float past = inside - static_cast<float>(below);
    return {Tap{below, 1 - past}, Tap{std::min(below + 1, side_ - 1), past}};
  }

 private:
  size_t side_, count_;
  float start_, step_;
};

void align_bin(const RegionBin& bin, const RegionSampling& sampling) {
  const BinSamples rows(bin, 0, sampling), columns(bin, 1, sampling);
  const size_t count = rows.count() * columns.count();
  std::fill_n(bin.output, bin.channels, sampling.takes_max && count ? -INFINITY : 0.0F);
  for (size_t i = 0; i < count; ++i) {
    for (const BinSamples::Tap row : rows.taps(i / columns.count())) {
      for (const BinSamples::Tap column : columns.taps(i % columns.count())) {
        const float *pixel = bin.pixel(row.cell, column.cell), weight = row.weight * column.weight;
        if (sampling.takes_max) {
          for (size_t c = 0; c < bin.channels; ++c) bin.output[c] = std::max(bin.output[c], weight * pixel[c]);
        } else {
          const float share = weight / static_cast<float>(count);
          for (size_t c = 0; c < bin.channels; ++c) bin.output[c] += share * pixel[c];
        }
      }
    }
  }
}

void max_pool_bin(const RegionBin& bin) {
  size_t begin[2], end[2];
  for (size_t axis = 0; axis < 2; ++axis) {
    const float first = std::round(bin.corner[axis]);
    const float size = std::max(std::round(bin.far_corner[axis]) - first + 1, 1.0F) / bin.bins[axis];
    const auto inside = [&](double cell) {
      return static_cast<size_t>(std::clamp(cell, 0.0, static_cast<double>(bin.sides[axis])));
    };
    begin[axis] = inside(first + std::floor(bin.place[axis] * size));
    end[axis] = inside(first + std::ceil((bin.place[axis] + 1) * size));
  }
  std::fill_n(bin.output, bin.channels, begin[0] < end[0] && begin[1] < end[1] ? -INFINITY : 0.0F);
  for (size_t y = begin[0]; y < end[0]; ++y) {
    for (size_t x = begin[1]; x < end[1]; ++x) {
      const float* pixel = bin.pixel(y, x);
      for (size_t c = 0; c < bin.channels; ++c) bin.output[c] = std::max(bin.output[c], pixel[c]);
    }
  }
}

}  // namespace

Value align_regions(Value image, Value boxes, Value images, const RegionGrid& grid, const RegionSampling& sampling) {
  return pool_regions(image, boxes, images, grid, [sampling](const RegionBin& bin) { align_bin(bin, sampling); });
}

Value max_pool_regions(Value image, Value boxes, Value images, const RegionGrid& grid) {
  return pool_regions(image, boxes, images, grid, max_pool_bin);
}

}  // namespace weft::model
