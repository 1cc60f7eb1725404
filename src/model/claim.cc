#include "model/claim.h"

#include "model/survey.h"

namespace weft::model {
namespace {

// Adds a graph for each part. It holds the part's operators, between those that load and store the borrowed variables.
class PartedNetwork final : public Network {
 public:
  PartedNetwork(std::shared_ptr<const Network> whole, std::vector<Part> parts)
      : Network(*whole), whole_(std::move(whole)), parts_(std::move(parts)) {
    signatures.clear();
    for (const Part& part : parts_) add_part(part);
  }

  void translate(size_t graph, size_t op, Site& site) const override {
    if (graph < whole_->graphs.size()) return whole_->translate(graph, op, site);
    const Part& part = parts_[graph - whole_->graphs.size()];
    const size_t first_own = part.borrowed.size();
    const size_t first_store = first_own + part.operators.size();
    if (op < first_own) {
      site.assign_variable(part.borrowed[op].variable, site.input(0));
    } else if (op < first_store) {
      whole_->translate(part.graph, part.operators[op - first_own], site);
    } else {
      site.set_output(0, site.read_variable(part.borrowed[op - first_store].variable));
    }
  }

  Value constant(TensorIndex tensor, Builder& builder) const override { return whole_->constant(tensor, builder); }

 private:
  TensorIndex add_tensor(const Part::Borrowed& borrowed) {
    tensors.push_back({.name = variables[borrowed.variable].name, .declared = borrowed.type});
    return static_cast<TensorIndex>(tensors.size() - 1);
  }

  std::vector<Port> ports_of(const std::vector<TensorIndex>& indices) const {
    std::vector<Port> ports;
    for (const TensorIndex index : indices) {
      const Tensor& tensor = tensors[index];
      if (!tensor.declared) refuse("the type of ", quoted_name(tensor.name), " is not supported");
      ports.push_back({.name = tensor.name, .type = *tensor.declared});
    }
    return ports;
  }

  void add_part(const Part& part) {
    Graph graph{part.inputs, part.outputs};
    for (const Part::Borrowed& borrowed : part.borrowed) {
      graph.inputs.push_back(add_tensor(borrowed));
      graph.operators.push_back({.name = "load", .inputs = {graph.inputs.back()}, .has_effects = true});
    }
    for (const size_t index : part.operators) {
      Operator& op = graph.operators.emplace_back(whole_->graphs[part.graph].operators[index]);
      if (op.label.empty()) op.label = sentence("#", index);
    }
    for (const Part::Borrowed& borrowed : part.borrowed) {
      graph.outputs.push_back(add_tensor(borrowed));
      graph.operators.push_back({.name = "store", .outputs = {graph.outputs.back()}, .has_effects = true});
    }
    signatures.push_back(
        {.graph = graphs.size(), .inputs = ports_of(graph.inputs), .outputs = ports_of(graph.outputs)});
    graphs.push_back(std::move(graph));
  }

  std::shared_ptr<const Network> whole_;
  std::vector<Part> parts_;
};

}  // namespace

Claim::Claim(const Network& network) : network_(network) {
  for (const Graph& graph : network.graphs) reasons_.emplace_back(graph.operators.size());
  for (const Refused& refused : survey(network, /*with_callers=*/true)) {
    leave(refused.graph, refused.op, refused.reason);
  }
}

bool Claim::takes_all(size_t graph) const { return std::ranges::all_of(reasons_[graph], &std::string::empty); }

void Claim::leave(size_t graph, size_t op, const std::string& reason) {
  if (takes(graph, op)) reasons_[graph][op] = reason;
}

std::vector<std::string> Claim::report(size_t graph, std::span<const int> numbers, size_t part_count) const {
  const std::vector<Operator>& operators = network_.graphs[graph].operators;
  const auto taken = std::ranges::count_if(reasons_[graph], &std::string::empty);
  std::vector<std::string> lines{sentence("claimed ", taken, " of ", operators.size(), " nodes; parts: ", part_count)};
  const auto is_unprintable = [](unsigned char c) { return c < ' ' || c > '~'; };
  for (size_t op = 0; op < operators.size(); ++op) {
    if (takes(graph, op)) continue;
    lines.push_back(sentence("left node ", numbers[op], " (", operators[op].name, "): ", reason(graph, op)));
    std::ranges::replace_if(lines.back(), is_unprintable, '?');  // Names come from the file.
  }
  return lines;
}

// The host and the plug-in take turns. Turn 2k is the host's and turn 2k + 1 is part k.
std::vector<std::vector<size_t>> group_into_parts(std::span<const Offer> offers) {
  std::vector<size_t> turns(offers.size());
  for (size_t op = 0; op < offers.size(); ++op) {
    size_t earliest = 0;
    for (const size_t producer : offers[op].producers) earliest = std::max(earliest, turns[producer]);
    const bool is_own_turn = earliest % 2 == (offers[op].taken ? 1 : 0);
    turns[op] = is_own_turn ? earliest : earliest + 1;
  }

  std::vector<size_t> first_reads(offers.size(), SIZE_MAX);
  for (size_t op = offers.size(); op-- > 0;) {
    const size_t first_read = first_reads[op];
    if (offers[op].taken && offers[op].follows_readers && first_read != SIZE_MAX) {
      turns[op] = first_read % 2 == 1 ? first_read : first_read - 1;
    }
    for (const size_t producer : offers[op].producers) {
      first_reads[producer] = std::min(first_reads[producer], turns[op]);
    }
  }

  std::vector<std::vector<size_t>> parts;
  for (size_t op = 0; op < offers.size(); ++op) {
    if (!offers[op].taken) continue;
    const size_t part = turns[op] / 2;
    parts.resize(std::max(parts.size(), part + 1));
    parts[part].push_back(op);
  }
  std::erase_if(parts, [](const std::vector<size_t>& part) { return part.empty(); });
  return parts;
}

std::unique_ptr<Network> network_of_parts(std::shared_ptr<const Network> whole, std::vector<Part> parts) {
  return std::make_unique<PartedNetwork>(std::move(whole), std::move(parts));
}

}  // namespace weft::model
