#include "support/test_graph.h"

#include "reference/reference.h"
#include "ukernels/integer_gemm.h"
#include "ukernels/levels.h"

namespace weft::test {

void require_ok(weft_status status) {
  if (status != WEFT_OK) throw StatusError(status);
}

bool multiplies_shorts(const char* level) {
  return (*select_kernels(host_cpu(), level))->integer_gemm.i8.input_bytes == 2;
}

weft_id TestGraph::define(Tensor tensor, weft_role role) {
  tensors.push_back({std::move(tensor), role});
  return static_cast<weft_id>(tensors.size() - 1);
}

weft_id TestGraph::output(weft_id id) {
  tensors.at(id).role = WEFT_OUTPUT;
  return id;
}

weft_id TestGraph::add(const weft_node& node, const std::vector<weft_id>& inputs, const Tensor& encoding) {
  const weft_id id = define({encoding.type, {}, encoding.scale, encoding.zero_point}, WEFT_INTERNAL);
  operations.push_back({node, inputs, {id}});
  return id;
}

weft_id TestGraph::add(const weft_node& node, const std::vector<weft_id>& inputs) {
  return add(node, inputs, tensors.at(inputs.at(0)).tensor);
}

std::vector<Tensor> TestGraph::reference_values(const char* level) const {
  std::vector<Tensor> values;
  values.reserve(tensors.size());
  for (const Entry& entry : tensors) values.push_back(entry.tensor);
  for (const Operation& operation : operations) {
    // Written aside first, since a node may overwrite its own input.
    std::vector<Tensor> results;
    results.reserve(operation.outputs.size());
    Evaluation evaluation{.node = operation.node, .multiplies_shorts = multiplies_shorts(level)};
    for (const weft_id id : operation.inputs) evaluation.inputs.push_back(id == WEFT_NO_ID ? nullptr : &values[id]);
    for (const weft_id id : operation.outputs) evaluation.outputs.push_back(&results.emplace_back(values[id]));
    evaluate(evaluation);
    for (size_t i = 0; i < results.size(); ++i) values[operation.outputs[i]] = std::move(results[i]);
  }
  return values;
}

std::vector<Tensor> TestGraph::reference_outputs(const char* level) const {
  std::vector<Tensor> values = reference_values(level), outputs;
  for (size_t id = 0; id < values.size(); ++id) {
    if (tensors[id].role >= WEFT_OUTPUT) outputs.push_back(std::move(values[id]));
  }
  return outputs;
}

DefinedGraph::DefinedGraph(const TestGraph& graph, Guard guard) {
  weft_subgraph* created = nullptr;
  require_ok(weft_create_subgraph(&created));
  subgraph.reset(created);
  for (size_t index = 0; index < graph.tensors.size(); ++index) {
    const auto& [tensor, role] = graph.tensors[index];
    weft_tensor description = tensor.describe(role);
    description.exclusive = graph.exclusive_bits >> index % 32 & 1;
    if (role == WEFT_CONSTANT && !tensor.bytes.empty()) {
      description.data = constants.emplace_back(tensor.bytes, guard).data();
    }
    weft_id id = 0;
    if (status == WEFT_OK) status = weft_define_tensor(created, &description, &id);
  }
  for (const auto& [node, inputs, outputs] : graph.operations) {
    if (status != WEFT_OK) return;
    status = weft_define_node(created, &node, inputs.size(), inputs.data(), outputs.size(), outputs.data());
  }
}

RuntimeHandle create_runtime(const TestGraph& graph, const weft_runtime_options& options, Guard guard) {
  const DefinedGraph defined(graph, guard);
  require_ok(defined.status);
  weft_runtime* runtime = nullptr;
  require_ok(weft_create_runtime(defined.subgraph.get(), &options, &runtime));
  return {runtime, weft_delete_runtime};
}

std::vector<Tensor> invoke(weft_runtime* runtime, const TestGraph& graph, Guard guard) {
  for (weft_id id = 0; id < graph.tensors.size(); ++id) {
    const auto& [tensor, role] = graph.tensors[id];
    const weft_shape shape = to_shape(tensor.dims);
    if (role == WEFT_INPUT || role == WEFT_INPUT_OUTPUT) require_ok(weft_reshape_input(runtime, id, &shape));
  }
  require_ok(weft_reshape_runtime(runtime));

  std::vector<Tensor> outputs;
  std::vector<GuardedBuffer> input_buffers, output_buffers;
  std::vector<weft_binding> bindings;
  for (weft_id id = 0; id < graph.tensors.size(); ++id) {
    const auto& [tensor, role] = graph.tensors[id];
    if (role == WEFT_INPUT) bindings.push_back({id, input_buffers.emplace_back(tensor.bytes, guard).data()});
    if (role < WEFT_OUTPUT) continue;
    weft_shape shape;
    require_ok(weft_get_runtime_shape(runtime, id, &shape));
    const size_t bytes = outputs.emplace_back(tensor).resize(to_dims(shape)).bytes.size();
    output_buffers.push_back(role == WEFT_OUTPUT ? GuardedBuffer(bytes, guard) : GuardedBuffer(tensor.bytes, guard));
    bindings.push_back({id, output_buffers.back().data()});
  }
  require_ok(weft_setup_runtime(runtime, bindings.size(), bindings.data()));
  require_ok(weft_invoke_runtime(runtime));
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i].bytes = output_buffers[i].contents();
  return outputs;
}

std::vector<Tensor> run(const TestGraph& graph, const weft_runtime_options& options) {
  return invoke(create_runtime(graph, options).get(), graph);
}

weft_runtime_info info_of(const weft_runtime* runtime) {
  weft_runtime_info info;
  require_ok(weft_get_runtime_info(runtime, &info));
  return info;
}

std::string describe_plan(const weft_runtime* runtime) {
  const weft_runtime_info info = info_of(runtime);
  std::string lines;
  for (size_t i = 0; i < info.operator_count; ++i) {
    weft_operator_profile profile;
    require_ok(weft_get_operator_profile(runtime, i, &profile));
    lines.append(profile.name).append(": ").append(profile.kernel).append("\n");
  }
  return lines;
}

}  // namespace weft::test
