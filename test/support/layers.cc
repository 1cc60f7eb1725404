#include "support/layers.h"

#include <cmath>

namespace weft::test {

weft_id add_weighted(TestGraph& graph, Random& random, const weft_node& node, weft_id input, const Dims& filter_dims,
                     weft_type filter_type) {
  const Tensor x = graph.tensors[input].tensor;
  const bool last_is_output = node.op == WEFT_OP_DEPTHWISE_CONVOLUTION_2D || node.transpose_b;
  const size_t axis = last_is_output ? filter_dims.size() - 1 : 0, outputs = filter_dims[axis];
  const double spread =
      std::sqrt(3.0 * static_cast<double>(outputs) / static_cast<double>(std::max<size_t>(count_of(filter_dims), 1)));
  Tensor filter = random.tensor(filter_dims, filter_type, spread);
  // Weights far from centred would push every output to a bound.
  if (filter_type == WEFT_QI8) filter.zero_point = random.one_in(4) ? 3 : 0;
  if (filter_type == WEFT_QU8) filter.zero_point = static_cast<int32_t>(random.between(125, 131));
  if (filter.is_quantized() && random.one_in(2)) {
    filter.scale_axis = axis;
    for (size_t i = 0; i < outputs; ++i) {
      filter.scales.push_back(filter.scale * static_cast<float>(random.real(0.5, 1.5)));
    }
  }
  std::vector<weft_id> inputs{input, graph.constant(filter)};
  if (!random.one_in(4)) {
    inputs.push_back(graph.constant(x.is_quantized()
                                        ? random.tensor({outputs}, WEFT_I32, 0.5 / x.scale / filter.scale)
                                        : random.tensor({outputs}, filter.is_float() ? filter_type : WEFT_F32, 0.5)));
  }
  return graph.add(node, inputs, random.encoding(x.type, 3));
}

weft_id add_convolution(TestGraph& graph, Random& random, weft_id input, size_t inputs, size_t outputs, size_t size,
                        uint32_t stride, weft_bounds bounds) {
  const weft_node node{.op = outputs ? WEFT_OP_CONVOLUTION_2D : WEFT_OP_DEPTHWISE_CONVOLUTION_2D,
                       .bounds = bounds,
                       .window = {.stride = {stride, stride}, .padding = WEFT_PADDING_SAME}};
  return add_weighted(graph, random, node, input, {outputs ? outputs : 1, size, size, inputs},
                      graph.tensors[input].tensor.type);
}

WeightedTypes random_weighted_types(Random& random) {
  return random.pick<WeightedTypes>({{WEFT_F32, WEFT_F32},
                                     {WEFT_F32, WEFT_F32},
                                     {WEFT_F32, WEFT_F32},
                                     {WEFT_F32, WEFT_F16},
                                     {WEFT_F16, WEFT_BF16},
                                     {WEFT_F32, WEFT_QI8},
                                     {WEFT_F32, WEFT_QU8},
                                     {WEFT_QI8, WEFT_QI8},
                                     {WEFT_QI8, WEFT_QI8},
                                     {WEFT_QU8, WEFT_QU8},
                                     {WEFT_QU8, WEFT_QI8}});
}

}  // namespace weft::test
