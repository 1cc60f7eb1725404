#include "tflite/delegate/describe.h"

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
                .constant = source.allocation_type == host::kMappedConstant};
  if (tensor.constant && source.data) tensor.data = {static_cast<const uint8_t*>(source.data), source.bytes};
  tensor.open_axes = open_axes_of(host::elements(source.dims_signature));
  describe_scales(context, source, tensor);
  if (source.sparsity) tensor.sparse = describe_sparsity(*source.sparsity);
  tensor.variable = source.is_variable;
  return tensor;
}

Operator describe_node(host::Context& context, int index) {
  host::Node* node = nullptr;
  host::Registration* registration = nullptr;
  require_host(context.get_node(&context, index, &node, &registration), "describe a node");
  Operator op{.code = static_cast<Builtin>(registration->builtin_code),
              .version = registration->version,
              .inputs = to_vector(node->inputs),
              .outputs = to_vector(node->outputs)};
  op.options = describe_options(op.code, node->builtin_data);
  if (op.code != Builtin::CUSTOM) return op;
  if (registration->custom_name) op.custom_name = registration->custom_name;
  if (node->custom_data)
    op.custom_options = {static_cast<const uint8_t*>(node->custom_data), size_t(node->custom_data_size)};
  return op;
}

}  // namespace

void require_host(host::Status status, const char* action) {
  if (status != host::Status::kOk) refuse("the host could not ", action);
}

Graph describe_graph(host::Context& context, std::span<const int> plan) {
  Graph network;
  for (const host::Tensor& tensor : std::span(context.tensors, context.tensor_count)) {
    network.tensors.push_back(describe_tensor(context, tensor));
  }
  for (const int index : plan) network.operators.push_back(describe_node(context, index));
  return network;
}

}  // namespace weft::tflite
