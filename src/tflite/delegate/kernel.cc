#include "tflite/delegate/kernel.h"

#include <utility>

#include "tflite/delegate/describe.h"

namespace weft::tflite {
namespace {

using model::require;

weft_shape present_shape(const host::Tensor& tensor) {
  const std::span<const int> dims = host::elements(tensor.dims);
  return model::to_shape({dims.begin(), dims.end()});
}

}  // namespace

Kernel::Kernel(std::shared_ptr<const Delegation> delegation, const host::Partition& partition)
    : delegation_(std::move(delegation)), part_(delegation_->graph, partition), tensors_(part_.inputs) {
  tensors_.insert(tensors_.end(), part_.outputs.begin(), part_.outputs.end());
}

// This waits for the first prepare, because before that the host's shapes are only those that the file declares.
void Kernel::create_runtime(const host::Context& context) {
  const Graph& graph = delegation_->graph.described();
  PartTranslator translator(delegation_->graph);
  std::vector<weft_binding> bindings;
  std::vector<size_t> ranks;
  for (const int input : part_.inputs) {
    const weft_shape shape = present_shape(context.tensors[input]);
    bindings.push_back(
        {translator.add_input(input, {encoding_of(graph.tensors[input]).value_or(WEFT_F32), shape}).id()});
    ranks.push_back(shape.rank);
  }
  for (const size_t index : part_.operators) {
    if (const auto reason = translator.add_node(index)) {
      refuse(operator_name(graph.operators[index]), " cannot run on these shapes: ", *reason);
    }
  }
  model::Values results;
  for (const int output : part_.outputs) results.push_back(translator.read(output));
  const model::Builder::Finished done = translator.finish(results);
  for (const weft_id id : done.outputs) bindings.push_back({id});

  weft_runtime* runtime = nullptr;
  require(weft_create_runtime(done.subgraph.get(), &delegation_->options, &runtime));
  runtime_.reset(runtime);
  bindings_ = std::move(bindings);
  ranks_ = std::move(ranks);
}

// Fails where the nodes must be mapped anew, as when a rank changed.
bool Kernel::reshape_runtime(const host::Context& context) {
  for (size_t i = 0; i < part_.inputs.size(); ++i) {
    const weft_shape shape = present_shape(context.tensors[tensors_[i]]);
    if (shape.rank != ranks_[i] || weft_reshape_input(runtime_.get(), bindings_[i].id, &shape) != WEFT_OK) return false;
  }
  return weft_reshape_runtime(runtime_.get()) == WEFT_OK;
}

void Kernel::prepare(host::Context& context) {
  bound_ = false;
  if (!runtime_ || !reshape_runtime(context)) create_runtime(context);
  for (size_t i = part_.inputs.size(); i < tensors_.size(); ++i) {
    weft_shape shape;
    require(weft_get_runtime_shape(runtime_.get(), bindings_[i].id, &shape));
    host::IntArray* dims = host::new_int_array(std::span(shape.dims, shape.rank));
    require_host(context.resize_tensor(&context, &context.tensors[tensors_[i]], dims), "resize an output");
  }
}

void Kernel::invoke(const host::Context& context) {
  for (size_t i = 0; i < bindings_.size(); ++i) {
    void* data = context.tensors[tensors_[i]].data;
    if (std::exchange(bindings_[i].data, data) != data) bound_ = false;
  }
  if (!bound_) require(weft_setup_runtime(runtime_.get(), bindings_.size(), bindings_.data()));
  bound_ = true;
  require(weft_invoke_runtime(runtime_.get()));
}

}  // namespace weft::tflite
