// How a plug-in shares a network with its host: which operators it takes, how they fall into parts that each run
// without the host, and a network that runs those parts.
#pragma once

#include "model/network.h"

namespace weft::model {

// The verdict on each operator of a network.
class Claim {
 public:
  // Takes every operator that a survey does not refuse. The network must outlive the claim.
  explicit Claim(const Network& network);

  bool takes(size_t graph, size_t op) const { return reasons_[graph][op].empty(); }
  bool takes_all(size_t graph) const;

  // Why the host keeps it, or "".
  const std::string& reason(size_t graph, size_t op) const { return reasons_[graph][op]; }

  // Gives an operator to the host. The first reason stays.
  void leave(size_t graph, size_t op, const std::string& reason);

  // A line that counts the graph's operators, then a line for each that is left, in printable ASCII. `numbers` has the
  // host's number for each operator.
  std::vector<std::string> report(size_t graph, std::span<const int> numbers, size_t part_count) const;

 private:
  const Network& network_;
  std::vector<std::vector<std::string>> reasons_;
};

// What group_into_parts() needs to know of one of the host's operators.
struct Offer {
  std::vector<size_t> producers;  // The earlier operators whose results it reads.
  bool taken = false;
  bool follows_readers = false;  // It is of use only beside its readers, as a conversion of weights is.
};

// Groups the operators that are taken into as few parts as can be, so that no path leaves a part and comes back to it.
// Parts and their operators are in an order in which they can run.
std::vector<std::vector<size_t>> group_into_parts(std::span<const Offer> offers);

// Operators of one graph, in their order, and the tensors through which they meet the host.
struct Part {
  // A variable that the host keeps. It comes in and goes out after the other tensors.
  struct Borrowed {
    size_t variable;
    TensorType type;
  };

  size_t graph = 0;
  std::vector<size_t> operators;
  std::vector<TensorIndex> inputs, outputs;  // Their types are declared.
  std::vector<Borrowed> borrowed;
};

// The same network, with one signature for each part in place of its own.
std::unique_ptr<Network> network_of_parts(std::shared_ptr<const Network> whole, std::vector<Part> parts);

}  // namespace weft::model
