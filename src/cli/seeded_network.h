// Networks with seeded weights, for the demo and the benchmarks.
#pragma once

#include <deque>

#include "cli/noise.h"
#include "cli/subgraph_engine.h"

namespace weft::cli {

// Builds a float network with seeded weights, scaled so that values keep their size from layer to layer.
class SeededNetwork {
 public:
  SeededNetwork();

  weft_id input(const weft_shape& shape);
  weft_id constant(const weft_shape& shape, double spread);
  weft_id node(const weft_node& node, const std::vector<weft_id>& inputs);
  // These pad SAME.
  weft_id convolution(weft_id x, size_t channels, size_t size, uint32_t stride, weft_bounds bounds = {});
  weft_id depthwise(weft_id x, size_t size, uint32_t stride, weft_bounds bounds = {});
  weft_id fully_connected(weft_id x, size_t channels);
  size_t channels(weft_id x) const;

  // Makes the result of the next node the network's output.
  SeededNetwork& last();
  Network finish() const;

 private:
  struct Storage {
    std::unique_ptr<weft_subgraph, void (*)(weft_subgraph*)> subgraph{nullptr, weft_delete_subgraph};
    std::deque<std::vector<float>> constants;
  };

  weft_id tensor(const weft_tensor& tensor);
  weft_id weighted(const weft_node& layer, weft_id x, const weft_shape& filter, size_t outputs, size_t fan_in);
  weft_shape shape(weft_id x) const;

  std::shared_ptr<Storage> storage_ = std::make_shared<Storage>();
  Network network_;
  weft_role next_role_ = WEFT_INTERNAL;
  Noise noise_;
};

// MobileNetV2 for one 224 by 224 image and 1000 classes. It is untrained, so its outputs mean nothing.
Network seeded_mobilenet_v2();

}  // namespace weft::cli
