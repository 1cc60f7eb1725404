// The calls that define values.
#include <cmath>

#include "xnnpack/subgraph.h"

namespace weft::xnn {
namespace {

// Which call defines a datatype.
enum class Family { kPlain, kPerTensor, kChannelwise, kBlockwise, kDynamic };

struct Datatype {
  xnn_datatype datatype;
  Family family;
  weft_type type;
  Use use = Use::kAny;
  int32_t min_zero_point = 0, max_zero_point = 0;
};

constexpr Datatype kDatatypes[] = {
    {xnn_datatype_fp32, Family::kPlain, WEFT_F32},
    {xnn_datatype_fp16, Family::kPlain, WEFT_F16},
    {xnn_datatype_bf16, Family::kPlain, WEFT_BF16},
    {xnn_datatype_int32, Family::kPlain, WEFT_I32},
    {xnn_datatype_pfp32, Family::kPlain, WEFT_F32, Use::kNone},
    {xnn_datatype_pfp16, Family::kPlain, WEFT_F16, Use::kNone},
    {xnn_datatype_qint8, Family::kPerTensor, WEFT_QI8, Use::kAny, -128, 127},
    {xnn_datatype_quint8, Family::kPerTensor, WEFT_QU8, Use::kAny, 0, 255},
    {xnn_datatype_qint32, Family::kPerTensor, WEFT_I32, Use::kWeighted},
    {xnn_datatype_qint4, Family::kPerTensor, WEFT_QI4, Use::kAny, 0, 15},
    {xnn_datatype_qint2, Family::kPerTensor, WEFT_QI2},
    {xnn_datatype_pqint8, Family::kPerTensor, WEFT_QI8, Use::kNone, -128, 127},
    {xnn_datatype_qcint8, Family::kChannelwise, WEFT_QI8},
    {xnn_datatype_qcint32, Family::kChannelwise, WEFT_I32, Use::kWeighted},
    {xnn_datatype_qcint4, Family::kChannelwise, WEFT_QI4, Use::kAny, 0, 15},
    {xnn_datatype_qcint2, Family::kChannelwise, WEFT_QI2},
    {xnn_datatype_qbint4, Family::kBlockwise, WEFT_QI4, Use::kAny, 0, 15},
    // These stay floats, since Weft quantises within the node that reads them.
    {xnn_datatype_qdint8, Family::kDynamic, WEFT_F32, Use::kWeighted},
    {xnn_datatype_qduint8, Family::kDynamic, WEFT_F32, Use::kWeighted},
    {xnn_datatype_qpint8, Family::kDynamic, WEFT_F32, Use::kWeighted},
};

constexpr size_t kTwoBitCodesPerByte = 4;

Value describe_value(Family family, xnn_datatype datatype, int32_t zero_point, size_t rank, const size_t* dims) {
  const weft_shape shape = shape_of(rank, dims);
  const Datatype* entry = std::ranges::find(kDatatypes, datatype, &Datatype::datatype);
  require(entry != std::end(kDatatypes), "the datatype is unknown", xnn_status_unsupported_parameter);
  // One scale may serve all channels.
  require(entry->family == family || (entry->family == Family::kChannelwise && family == Family::kPerTensor),
          "this call does not define that datatype", xnn_status_unsupported_parameter);
  require(zero_point >= entry->min_zero_point && zero_point <= entry->max_zero_point,
          "the zero point is out of the datatype's range");
  const weft_type type = entry->type == WEFT_QI4 && zero_point != 0 ? WEFT_QU4 : entry->type;
  // XNNPACK does not pad these rows to a byte, as Weft does.
  require(type != WEFT_QI2 || (rank != 0 && dims[rank - 1] % kTwoBitCodesPerByte == 0),
          "the rows of a 2-bit value do not fill whole bytes", xnn_status_unsupported_parameter);
  size_t bytes = 0;
  if (weft_get_byte_size(type, &shape, &bytes) != WEFT_OK) {
    throw StatusError(xnn_status_unsupported_parameter, weft_last_error());
  }
  return {datatype, entry->use, {.type = type, .shape = shape, .quantization = {1, zero_point}}};
}

void check_scale(float scale) { require(scale > 0 && std::isnormal(scale), "a scale is not positive and normal"); }

Value per_tensor_value(xnn_datatype datatype, int32_t zero_point, float scale, size_t rank, const size_t* dims) {
  Value value = describe_value(Family::kPerTensor, datatype, zero_point, rank, dims);
  check_scale(scale);
  value.tensor.quantization.scale = scale;
  return value;
}

Value channelwise_value(xnn_datatype datatype, int32_t zero_point, const float* scales, size_t rank, size_t axis,
                        const size_t* dims) {
  Value value = describe_value(Family::kChannelwise, datatype, zero_point, rank, dims);
  require(axis < rank, "the channel dimension is not one of the tensor's");
  std::ranges::for_each(items(dims[axis], scales), check_scale);
  value.channel_scales = scales;
  value.tensor.quantization.axis = axis;
  return value;
}

template <class Describe>
xnn_status define_value(xnn_subgraph_t subgraph, const void* data, Id id, uint32_t flags, Id* id_out,
                        Describe describe) {
  return define(subgraph, [&](Definition& graph) {
    Id& result = present(id_out);
    require(id == kNoId || id < subgraph->external_ids, "the external id is not one that the subgraph reserved");
    Value value = describe();
    value.tensor.data = data;
    value.tensor.role = data ? WEFT_CONSTANT : WEFT_INTERNAL;
    value.external = !data && (flags & (XNN_VALUE_FLAG_EXTERNAL_INPUT | XNN_VALUE_FLAG_EXTERNAL_OUTPUT)) != 0;
    require(!value.external || !value.dynamically_quantized(), "a dynamically quantised value cannot be external");
    if (id != kNoId) graph.replace_value(id, value);
    result = id != kNoId ? id : graph.add_value(value);
  });
}

}  // namespace
}  // namespace weft::xnn

using namespace weft::xnn;

xnn_status xnn_validate_quantized_tensor(xnn_datatype datatype, int32_t zero_point, float scale, size_t num_dims,
                                         const size_t* dims) {
  return guarded([&] { per_tensor_value(datatype, zero_point, scale, num_dims, dims); });
}

xnn_status xnn_validate_channelwise_quantized_tensor(xnn_datatype datatype, int32_t zero_point, const float* scale,
                                                     size_t num_dims, size_t channel_dim, const size_t* dims) {
  return guarded([&] { channelwise_value(datatype, zero_point, scale, num_dims, channel_dim, dims); });
}

xnn_status xnn_define_tensor_value(xnn_subgraph_t subgraph, xnn_datatype datatype, size_t num_dims, const size_t* dims,
                                   const void* data, uint32_t external_id, uint32_t flags, uint32_t* id_out) {
  return define_value(subgraph, data, external_id, flags, id_out,
                      [&] { return describe_value(Family::kPlain, datatype, 0, num_dims, dims); });
}

xnn_status xnn_define_quantized_tensor_value(xnn_subgraph_t subgraph, xnn_datatype datatype, int32_t zero_point,
                                             float scale, size_t num_dims, const size_t* dims, const void* data,
                                             uint32_t external_id, uint32_t flags, uint32_t* id_out) {
  return define_value(subgraph, data, external_id, flags, id_out,
                      [&] { return per_tensor_value(datatype, zero_point, scale, num_dims, dims); });
}

// Only 2-bit values have a zero point for each channel.
xnn_status xnn_define_channelwise_quantized_tensor_value_v3(xnn_subgraph_t subgraph, xnn_datatype datatype,
                                                            int32_t zero_point, const float* scale, size_t num_dims,
                                                            size_t channel_dim, const size_t* dims, const void* data,
                                                            uint32_t external_id, uint32_t flags, uint32_t* id_out,
                                                            const float* channelwise_zero_point) {
  return define_value(subgraph, data, external_id, flags, id_out, [&] {
    Value value = channelwise_value(datatype, zero_point, scale, num_dims, channel_dim, dims);
    if (datatype == xnn_datatype_qcint2 && channelwise_zero_point) {
      value.channel_zero_points = channelwise_zero_point;
      value.use = Use::kWeighted;
    }
    if (!data) {
      // Weft takes several scales for constants only, so the tensor stands for the bare codes.
      value.use = std::max(value.use, Use::kWeighted);
    } else if (value.is_quantized()) {
      value.tensor.quantization.scales = scale;
      value.tensor.quantization.scale_count = dims[channel_dim];
    }
    return value;
  });
}

xnn_status xnn_define_blockwise_quantized_tensor_value_v2(xnn_subgraph_t subgraph, xnn_datatype datatype,
                                                          int32_t zero_point, const void* scale, size_t num_dims,
                                                          size_t channel_dim, size_t block_size, const size_t* dims,
                                                          const void* data, uint32_t external_id, uint32_t flags,
                                                          xnn_datatype scale_type, uint32_t* id_out) {
  return define_value(subgraph, data, external_id, flags, id_out, [&] {
    Value value = describe_value(Family::kBlockwise, datatype, zero_point, num_dims, dims);
    require(num_dims >= 2 && channel_dim < num_dims, "a blockwise value is a matrix with a channel dimension");
    require(block_size != 0 && scale != nullptr, "a blockwise value needs a block size and scales");
    require(scale_type == xnn_datatype_bf16 || scale_type == xnn_datatype_fp16, "block scales are bf16 or fp16",
            xnn_status_unsupported_parameter);
    value.tensor.quantization = {.zero_point = zero_point,
                                 .scale_count = dims[0] * dims[1] / block_size,
                                 .scales = scale,
                                 .scale_type = scale_type == xnn_datatype_bf16 ? WEFT_BF16 : WEFT_F16,
                                 .axis = channel_dim,
                                 .block_size = block_size};
    return value;
  });
}

xnn_status xnn_define_dynamically_quantized_tensor_value(xnn_subgraph_t subgraph, xnn_datatype datatype,
                                                         size_t num_dims, size_t num_nonbatch_dims, const size_t* dims,
                                                         uint32_t external_id, uint32_t flags, uint32_t* id_out) {
  return define_value(subgraph, nullptr, external_id, flags, id_out, [&] {
    require(num_nonbatch_dims <= num_dims, "there are more non-batch dimensions than dimensions");
    return describe_value(Family::kDynamic, datatype, 0, num_dims, dims);
  });
}
