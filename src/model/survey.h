// Finds the operators that Weft cannot run, without data and without packing: for `weft inspect`, and for a plug-in
// that must tell its host which nodes it takes.
#pragma once

#include "model/network.h"

namespace weft::model {

struct Refused {
  size_t graph, op;
  std::string reason;
};

// Tries every operator that a signature can reach on the declared shapes, and lists the failures in order. An operator
// that calls a graph with a failure in it is listed only if `with_callers`. One that cannot be tried, because the hints
// do not fit or an input's shape depends on data and is not declared, counts as supported. Throws if the network is
// damaged.
std::vector<Refused> survey(const Network& network, bool with_callers = false);

}  // namespace weft::model
