#include "operators/attention/rotary.h"

#include "ukernels/transformer.h"

namespace weft {
namespace {

class Rotary final : public Operator {
 public:
  Rotary(const Kernels& kernels, const Shape& shape, size_t positions, bool interleaved)
      : rotate_(interleaved ? kernels.transformer.rotate_neighbours : kernels.transformer.rotate_halves),
        shape_(shape),
        positions_(positions) {}

  Work work() const override {
    return {.rows = shape_.pixels(), .cycles = 0.4 * static_cast<double>(shape_.elements())};
  }
  std::string kernel_name() const override { return "rotary"; }
  bool runs_in_place(size_t input) const override { return input == 0; }

  Fault run(Region region, const Call& call) const noexcept override {
    const size_t size = shape_.channels(), heads = shape_.from_end(1), tokens = shape_.from_end(2);
    const size_t first = call.input(2) ? *call.input<int32_t>(2) : 0;
    if (first > positions_ - tokens) return {WEFT_INVALID_DATA, "the position puts a token outside the table"};
    for (size_t row = region.rows.begin; row < region.rows.end; ++row) {
      rotate_(call.input<float>(0) + row * size, call.input<float>(1) + (first + row / heads % tokens) * size, size / 2,
              call.output<float>() + row * size);
    }
    return {};
  }

 private:
  decltype(TransformerKernels::rotate_halves) rotate_;
  Shape shape_;
  size_t positions_;
};

}  // namespace

std::unique_ptr<Operator> make_rotary(const Kernels& kernels, const Shape& x, size_t positions, bool interleaved) {
  return std::make_unique<Rotary>(kernels, x, positions, interleaved);
}

}  // namespace weft
