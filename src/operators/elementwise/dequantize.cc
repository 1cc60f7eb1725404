#include "operators/elementwise/dequantize.h"

#include "weights/codes.h"

namespace weft {
namespace {

class FilterDequantize final : public Operator {
 public:
  explicit FilterDequantize(TensorInfo input) : input_(std::move(input)) {}

  Work work() const override {
    return {.rows = input_.shape.pixels(), .cycles = 3.0 * static_cast<double>(input_.shape.elements())};
  }

  std::string kernel_name() const override { return "dequantize filter"; }

  Fault run(Region region, const Call& call) const noexcept override {
    const size_t columns = input_.shape.channels(), first = region.rows.begin * columns;
    read_reals(input_, call.input(0), first, region.rows.size() * columns, call.output<float>() + first);
    return {};
  }

 private:
  TensorInfo input_;
};

}  // namespace

std::unique_ptr<Operator> make_filter_dequantize(const TensorInfo& input) {
  return std::make_unique<FilterDequantize>(input);
}

}  // namespace weft
