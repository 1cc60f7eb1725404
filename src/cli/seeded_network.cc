#include "cli/seeded_network.h"

#include <cmath>

#include "cli/array.h"
#include "cli/text.h"

namespace weft::cli {
namespace {

weft_node strided_layer(weft_op op, uint32_t stride, weft_bounds bounds) {
  return {.op = op, .bounds = bounds, .window = {.stride = {stride, stride}, .padding = WEFT_PADDING_SAME}};
}

}  // namespace

SeededNetwork::SeededNetwork() {
  weft_subgraph* subgraph = nullptr;
  check(weft_create_subgraph(&subgraph));
  storage_->subgraph.reset(subgraph);
}

weft_id SeededNetwork::tensor(const weft_tensor& tensor) {
  weft_id id;
  check(weft_define_tensor(storage_->subgraph.get(), &tensor, &id));
  return id;
}

weft_shape SeededNetwork::shape(weft_id x) const {
  weft_shape shape;
  check(weft_get_subgraph_shape(storage_->subgraph.get(), x, &shape));
  return shape;
}

size_t SeededNetwork::channels(weft_id x) const {
  const weft_shape found = shape(x);
  return found.dims[found.rank - 1];
}

weft_id SeededNetwork::input(const weft_shape& shape) {
  network_.inputs.push_back({.name = "input", .shape = shape});
  return network_.input_ids.emplace_back(tensor({.shape = shape, .role = WEFT_INPUT}));
}

weft_id SeededNetwork::constant(const weft_shape& shape, double spread) {
  std::vector<float>& values = storage_->constants.emplace_back(byte_size(Element{}, shape) / sizeof(float));
  for (float& value : values) value = static_cast<float>(noise_.between(-spread, spread));
  return tensor({.shape = shape, .role = WEFT_CONSTANT, .data = values.data()});
}

weft_id SeededNetwork::node(const weft_node& node, const std::vector<weft_id>& inputs) {
  const weft_id result = tensor({.role = next_role_});
  check(weft_define_node(storage_->subgraph.get(), &node, inputs.size(), inputs.data(), 1, &result));
  if (next_role_ == WEFT_OUTPUT) {
    network_.outputs.push_back({.name = "output", .shape = shape(result)});
    network_.output_ids.push_back(result);
  }
  return result;
}

weft_id SeededNetwork::weighted(const weft_node& layer, weft_id x, const weft_shape& filter, size_t outputs,
                                size_t fan_in) {
  // A uniform spread of sqrt(3) has unit variance, and clamping at zero halves the energy.
  const double spread = std::sqrt((layer.bounds.enabled ? 6.0 : 3.0) / static_cast<double>(fan_in));
  return node(layer, {x, constant(filter, spread), constant({1, {outputs}}, 0.1)});
}

weft_id SeededNetwork::convolution(weft_id x, size_t channels, size_t size, uint32_t stride, weft_bounds bounds) {
  const size_t depth = this->channels(x);
  return weighted(strided_layer(WEFT_OP_CONVOLUTION_2D, stride, bounds), x, {4, {channels, size, size, depth}},
                  channels, size * size * depth);
}

weft_id SeededNetwork::depthwise(weft_id x, size_t size, uint32_t stride, weft_bounds bounds) {
  return weighted(strided_layer(WEFT_OP_DEPTHWISE_CONVOLUTION_2D, stride, bounds), x, {4, {1, size, size, channels(x)}},
                  channels(x), size * size);
}

weft_id SeededNetwork::fully_connected(weft_id x, size_t channels) {
  const size_t depth = this->channels(x);
  return weighted({.op = WEFT_OP_FULLY_CONNECTED}, x, {2, {channels, depth}}, channels, depth);
}

SeededNetwork& SeededNetwork::last() {
  next_role_ = WEFT_OUTPUT;
  return *this;
}

Network SeededNetwork::finish() const {
  Network network = network_;
  network.subgraph = {storage_, storage_->subgraph.get()};
  return network;
}

Network seeded_mobilenet_v2() {
  constexpr weft_bounds kRelu6{true, 0, 6};
  constexpr struct {
    uint32_t expansion, channels, blocks, stride;
  } kStages[] = {{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                 {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};

  SeededNetwork net;
  weft_id x = net.convolution(net.input({4, {1, 224, 224, 3}}), 32, 3, 2, kRelu6);
  for (const auto& stage : kStages) {
    for (uint32_t block = 0; block < stage.blocks; ++block) {
      weft_id y = stage.expansion == 1 ? x : net.convolution(x, stage.expansion * net.channels(x), 1, 1, kRelu6);
      y = net.convolution(net.depthwise(y, 3, block == 0 ? stage.stride : 1, kRelu6), stage.channels, 1, 1);
      x = block == 0 ? y : net.node({.op = WEFT_OP_ADD}, {x, y});
    }
  }
  x = net.node({.op = WEFT_OP_REDUCE_MEAN, .axes = {2, {1, 2}}}, {net.convolution(x, 1280, 1, 1, kRelu6)});
  net.last().fully_connected(x, 1000);
  return net.finish();
}

}  // namespace weft::cli
