// Rules that merge elementwise nodes with each other, or into the node that feeds them.
#include "subgraph/kinds/elementwise.h"

#include <numeric>

#include "operators/elementwise/elementwise.h"
#include "subgraph/kinds/weighted.h"
#include "subgraph/simplify/rules.h"

namespace weft {
namespace {

constexpr size_t kMaxEpilogueStages = 4;

void lower_function(const NodeView& node, Lowering& lowering) {
  lowering.add(make_elementwise(*node.node.fusion->function, {node.input(0)}, node.output()), node);
}

// A unary node whose function a rewrite has built.
const NodeKind kFunctionKind = {.takes_pixel_strides = true, .overwrites_inputs = true, .lower = lower_function};

std::optional<ElementwiseFunction> function_of(const Rewriter& rewriter, const Node& node) {
  const Kernels& kernels = *rewriter.target().kernels;
  const NodeView view = rewriter.view(node);
  const auto computes_in = [&](weft_type type) { return type == WEFT_F32 || is_quantized8(type); };
  if (node.kind == &kFunctionKind) return node.fusion->function;
  if (!computes_in(view.output().type) || !computes_in(view.input(0).type)) return std::nullopt;
  if (node.kind == &kUnaryKind) return unary_function(view, kernels);
  if (node.kind == &kBinaryKind && computes_in(view.input(1).type)) return binary_function(view, kernels);
  return std::nullopt;
}

// Whether an epilogue can step through `operand` as it steps through `result`.
bool follows_result(const Value& operand, const Value& result) {
  return operand.shape.pixels() == 1 || operand.shape.pixels() == result.shape.pixels();
}

// Converters often add a matrix to the same one with a batch of 1 before it.
bool same_matrix(const Shape& a, const Shape& b) { return a.pixels() == b.pixels() && a.channels() == b.channels(); }

bool takes_stage(const Node* node) {
  return node && is_weighted(*node) && (!node->fusion || node->fusion->stages.size() < kMaxEpilogueStages);
}

bool append_stage(Rewriter& rewriter, const Node& elementwise, size_t side) {
  const Node* weighted = rewriter.sole_producer(elementwise.inputs[side]);
  const NodeView node = rewriter.view(elementwise);
  const Value& result = node.input(side);
  if (!takes_stage(weighted) || !same_matrix(result.shape, node.output().shape) || is_half(result.type) ||
      element_size(result.type) != element_size(node.output().type)) {
    return false;
  }
  const std::optional<ElementwiseFunction> function = function_of(rewriter, elementwise);
  if (!function) return false;

  Node merged = *weighted;
  EpilogueStage stage{*function};
  if (node.input_count() == 2) {
    const Value& operand = node.input(1 - side);
    if (!follows_result(operand, result)) return false;
    merged.inputs.resize(std::max(merged.inputs.size(), merged.kind->inputs.max), kNoValue);
    stage.input = merged.inputs.size();
    merged.inputs.push_back(node.input_id(1 - side));
    stage.operand_first = side == 1;
    if (node.params.op == WEFT_OP_ADD && result.type == WEFT_F32 && same_matrix(operand.shape, result.shape)) {
      stage.residual_bounds = node.bounds();
    }
  }
  const std::shared_ptr<Fusion> fusion = extend_fusion(*weighted, elementwise);
  if (fusion->stages.empty()) fusion->result = result;
  fusion->stages.push_back(std::move(stage));
  merged.fusion = fusion;
  return rewriter.merge(std::move(merged));
}

}  // namespace

void tabulate_silu(Rewriter& rewriter, const Node& multiply) {
  if (multiply.params.op != WEFT_OP_MULTIPLY || !is_quantized8(rewriter.value(multiply.outputs[0]).type)) return;
  for (size_t side = 0; side < 2; ++side) {
    const ValueId x = multiply.inputs[1 - side];
    const Node* sigmoid = rewriter.producer(multiply.inputs[side], WEFT_OP_SIGMOID);
    if (!sigmoid || sigmoid->inputs[0] != x) continue;

    ByteTable codes;
    ByteTable table;
    std::iota(codes.begin(), codes.end(), 0);
    (*function_of(rewriter, *sigmoid))({1, codes.size(), {{codes.data()}}, table.data()});
    ElementwiseBlock block{1, codes.size(), {{codes.data()}, {codes.data()}}, table.data()};
    block.inputs[side].data = table.data();
    (*function_of(rewriter, multiply))(block);

    Node silu = multiply;
    silu.params.op = WEFT_OP_SILU;
    silu.kind = &kFunctionKind;
    silu.inputs = {x};
    silu.fusion =
        std::make_shared<Fusion>(Fusion{.function = table_function(table, "silu", *rewriter.target().kernels)});
    rewriter.merge(std::move(silu));
    return;
  }
}

void fuse_epilogue(Rewriter& rewriter, const Node& elementwise) {
  if (elementwise.kind != &kUnaryKind && elementwise.kind != &kBinaryKind && elementwise.kind != &kFunctionKind) return;
  // The later producer first: the earlier one's result would have to wait for it anyway.
  const size_t count = elementwise.inputs.size();
  const size_t first =
      count == 2 && rewriter.position(elementwise.inputs[1]) > rewriter.position(elementwise.inputs[0]);
  if (!append_stage(rewriter, elementwise, first) && count == 2) append_stage(rewriter, elementwise, 1 - first);
}

}  // namespace weft
