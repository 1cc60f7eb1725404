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

// What all subgraphs add to.
struct FileTables {
  FlatBufferBuilder builder;
  std::vector<Offset<schema::Buffer>> buffers = {schema::CreateBuffer(builder)};
  std::vector<Offset<schema::OperatorCode>> codes;
};

Offset<schema::Tensor> write_tensor(FileTables& file, const FileModel::Tensor& tensor) {
  FlatBufferBuilder& builder = file.builder;
  const uint32_t buffer = tensor.buffer ? tensor.buffer : file.buffers.size();
  file.buffers.push_back(schema::CreateBufferDirect(builder, &tensor.data, tensor.offset, tensor.size));
  const auto quantization = schema::CreateQuantizationDirect(builder, &tensor.scales, &tensor.zero_points);
  return schema::CreateTensorDirect(builder, &tensor.dims, tensor.type, buffer, tensor.name.c_str(), quantization,
                                    tensor.variable, write_sparsity(builder, tensor), &tensor.signature);
}

Offset<schema::Operator> write_operator(FileTables& file, const FileModel::Operator& op) {
  FlatBufferBuilder& builder = file.builder;
  const uint32_t code = op.code_index ? op.code_index : file.codes.size();
  file.codes.push_back(schema::CreateOperatorCodeDirect(builder, 0, op.custom_name.c_str(), op.version, op.code));
  if (op.decomposition == 0) return schema::CreateOperatorDirect(builder, code, &op.inputs, &op.outputs);
  const auto composite = schema::CreateStableHLOCompositeDirect(builder, op.custom_name.c_str(), op.decomposition);
  return schema::CreateOperatorDirect(builder, code, &op.inputs, &op.outputs, schema::Options::NONE, 0, nullptr,
                                      nullptr, 0, 0, schema::LaterOptions::StableHLOComposite, composite.Union());
}

Offset<schema::Subgraph> write_subgraph(FileTables& file, const FileModel& graph) {
  std::vector<Offset<schema::Tensor>> tensors;
  tensors.reserve(graph.tensors.size() + graph.extra_tensors);
  for (const FileModel::Tensor& tensor : graph.tensors) tensors.push_back(write_tensor(file, tensor));
  for (size_t i = 0; i < graph.extra_tensors; ++i) tensors.push_back(tensors.back());
  std::vector<Offset<schema::Operator>> operators;
  operators.reserve(graph.operators.size());
  for (const FileModel::Operator& op : graph.operators) operators.push_back(write_operator(file, op));
  return schema::CreateSubgraphDirect(file.builder, &tensors, &graph.inputs, &graph.outputs, &operators);
}

}  // namespace

std::vector<uint8_t> FileModel::serialize() const {
  FileTables file;
  FlatBufferBuilder& builder = file.builder;
  std::vector subgraphs(subgraph_count, write_subgraph(file, *this));
  for (const FileModel& later : later_subgraphs) subgraphs.push_back(write_subgraph(file, later));
  schema::FinishModelBuffer(builder,
                            schema::CreateModelDirect(builder, version, &file.codes, &subgraphs, &file.buffers));
  return {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()};
}

}  // namespace weft::test
