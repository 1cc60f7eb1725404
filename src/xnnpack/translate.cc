#include "xnnpack/translate.h"

#include "model/builder.h"
#include "model/keys.h"

namespace weft::xnn {
namespace {

// How the nodes use a value. That decides its role, as XNNPACK does not hold a value to its flags.
struct Access {
  bool read_first = false, written = false;
};

std::vector<const Node*> live_nodes(const xnn_subgraph& subgraph) {
  std::vector<const Node*> live;
  std::vector<bool> read(subgraph.values.size());
  for (auto node = subgraph.nodes.rbegin(); node != subgraph.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](Id id) { return read[id] || subgraph.values[id].external; })) continue;
    for (const Id id : node->inputs) read[id] = true;
    live.push_back(&*node);
  }
  std::ranges::reverse(live);
  return live;
}

std::vector<Access> accesses(size_t value_count, const std::vector<const Node*>& nodes) {
  std::vector<Access> all(value_count);
  for (const Node* node : nodes) {
    for (const Id id : node->inputs) all[id].read_first |= !all[id].written;
    for (const Id id : node->outputs) all[id].written = true;
  }
  return all;
}

weft_role role_of(const Value& value, Access access) {
  if (value.external && access.read_first) return access.written ? WEFT_INPUT_OUTPUT : WEFT_INPUT;
  if (value.external) return WEFT_OUTPUT;
  // An empty constant may come without data.
  const bool constant = value.tensor.data || (!access.written && element_count(value.tensor.shape) == 0);
  return constant ? WEFT_CONSTANT : WEFT_INTERNAL;
}

weft_tensor tensor_of(const Value& value, Access access, bool use_hints) {
  require(value.use != Use::kNone, "Weft has no pre-packed datatypes", xnn_status_unsupported_hardware);
  weft_tensor tensor = value.tensor;
  tensor.role = role_of(value, access);
  // Programs that reshape before they run often declare zeros.
  if (value.external && (!use_hints || element_count(tensor.shape) == 0)) tensor.shape = model::kUnknownShape;
  return tensor;
}

Translation build_runtime(const xnn_subgraph& subgraph, const weft_runtime_options& options, bool use_hints) {
  const std::vector<const Node*> nodes = live_nodes(subgraph);
  const std::vector<Access> access = accesses(subgraph.values.size(), nodes);
  model::Builder builder;
  Translation result;
  model::Values places(subgraph.values.size());
  for (Id id = 0; id < places.size(); ++id) {
    const Value& value = subgraph.values[id];
    if (access[id].read_first || access[id].written) {
      weft_tensor tensor = tensor_of(value, access[id], use_hints);
      if (options.weights && tensor.data) tensor.key = model::key_of_constant(tensor);
      places[id] = builder.place(tensor, model::sentence("value ", id));
    }
    if (value.external) result.externals.push_back({id, places[id].id(), access[id].read_first, value.tensor.shape});
  }
  const auto places_of = [&](const Ids& ids) {
    model::Values values(ids.size());
    std::ranges::transform(ids, values.begin(), [&](Id id) { return places[id]; });
    return values;
  };
  for (const Node* node : nodes) builder.write(node->params, places_of(node->inputs), places_of(node->outputs));

  weft_runtime* runtime = nullptr;
  pass(weft_create_runtime(builder.finish({}).subgraph.get(), &options, &runtime));
  result.runtime.reset(runtime);
  for (const External& external : result.externals) {
    if (external.read) pass(weft_reshape_input(runtime, external.tensor, &external.shape));
  }
  return result;
}

}  // namespace

Translation translate(const xnn_subgraph& subgraph, const weft_runtime_options& options) {
  // The declared shapes guide how weights are packed, so they come first. They need not fit, though.
  try {
    return build_runtime(subgraph, options, true);
  } catch (const model::Error&) {
    return build_runtime(subgraph, options, false);
  }
}

}  // namespace weft::xnn
