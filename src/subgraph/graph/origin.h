// What a step is called in messages and profiles. The text is made only when asked for, since a reshape that wrote it
// for every step would spend much of its time there.
#pragma once

#include "subgraph/graph/graph.h"

namespace weft {

struct Origin {
  SharedNode node;
  std::shared_ptr<const Origin> next;  // In a chain.

  // For messages: node 3 (add "sum").
  std::string label() const;
  // For profiles: convolution_2d+add (sum) > max_pooling_2d.
  std::string description() const;
};

}  // namespace weft
