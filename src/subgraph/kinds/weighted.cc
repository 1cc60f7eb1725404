#include "subgraph/kinds/weighted.h"

#include "operators/elementwise/elementwise.h"
#include "operators/gemm/dynamic_range.h"
#include "subgraph/graph/fusion.h"
#include "ukernels/block_gemm.h"

namespace weft {
namespace {

Arithmetic arithmetic_of(const NodeView& node) {
  if (is_quantized8(node.input(0).type)) return Arithmetic::kStatic;
  const Value& filter = node.input(1);
  const bool has_odd_blocks = filter.quantization.block_size % kShortInputBlock != 0;
  if (!is_quantized(filter.type) || node.params.dequantize_filter || has_odd_blocks) return Arithmetic::kFloat;
  const bool is_matrix = node.params.op == WEFT_OP_FULLY_CONNECTED || node.params.op == WEFT_OP_MATRIX_MULTIPLY;
  const bool takes_one_range = node.params.one_input_range && filter.quantization.block_size == 0;
  return is_matrix && !takes_one_range ? Arithmetic::kDynamicRows : Arithmetic::kDynamicImages;
}

Status check_bias_type(const NodeView& node) {
  if (!node.has_input(2)) return {};
  const weft_type x = node.input(0).type, bias = node.input(2).type, y = node.output().type;
  if (is_float(bias) ? is_float(y) : bias == WEFT_I32 && !is_float(x)) return {};
  return invalid("the bias is ", bias, ", but an input of ", x, " to ", y, " takes ", is_float(y) ? "a float" : "i32");
}

ValueId without_stride(ValueId id, Lowering& lowering) {
  if (id == kNoValue || lowering.value(id).dense()) return id;
  const Value& given = lowering.value(id);
  const ValueId result = lowering.temporary({given.type, given.shape, given.quantization});
  lowering.add(make_copy(given, lowering.value(result)), {id}, {result});
  return result;
}

Epilogue epilogue_of(const NodeView& node, std::vector<ValueId>& inputs) {
  const Fusion* fusion = node.node.fusion.get();
  if (!fusion || fusion->stages.empty()) return {node.output(), node.bounds()};
  std::vector<EpilogueStage> stages = fusion->stages;
  for (EpilogueStage& stage : stages) {
    if (!stage.input) continue;
    stage.operand = node.input(*stage.input);
    inputs.push_back(node.input_id(*stage.input));
    stage.input = inputs.size() - 1;
  }
  TensorInfo result = fusion->result;
  result.pixel_stride = node.output().pixel_stride;
  return {result, node.bounds(), std::move(stages)};
}

}  // namespace

Status check_weighted_types(const NodeView& node) {
  const weft_type x = node.input(0).type, filter = node.input(1).type, y = node.output().type;
  const bool has_codes = is_quantized8(filter) || is_sub_byte(filter);
  const bool fits = is_float(x) ? is_float(y) && (is_float(filter) || has_codes)
                                : is_quantized8(x) && has_codes && (is_real_valued(y) || y == WEFT_I32);
  if (!fits) return unsupported("it does not take ", x, " with a filter of ", filter, " to ", y);
  if (y == WEFT_I32 && node.params.bounds.enabled) return unsupported("sums of i32 take no bounds");
  if (node.input(1).quantization.block_size && !is_float(x)) return unsupported("scales by block need a float input");
  return check_bias_type(node);
}

Status check_filter_shape(const NodeView& node, const FilterShape& shape) {
  const Value& filter = node.input(1);
  if (filter.quantization.scales && filter.quantization.axis != shape.column_axis) {
    return unsupported("the filter's scales run along axis ", filter.quantization.axis,
                       ", not along its output channels, axis ", shape.column_axis);
  }
  if (node.has_input(2) && node.input(2).shape.elements() != shape.columns) {
    return invalid("the bias has shape ", node.input(2).shape, ", but there are ", shape.columns, " output channels");
  }
  return {};
}

bool has_constant_weights(const NodeView& node) {
  return node.input(1).constant && (!node.has_input(2) || node.input(2).constant);
}

Status check_convolution_filter(const NodeView& node) {
  const Shape& filter = node.input(1).shape;
  if (filter.rank != 4 || filter.elements() == 0) {
    return invalid("the filter has shape ", filter, ", but needs 4 dimensions above 0");
  }
  if (node.params.window.ceil_mode) return invalid("ceil mode is for pooling only");
  if (node.params.op != WEFT_OP_DEPTHWISE_CONVOLUTION_2D && node.params.groups && filter[0] % node.params.groups != 0) {
    return invalid("the filter's ", filter[0], " output channels do not divide into ", node.params.groups, " groups");
  }
  return check_window(node.params.window, {filter[1], filter[2]});
}

Status check_input_channels(const NodeView& node, size_t wanted) {
  const Shape& input = node.input(0).shape;
  if (input.channels() == wanted) return {};
  return invalid("the input ", input, " has ", input.channels(), " channels, but the filter ", node.input(1).shape,
                 " takes ", wanted);
}

FilterShape convolution_filter_shape(const Shape& filter) { return {0, filter[0], filter.product(1, 4)}; }

Filter filter_of(const NodeView& node, const FilterShape& shape, const Target& target) {
  const Fusion* fusion = node.node.fusion.get();
  const TensorInfo& result = fusion && !fusion->stages.empty() ? fusion->result : node.output();
  return {.arithmetic = arithmetic_of(node),
          .tensor = &node.input(1),
          .columns = shape.columns,
          .depth = shape.depth,
          .transposed = shape.transposed,
          .matrices = shape.matrices,
          .bias_type = node.has_input(2) ? node.input(2).type : WEFT_F32,
          .result = gemm_result_for(result.type),
          .input_scale = node.input(0).quantization.scale,
          .output_scale = result.quantization.scale,
          .precision = target.precision,
          .is_constant = has_constant_weights(node)};
}

Filter with_data(Filter filter, const NodeView& node) {
  filter.data = node.input(1).data;
  filter.bias_data = node.has_input(2) ? node.input(2).data : nullptr;
  return filter;
}

std::shared_ptr<PackedPanels> pack_panels(const NodeView& node, Packer& packer, const Filter& filter, size_t groups) {
  const Kernels& kernels = *packer.target.kernels;
  Filter measured = filter;
  if (groups == 1 && gains_from_tame_pairs(kernels, filter)) {
    measured.has_tame_pairs = packer.measure(kFilterBit, digest_of("tame pairs", filter.weights_digest()),
                                             [&] { return has_tame_pairs(with_data(filter, node)); });
  }
  PanelLayout layout = choose_panel_layout(kernels, packer.target.machine, measured, groups);
  layout.has_headers = !packer.filter_is_shared;
  auto weights = pack_filter(node, packer, filter, layout, layout.has_headers);
  if (layout.has_headers) return weights;

  const Digest recipe = digest_of("headers", layout.digest(), filter.weights_digest(), filter.headers_digest());
  weights->headers =
      packer.pack(kFilterAndBias, recipe, layout.pieces() * layout.header_bytes(), [&](std::byte* headers) {
        const Filter loaded = with_data(filter, node);
        std::vector<std::byte> scratch(layout.scratch_bytes());
        for (size_t panel = 0; panel < layout.pieces(); ++panel) {
          pack_panel(layout, loaded, panel, headers + panel * layout.header_bytes(), nullptr, scratch.data());
        }
      });
  return weights;
}

WeightedStep::WeightedStep(const NodeView& node, Lowering& lowering, ValueId input)
    : node_(node), lowering_(lowering), inputs_{input, kNoValue, kNoValue}, epilogue_(epilogue_of(node, inputs_)) {}

void WeightedStep::add_packing(std::shared_ptr<const Operator> packing, size_t bytes) {
  const std::vector sources{without_stride(node_.input_id(1), lowering_), without_stride(node_.input_id(2), lowering_)};
  inputs_[kPackedInput] = lowering_.temporary({WEFT_U8, {bytes}});
  lowering_.add(std::move(packing), sources, {inputs_[kPackedInput]});
}

void WeightedStep::take_filter_unpacked() { inputs_[kPackedInput] = without_stride(node_.input_id(1), lowering_); }

bool WeightedStep::find_ranges_for(const PanelLayout& layout) {
  if (!layout.is_integer() || arithmetic_of(node_) != Arithmetic::kDynamicImages) return false;
  const Value& input = lowering_.value(inputs_[kDataInput]);
  const size_t images = node_.node.kind == &kMatrixKind ? 1 : input.shape[0];
  auto finder = make_dynamic_range(lowering_.kernels(), input, images, node_.params.one_input_range);
  inputs_[kRangesInput] = lowering_.temporary(dynamic_ranges(images));
  lowering_.add(std::move(finder), {inputs_[kDataInput]}, {inputs_[kRangesInput]});
  return true;
}

void WeightedStep::add(std::shared_ptr<const Operator> op) {
  lowering_.add(std::move(op), inputs_, {node_.output_id()});
}

}  // namespace weft
