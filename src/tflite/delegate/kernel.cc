#include "tflite/delegate/kernel.h"

#include <utility>

#include "tflite/delegate/describe.h"
#include "tflite/mapping/refusal.h"
#include "tflite/mapping/translator.h"

namespace weft::tflite {

Kernel::Kernel(std::shared_ptr<const Delegation> delegation, const host::Partition& partition)
    : delegation_(std::move(delegation)), part_(delegation_->graph, partition), tensors_(part_.inputs) {
  tensors_.insert(tensors_.end(), part_.outputs.begin(), part_.outputs.end());
}

// This waits for the first prepare, because before that the host's shapes are only those that the file declares.
void Kernel::create_runtime(const host::Context& context) {
  const Network& network = delegation_->graph.network;
  Translator translator(network, part_.outputs);
  std::vector<weft_binding> bindings;
  std::vector<size_t> ranks;
  for (const int input : part_.inputs) {
    const std::span<const int> dims = host::elements(context.tensors[input].dims);
    bindings.push_back({translator.add_input(input, dims)});
    ranks.push_back(dims.size());
  }
  for (const size_t index : part_.operators) {
    if (const auto reason = translator.add_operator(index)) {
      refuse(operator_name(network.operators[index]), " cannot run on these shapes: ", *reason);
    }
  }
  for (const int output : part_.outputs) bindings.push_back({translator.add_output(output)});

  weft_runtime* runtime = nullptr;
  require(weft_create_runtime(translator.subgraph(), &delegation_->options, &runtime));
  runtime_.reset(runtime);
  bindings_ = std::move(bindings);
  ranks_ = std::move(ranks);
}

// Fails where the nodes must be mapped anew, as when a rank changed.
bool Kernel::reshape_runtime(const host::Context& context) {
  for (size_t i = 0; i < part_.inputs.size(); ++i) {
    const weft_shape shape = to_shape(host::elements(context.tensors[tensors_[i]].dims));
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
