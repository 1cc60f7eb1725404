#include "tflite/delegate/describe.h"

#include <set>

#include "model/keys.h"

namespace weft::tflite {
namespace {

// The host numbers the types in another order than files do, from 1.
Type describe_type(int type) {
  constexpr Type kEarlyTypes[] = {Type::FLOAT32, Type::INT32, Type::UINT8,     Type::INT64, Type::STRING,
                                  Type::BOOL,    Type::INT16, Type::COMPLEX64, Type::INT8,  Type::FLOAT16};
  return type >= 1 && type <= std::ssize(kEarlyTypes) ? kEarlyTypes[type - 1] : static_cast<Type>(type - 1);
}

template <class T, class Element = T>
std::vector<Element> to_vector(const host::Array<T>* array) {
  const std::span<const T> values = host::elements(array);
  return {values.begin(), values.end()};
}

void describe_scales(const host::Context& context, const host::Tensor& source, Tensor& tensor) {
  if (source.quantization_type == 0 || !source.quantization) return;
  if (source.quantization_type == host::kAffineQuantization) {
    const auto& affine = *static_cast<const host::AffineQuantization*>(source.quantization);
    tensor.scales = {to_vector(affine.scales), to_vector<int, int64_t>(affine.zero_points), affine.axis};
    return;
  }
  if (source.quantization_type == host::kBlockwiseQuantization) {
    const auto& blocks = *static_cast<const host::BlockwiseQuantization*>(source.quantization);
    const auto exists = [&](int index) { return static_cast<size_t>(index) < context.tensor_count; };
    if (exists(blocks.scale_tensor) && (blocks.zero_point_tensor == kAbsent || exists(blocks.zero_point_tensor))) {
      tensor.scales = {.scale_tensor = blocks.scale_tensor,
                       .zero_point_tensor = blocks.zero_point_tensor,
                       .block_shape = {blocks.block_size}};
      return;
    }
  }
  tensor.obstacle = kForeignQuantization;
}

SparseLayout describe_sparsity(const host::Sparsity& sparsity) {
  SparseLayout layout{to_vector(sparsity.order), to_vector(sparsity.block_axes), {}};
  for (const host::SparseLevel& level : std::span(sparsity.levels, sparsity.level_count)) {
    layout.levels.push_back(level.format == 0
                                ? SparseLayout::Level{true, level.dense_size}
                                : SparseLayout::Level{false, 0, to_vector(level.segments), to_vector(level.indices)});
  }
  return layout;
}

Tensor describe_tensor(const host::Context& context, const host::Tensor& source) {
  Tensor tensor{.name = source.name ? source.name : "",
                .type = describe_type(source.type),
                .dims = to_vector(source.dims),
                .constant = source.allocation_type == host::kMappedConstant,
                .variable = source.is_variable};
  if (tensor.constant && source.data) tensor.data = {static_cast<const uint8_t*>(source.data), source.bytes};
  tensor.open_axes = open_axes_of(host::elements(source.dims_signature));
  describe_scales(context, source, tensor);
  if (source.sparsity) tensor.sparse = describe_sparsity(*source.sparsity);
  return tensor;
}

// `understood` tells whether the meaning of its parameters is known.
Operator describe_node(host::Context& context, int index, bool& understood) {
  host::Node* node = nullptr;
  host::Registration* registration = nullptr;
  require_host(context.get_node(&context, index, &node, &registration), "describe a node");
  Operator op{.code = static_cast<Builtin>(registration->builtin_code),
              .version = registration->version,
              .inputs = to_vector(node->inputs),
              .outputs = to_vector(node->outputs),
              .intermediates = to_vector(node->intermediates)};
  const bool has_input = !op.inputs.empty() && op.inputs[0] != kAbsent;
  const size_t rank = has_input ? host::elements(context.tensors[op.inputs[0]].dims).size() : 0;
  understood = describe_parameters(node->builtin_data, rank, op);
  if (op.code != Builtin::CUSTOM) return op;
  if (registration->custom_name) op.custom_name = registration->custom_name;
  if (node->custom_data) {
    op.custom_options = {static_cast<const uint8_t*>(node->custom_data), static_cast<size_t>(node->custom_data_size)};
  }
  return op;
}

// They are those of a part that has every node, in no particular order.
void find_inputs_and_outputs(const HostGraph& host_graph, Graph& graph) {
  std::set<int> written, inputs, outputs;
  for (const Operator& op : graph.operators) written.insert(op.outputs.begin(), op.outputs.end());
  written.erase(kAbsent);
  for (const int index : written) {
    Tensor& tensor = graph.tensors[index];
    tensor.variable = false;
    tensor.open_rank = tensor.dims.empty();  // The host does not tell a scalar from a shape that the file left out.
  }
  for (const host::Partition& part : preview_parts(*host_graph.context, host_graph.nodes)) {
    for (const int tensor : host::elements(part.inputs)) {
      if (tensor == kAbsent || written.contains(tensor)) continue;
      if (!graph.tensors[tensor].constant && !graph.tensors[tensor].variable) inputs.insert(tensor);
    }
    std::ranges::copy(host::elements(part.outputs), std::inserter(outputs, outputs.end()));
  }
  graph.inputs.assign(inputs.begin(), inputs.end());
  graph.outputs.assign(outputs.begin(), outputs.end());
}

// Signatures that share weights point to the same bytes. Returns each run of bytes once.
std::vector<Bytes> give_keys(Description& description) {
  std::map<std::pair<const uint8_t*, size_t>, size_t> numbers;
  std::vector<Bytes> sources;
  for (Graph& graph : description.graphs) {
    for (Tensor& tensor : graph.tensors) {
      if (tensor.data.empty()) continue;
      const auto [entry, is_new] = numbers.try_emplace({tensor.data.data(), tensor.data.size()}, sources.size());
      if (is_new) sources.push_back(tensor.data);
      tensor.key = model::derived_key(1, entry->second);
    }
  }
  return sources;
}

// Such a graph, as the body of a loop may be, can be judged only through the operators that call it.
bool returns_a_handle(const Graph& graph) {
  return std::ranges::any_of(graph.outputs, [&](int tensor) {
    return graph.tensors[tensor].type == Type::RESOURCE || graph.tensors[tensor].variable;
  });
}

// Why an operator cannot be taken without the model's file, or null.
const char* why_file_is_needed(const Description& description, const Graph& graph, const Operator& op) {
  const size_t arguments = op.inputs.size() - (op.code == Builtin::IF && !op.inputs.empty() ? 1 : 0);
  const auto has_plain_order = [&](int32_t index) {
    const Graph& called = description.graphs[index];
    const bool matches = called.inputs.size() == arguments && called.outputs.size() == op.outputs.size();
    return matches && arguments <= 1 && op.outputs.size() <= 1;
  };
  if (!std::ranges::all_of(op.options.graphs, has_plain_order)) {
    return "the order of its subgraphs' operands is only in the model's file, which the host does not show";
  }
  constexpr int kLastVersionWithoutQuantSpec = 14;
  const bool has_two_bits =
      op.inputs.size() > 1 && op.inputs[1] != kAbsent && graph.tensors[op.inputs[1]].type == Type::INT2;
  if (op.code == Builtin::FULLY_CONNECTED && op.version > kLastVersionWithoutQuantSpec && has_two_bits) {
    return "its quant_spec is only in the model's file, which the host does not show";
  }
  return nullptr;
}

void rule_out(model::Operator& op, const char* reason) {
  if (op.refusal.empty()) op.refusal = reason;
  op.control = model::Control::kNone;
}

}  // namespace

void require_host(host::Status status, const char* action) {
  if (status != host::Status::kOk) refuse("the host could not ", action);
}

std::vector<int> execution_plan(host::Context& context) {
  host::IntArray* plan = nullptr;
  require_host(context.get_execution_plan(&context, &plan), "list its nodes");
  return to_vector(plan);
}

std::span<const host::Partition> preview_parts(host::Context& context, const std::vector<int>& nodes) {
  const host::OwnedArray list(host::new_int_array(nodes));
  host::Partition* partitions = nullptr;
  int count = 0;
  require_host(context.preview_partitions(&context, list.get(), &partitions, &count), "partition the graph");
  return {partitions, static_cast<size_t>(count)};
}

std::shared_ptr<Network> describe_model(std::span<const HostGraph> graphs) {
  Description description;
  std::set<std::pair<size_t, size_t>> not_understood;
  for (const HostGraph& host_graph : graphs) {
    host::Context& context = *host_graph.context;
    const size_t index = description.graphs.size();
    Graph& graph = description.graphs.emplace_back();
    for (const host::Tensor& tensor : std::span(context.tensors, context.tensor_count)) {
      graph.tensors.push_back(describe_tensor(context, tensor));
    }
    for (const int node : host_graph.nodes) {
      bool understood = false;
      graph.operators.push_back(describe_node(context, node, understood));
      if (!understood) not_understood.emplace(index, graph.operators.size() - 1);
    }
    find_inputs_and_outputs(host_graph, graph);
  }
  const bool has_file = complete_from_file(graphs, description);
  std::vector<Bytes> sources = give_keys(description);
  for (size_t index = 0; index < graphs.size(); ++index) {
    if (!returns_a_handle(description.graphs[index])) description.signatures.push_back({.graph = index});
  }

  auto network = std::make_shared<Network>(std::move(description));
  network->sources = std::move(sources);
  for (size_t index = 0; index < graphs.size(); ++index) {
    const Graph& graph = network->description().graphs[index];
    const bool is_unreachable = !has_file && returns_a_handle(graph);
    for (size_t op = 0; op < graph.operators.size(); ++op) {
      model::Operator& neutral = network->graphs[index].operators[op];
      if (not_understood.contains({index, op})) rule_out(neutral, "the delegate does not know its parameters");
      const char* reason = has_file ? nullptr : why_file_is_needed(network->description(), graph, graph.operators[op]);
      if (reason) rule_out(neutral, reason);
      if (is_unreachable) rule_out(neutral, "its subgraph returns a handle, and no call of it can be followed");
      // What Weft does not know may matter even if nothing reads its results.
      neutral.has_effects |= !neutral.refusal.empty();
    }
  }
  return network;
}

}  // namespace weft::tflite
