#include "tflite/model_builder.h"

namespace weft::test {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

Offset<schema::Sparsity> write_sparsity(FlatBufferBuilder& builder, const FileModel::Tensor& tensor) {
  const FileModel::SparseRows& rows = tensor.sparse;
  if (rows.segments.empty()) return {};
  const Offset<void> segments = schema::CreateIntsDirect(builder, &rows.segments).Union();
  const Offset<void> columns = schema::CreateIntsDirect(builder, &rows.columns).Union();
  const std::vector levels = {
      schema::CreateSparseLevel(builder, 0, tensor.dims[0]),
      schema::CreateSparseLevel(builder, 1, 0, schema::Positions::Ints, segments, schema::Positions::Ints, columns)};
  return schema::CreateSparsityDirect(builder, &rows.order, nullptr, &levels);
}

}  // namespace

std::vector<uint8_t> FileModel::serialize() const {
  FlatBufferBuilder builder;
  std::vector buffers = {schema::CreateBuffer(builder)};
  std::vector<Offset<schema::Tensor>> tensor_tables;
  for (const Tensor& tensor : tensors) {
    const auto quantization = schema::CreateQuantizationDirect(builder, &tensor.scales, &tensor.zero_points);
    tensor_tables.push_back(schema::CreateTensorDirect(
        builder, &tensor.dims, tensor.type, tensor.buffer ? tensor.buffer : buffers.size(), tensor.name.c_str(),
        quantization, tensor.variable, write_sparsity(builder, tensor)));
    buffers.push_back(schema::CreateBufferDirect(builder, &tensor.data, tensor.offset, tensor.size));
  }
  for (size_t i = 0; i < extra_tensors; ++i) tensor_tables.push_back(tensor_tables.back());

  std::vector<Offset<schema::OperatorCode>> codes;
  std::vector<Offset<schema::Operator>> operator_tables;
  for (const Operator& op : operators) {
    operator_tables.push_back(
        schema::CreateOperatorDirect(builder, op.code_index ? op.code_index : codes.size(), &op.inputs, &op.outputs));
    codes.push_back(schema::CreateOperatorCodeDirect(builder, 0, op.custom_name.c_str(), op.version, op.code));
  }
  const std::vector subgraphs(
      subgraph_count, schema::CreateSubgraphDirect(builder, &tensor_tables, &inputs, &outputs, &operator_tables));
  schema::FinishModelBuffer(builder, schema::CreateModelDirect(builder, version, &codes, &subgraphs, &buffers));
  return {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()};
}

}  // namespace weft::test
