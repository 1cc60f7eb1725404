// A delegate's context does not list a subgraph's inputs and outputs in their order, without which no call of it can be
// followed, and its structs drop a few other fields. But each constant points to the file that it came from.
#include <set>

#include "tflite/delegate/describe.h"

namespace weft::tflite {
namespace {

constexpr size_t kDeepestTable = 64;

Bytes find_file(std::span<const HostGraph> graphs) {
  for (const HostGraph& graph : graphs) {
    for (const host::Tensor& tensor : std::span(graph.context->tensors, graph.context->tensor_count)) {
      if (tensor.allocation_type != host::kMappedConstant || !tensor.allocation) continue;
      return {static_cast<const uint8_t*>(tensor.allocation->base()), tensor.allocation->bytes()};
    }
  }
  return {};
}

const schema::Model* verified_model(Bytes file) {
  // A larger file keeps its buffers after the flatbuffer.
  const size_t size = std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(file.data(), size, kDeepestTable, size);
  return !file.empty() && schema::VerifyModelBuffer(verifier) ? schema::GetModel(file.data()) : nullptr;
}

std::vector<int> integers_in(const flatbuffers::Vector<int32_t>* list) {
  return list ? std::vector<int>(list->begin(), list->end()) : std::vector<int>();
}

// A host may have changed a graph since it read it.
bool is_unchanged(const schema::Subgraph& stored, const Graph& graph) {
  const auto covers = [&](const std::vector<int>& listed, const std::vector<int>& used) {
    const std::set<int> set(listed.begin(), listed.end());
    return std::ranges::all_of(listed,
                               [&](int tensor) { return static_cast<size_t>(tensor) < graph.tensors.size(); }) &&
           std::ranges::all_of(used, [&](int tensor) { return set.contains(tensor); });
  };
  return covers(integers_in(stored.inputs()), graph.inputs) && covers(integers_in(stored.outputs()), graph.outputs);
}

// Hosts differ in how they hold a block's shape.
void complete_blocks(const schema::Tensor& stored, size_t tensor_count, Tensor& tensor) {
  const schema::Blockwise* blocks = stored.quantization() ? stored.quantization()->details_as_Blockwise() : nullptr;
  if (!blocks || !blocks->block_shape() || blocks->block_shape()->size() == 0) return;
  const auto exists = [&](int index) { return static_cast<size_t>(index) < tensor_count; };
  const int scales = blocks->scale_tensor(), zero_points = blocks->zero_point_tensor();
  tensor.obstacle = exists(scales) && (zero_points == kAbsent || exists(zero_points)) ? nullptr : kForeignQuantization;
  if (tensor.obstacle) return;
  tensor.scales = {
      .scale_tensor = scales, .zero_point_tensor = zero_points, .block_shape = integers_in(blocks->block_shape())};
}

void complete_graph(const schema::Subgraph& stored, const HostGraph& host_graph, Graph& graph) {
  graph.inputs = integers_in(stored.inputs());
  graph.outputs = integers_in(stored.outputs());
  const size_t tensor_count = stored.tensors() ? stored.tensors()->size() : 0;
  for (size_t index = 0; index < std::min(tensor_count, graph.tensors.size()); ++index) {
    const schema::Tensor& tensor = *stored.tensors()->Get(index);
    if (tensor.has_rank()) graph.tensors[index].open_rank = false;
    complete_blocks(tensor, graph.tensors.size(), graph.tensors[index]);
  }
  // The host numbers its nodes as the file does, and adds its own after them.
  for (size_t index = 0; index < graph.operators.size(); ++index) {
    const auto node = static_cast<size_t>(host_graph.nodes[index]);
    if (!stored.operators() || node >= stored.operators()->size()) continue;
    if (const auto* options = stored.operators()->Get(node)->options_as_FullyConnected()) {
      graph.operators[index].options.has_quant_spec = options->quant_spec() && options->quant_spec()->size() != 0;
    }
  }
}

}  // namespace

bool complete_from_file(std::span<const HostGraph> graphs, Description& description) {
  const schema::Model* model = verified_model(find_file(graphs));
  if (!model || !model->subgraphs() || model->subgraphs()->size() != graphs.size()) return false;
  for (size_t i = 0; i < graphs.size(); ++i) {
    if (!is_unchanged(*model->subgraphs()->Get(i), description.graphs[i])) return false;
  }
  for (size_t i = 0; i < graphs.size(); ++i) {
    complete_graph(*model->subgraphs()->Get(i), graphs[i], description.graphs[i]);
  }
  return true;
}

}  // namespace weft::tflite
