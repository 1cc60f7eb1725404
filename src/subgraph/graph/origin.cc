#include "subgraph/graph/origin.h"

#include "subgraph/graph/fusion.h"

namespace weft {

std::string Origin::label() const {
  const std::string quoted_name = name.empty() ? "" : " \"" + name + "\"";
  return text("node ", index, " (", weft_op_name(op), quoted_name, ")", next ? " or a node chained to it" : "");
}

std::string Origin::description() const {
  std::string words = weft_op_name(op);
  if (fusion) words += fusion->names;
  if (!name.empty()) words += " (" + name + ")";
  if (next) words += " > " + next->description();
  return words;
}

}  // namespace weft
