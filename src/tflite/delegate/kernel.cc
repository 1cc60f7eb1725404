#include "tflite/delegate/kernel.h"

#include <utility>

namespace weft::tflite {
namespace {

const HostPart& find_part(const ClaimedGraph& graph, const host::Partition& partition) {
  const std::span<const int> nodes = host::elements(partition.nodes);
  const auto found = nodes.empty() ? graph.parts.end() : graph.parts.find(nodes[0]);
  if (found == graph.parts.end() || !std::ranges::equal(found->second.nodes, nodes)) {
    refuse("the host made other parts than it had shown");
  }
  return found->second;
}

weft_shape host_shape(const host::Tensor& tensor) {
  const std::span<const int> dims = host::elements(tensor.dims);
  return model::to_shape({dims.begin(), dims.end()});
}

bool has_shape(const host::Tensor& tensor, const weft_shape& shape) {
  const auto same = [](int theirs, size_t ours) { return static_cast<size_t>(theirs) == ours; };
  return std::ranges::equal(host::elements(tensor.dims), std::span(shape.dims, shape.rank), same);
}

// The host then allocates it whenever it is resized.
void make_dynamic(host::Tensor& tensor) {
  if (tensor.allocation_type == host::kDynamic) return;
  tensor.allocation_type = host::kDynamic;
  tensor.data = nullptr;
}

}  // namespace

Kernel::Kernel(std::shared_ptr<Delegation> delegation, const ClaimedGraph& graph, const host::Partition& partition)
    : delegation_(std::move(delegation)),
      part_(find_part(graph, partition)),
      inputs_(part_.inputs.size()),
      outputs_(part_.outputs.size()),
      idle_blocks_(part_.outputs.size()) {}

void Kernel::give_back_block(host::Context& context, size_t output) {
  host::Tensor& tensor = context.tensors[part_.outputs[output]];
  if (tensor.allocation_type == host::kDynamic && !tensor.data) {
    tensor.data = std::exchange(idle_blocks_[output], nullptr);
  }
}

void Kernel::release(host::Context& context) {
  for (size_t i = 0; i < outputs_.size(); ++i) give_back_block(context, i);
}

void Kernel::resize_output(host::Context& context, size_t output, const weft_shape& shape) {
  give_back_block(context, output);
  host::Tensor& tensor = context.tensors[part_.outputs[output]];
  host::IntArray* dims = host::new_int_array(std::span(shape.dims, shape.rank));
  require_host(context.resize_tensor(&context, &tensor, dims), "resize an output");
  if (tensor.allocation_type == host::kDynamic && tensor.bytes == 0 && !idle_blocks_[output]) {
    idle_blocks_[output] = std::exchange(tensor.data, nullptr);
  }
}

void* Kernel::provide_output(size_t output, const weft_shape& shape) {
  const host::Tensor& tensor = invoking_->tensors[part_.outputs[output]];
  if (tensor.allocation_type == host::kDynamic && (!tensor.data || !has_shape(tensor, shape))) {
    resize_output(*invoking_, output, shape);
  }
  if (!has_shape(tensor, shape)) refuse("an output has taken the shape ", shape, " since the last allocation");
  return tensor.data;
}

void Kernel::prepare(host::Context& context) {
  std::vector<weft_shape> input_shapes(inputs_.size()), output_shapes(outputs_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    inputs_[i].shape = input_shapes[i] = host_shape(context.tensors[part_.inputs[i]]);
  }
  const std::scoped_lock lock(delegation_->mutex);
  model::require(weft_prepare_model(delegation_->model.get(), part_.signature, input_shapes.size(), input_shapes.data(),
                                    output_shapes.size(), output_shapes.data()));
  for (size_t i = 0; i < outputs_.size(); ++i) {
    host::Tensor& tensor = context.tensors[part_.outputs[i]];
    if (tensor.is_variable && std::ranges::count(part_.inputs, part_.outputs[i]) != 0) continue;
    if (output_shapes[i].rank == WEFT_UNKNOWN_RANK) {
      make_dynamic(tensor);
    } else {
      resize_output(context, i, output_shapes[i]);
    }
  }
}

void Kernel::invoke(host::Context& context) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const host::Tensor& tensor = context.tensors[part_.inputs[i]];
    // The host does not prepare a node again for every change of a dynamic tensor.
    if (!has_shape(tensor, inputs_[i].shape)) inputs_[i].shape = host_shape(tensor);
    inputs_[i].data = tensor.data;
  }
  invoking_ = &context;
  const auto provide = [](void* self, size_t output, const weft_shape* shape, size_t, void** data) {
    return model::entry_point(nullptr, [&] { *data = static_cast<Kernel*>(self)->provide_output(output, *shape); });
  };
  const weft_model_call call{.signature = part_.signature,
                             .input_count = inputs_.size(),
                             .inputs = inputs_.data(),
                             .output_count = outputs_.size(),
                             .outputs = outputs_.data(),
                             .provide = provide,
                             .context = this};
  const std::scoped_lock lock(delegation_->mutex);
  model::require(weft_run_model(delegation_->model.get(), &call));
}

}  // namespace weft::tflite
