#include "subgraph/graph/origin.h"

#include "subgraph/graph/fusion.h"

namespace weft {

std::string Origin::label() const { return node->label() + (next ? " or a node chained to it" : ""); }

std::string Origin::description() const {
  std::string words = weft_op_name(node->params.op);
  if (node->fusion) words += node->fusion->names;
  if (!node->name.empty()) words += " (" + node->name + ")";
  if (next) words += " > " + next->description();
  return words;
}

}  // namespace weft
