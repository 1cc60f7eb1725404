#include "operators/attention/rotary.h"

#include "operators/pacing.h"
#include "operators/walk.h"
#include "ukernels/transformer.h"

namespace weft {
namespace {

// Its rows are x's pixels, and its columns their pairs of channels.
class PairTurner : public Operator {
 public:
  Work work() const final {
    return {.rows = shape_.pixels(),
            .columns = shape_.channels() / 2,
            .column_granule = kLongRun,
            .cycles = 0.4 * static_cast<double>(shape_.elements())};
  }
  std::string kernel_name() const final { return "rotary"; }
  bool runs_in_place(size_t input) const final { return input == 0; }

 protected:
  PairTurner(const Kernels& kernels, const Shape& shape, bool interleaved, bool full_width)
      : shape_(shape),
        rotate_(interleaved ? kernels.transformer.rotate_neighbours : kernels.transformer.rotate_halves),
        pair_stride_(interleaved ? 2 : 1),
        full_width_(full_width) {}

  void turn(size_t row, Range pairs, const float* cosines, const float* sines, const Call& call) const {
    const size_t channel = pairs.begin * pair_stride_, angle = full_width_ ? channel : pairs.begin;
    const size_t first = row * shape_.channels() + channel;
    rotate_({call.input<float>(0) + first, cosines + angle, sines + angle, call.output<float>() + first, pairs.size(),
             shape_.channels() / 2, full_width_});
  }

  const Shape shape_;

 private:
  decltype(TransformerKernels::rotate_halves) rotate_;
  size_t pair_stride_;
  bool full_width_;
};

class Rotary final : public PairTurner {
 public:
  Rotary(const Kernels& kernels, const Shape& shape, size_t positions, bool interleaved)
      : PairTurner(kernels, shape, interleaved, false), positions_(positions) {}

  Fault run(Region region, const Call& call) const noexcept override {
    const size_t size = shape_.channels(), heads = shape_.from_end(1), tokens = shape_.from_end(2);
    const size_t first = call.input(2) ? *call.input<int32_t>(2) : 0;
    if (first > positions_ - tokens) return {WEFT_INVALID_DATA, "the position puts a token outside the table"};
    for (size_t row = region.rows.begin; row < region.rows.end; ++row) {
      const float* cosines = call.input<float>(1) + (first + row / heads % tokens) * size;
      turn(row, region.columns, cosines, cosines + size / 2, call);
    }
    return {};
  }

 private:
  size_t positions_;
};

class PairRotation final : public PairTurner {
 public:
  PairRotation(const Kernels& kernels, const Shape& shape, const Shape& angles, bool interleaved)
      : PairTurner(kernels, shape, interleaved, angles.channels() == shape.channels()),
        pixels_(leading_axes(shape, 1)),
        angle_strides_(Walk::broadcast_strides(angles, shape.rank)) {}

  Fault run(Region region, const Call& call) const noexcept override {
    Walk angles(pixels_, angle_strides_, region.rows.begin);
    for (size_t row = region.rows.begin; row < region.rows.end; ++row, angles.advance()) {
      turn(row, region.columns, call.input<float>(1) + angles.offset(), call.input<float>(2) + angles.offset(), call);
    }
    return {};
  }

 private:
  Shape pixels_;
  Walk::Strides angle_strides_;
};

}  // namespace

std::unique_ptr<Operator> make_rotary(const Kernels& kernels, const Shape& x, size_t positions, bool interleaved) {
  return std::make_unique<Rotary>(kernels, x, positions, interleaved);
}

std::unique_ptr<Operator> make_pair_rotation(const Kernels& kernels, const Shape& x, const Shape& angles,
                                             bool interleaved) {
  return std::make_unique<PairRotation>(kernels, x, angles, interleaved);
}

}  // namespace weft
