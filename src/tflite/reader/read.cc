#include "tflite/reader/read.h"

#include <set>

#include "model/keys.h"
#include "tflite/mapping/network.h"
#include "tflite/reader/container.h"
#include "tflite/reader/parse.h"

namespace weft::tflite {
namespace {

// Appends one of a container's models. Its variables and its constants' keys stay its own, and a signature whose name
// is taken gets the model's in front.
void append_model(Description added, const std::string& name, uint64_t number, Description& all) {
  const auto first_graph = static_cast<int32_t>(all.graphs.size());
  for (Graph& graph : added.graphs) {
    for (Tensor& tensor : graph.tensors) tensor.key = model::derived_key(tensor.key, number);
    for (Operator& op : graph.operators) {
      if (op.code == Builtin::VAR_HANDLE) op.options.container = sentence(number, "/", op.options.container);
      for (int32_t& callee : op.options.graphs) {
        if (static_cast<size_t>(callee) >= added.graphs.size()) damaged("it calls a subgraph that it does not have");
        callee += first_graph;
      }
    }
    all.graphs.push_back(std::move(graph));
  }
  std::set<std::string> taken;
  for (const Signature& signature : all.signatures) taken.insert(signature.name);
  for (Signature& signature : added.signatures) {
    signature.graph += first_graph;
    if (taken.contains(signature.name)) {
      signature.name = signature.name.empty() ? name : sentence(name, "/", signature.name);
    }
    all.signatures.push_back(std::move(signature));
  }
}

ParsedModel parse_container(Bytes file) {
  ParsedModel all;
  uint64_t number = 0;
  for (const ContainedModel& contained : list_container(file)) {
    ParsedModel parsed = parse_model(contained.model, [&](std::string_view /*group*/) { return contained.weights; });
    append_model(std::move(parsed.description), contained.name, number++, all.description);
    all.metadata.insert(all.metadata.end(), parsed.metadata.begin(), parsed.metadata.end());
  }
  return all;
}

}  // namespace

bool recognizes(Bytes bytes) { return is_model(bytes) || is_container(bytes); }

std::shared_ptr<const model::Network> read_network(std::shared_ptr<model::ModelFiles> files) {
  const Bytes bytes = files->bytes();
  ParsedModel parsed = is_container(bytes)
                           ? parse_container(bytes)
                           : parse_model(bytes, [&](std::string_view group) { return files->beside(group); });
  std::vector<Bytes> sources = files->all();
  auto network = std::make_shared<Network>(std::move(parsed.description), std::move(files));
  network->metadata = std::move(parsed.metadata);
  network->sources = std::move(sources);
  return network;
}

}  // namespace weft::tflite
