#include "onnx/dynamic_products.h"

namespace weft::onnx {
namespace {

using Origin = LinkedModel::Origin;

class ProductMatcher {
 public:
  explicit ProductMatcher(const LinkedModel& linked) : linked_(linked) {}

  std::optional<DynamicProduct> match(TensorIndex sums, TensorIndex scales) const {
    const Origin *cast = linked_.written_by(sums, "Cast", 1), *both_scales = linked_.written_by(scales, "Mul", 2);
    if (!cast || !both_scales || !casts_to_float(*cast->writer)) return std::nullopt;
    const Origin* convolution = linked_.written_by(cast->inputs[0], "ConvInteger", 3);
    const Origin* product = convolution ? convolution : linked_.written_by(cast->inputs[0], "MatMulInteger", 3);
    if (!product) return std::nullopt;

    const Origin* codes = linked_.written_by(product->inputs[0], "DynamicQuantizeLinear", 1);
    const auto comes_with_codes = [&](TensorIndex tensor, size_t output) {
      const Origin* origin = linked_.written_by(tensor, "DynamicQuantizeLinear", 1);
      return origin && origin->output == output && origin->inputs == codes->inputs;
    };
    if (!codes || codes->output != 0 || !comes_with_codes(product->inputs[2], 2)) return std::nullopt;
    const size_t own = comes_with_codes(both_scales->inputs[0], 1) ? 0 : 1;
    if (!comes_with_codes(both_scales->inputs[own], 1)) return std::nullopt;

    const TensorIndex filter = product->inputs[1], scale = both_scales->inputs[1 - own];
    const TensorIndex zero_point = product->inputs.size() > 3 ? product->inputs[3] : kNoTensor;
    const Tensor *weights = linked_.constant_at(filter), *weight_scales = linked_.constant_at(scale);
    if (!weights || !weight_scales || (zero_point != kNoTensor && !linked_.constant_at(zero_point))) {
      return std::nullopt;
    }
    if (!scales_channels(weight_scales->dims, weights->dims, convolution)) return std::nullopt;
    return DynamicProduct{product->writer, {codes->inputs[0], filter, scale, zero_point}};
  }

 private:
  // Whether a scale of this shape broadcasts over the result as one number, or as one for each output channel.
  static bool scales_channels(const Integers& scale, const Integers& filter, bool convolution) {
    if (filter.size() < 2 || (!convolution && filter.size() != 2)) return false;
    if (scale.empty() || scale == Integers{1}) return true;
    if (!convolution) return scale == Integers{filter[1]};
    Integers by_channel(filter.size() - 1, 1);
    by_channel[0] = filter[0];
    if (scale.size() == filter.size()) by_channel.insert(by_channel.begin(), 1);
    return scale == by_channel;
  }

  const LinkedModel& linked_;
};

}  // namespace

std::optional<DynamicProduct> find_dynamic_product(const LinkedModel& linked, std::span<const TensorIndex> factors) {
  if (factors.size() != 2) return std::nullopt;
  const ProductMatcher matcher(linked);
  const std::optional<DynamicProduct> found = matcher.match(factors[0], factors[1]);
  return found ? found : matcher.match(factors[1], factors[0]);
}

}  // namespace weft::onnx
