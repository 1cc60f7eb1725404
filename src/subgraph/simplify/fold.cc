// Rules that turn a node into a parameter of its neighbours.
#include <algorithm>

#include "base/window.h"
#include "subgraph/kinds/weighted.h"
#include "subgraph/simplify/rules.h"

namespace weft {

void fold_pad(Rewriter& rewriter, const Node& convolution) {
  const Node* pad = convolution.kind == &kConvolutionKind ? rewriter.sole_producer(convolution.inputs[0]) : nullptr;
  if (!pad || pad->params.op != WEFT_OP_PAD || pad->inputs.size() > 1) return;
  const weft_pad& added = pad->params.pad;
  const Value &bare = rewriter.value(pad->inputs[0]), &padded = rewriter.value(pad->outputs[0]);
  if (added.mode != WEFT_PAD_CONSTANT || added.value != 0 || bare.shape.elements() == 0 ||
      !same_encoding(bare, padded) || bare.shape[0] != padded.shape[0] || bare.shape[3] != padded.shape[3]) {
    return;
  }
  const Shape& filter = rewriter.value(convolution.inputs[1]).shape;
  const Window window = *resolve_window(convolution.params.window, {filter[1], filter[2]}, padded.shape);
  Node merged = convolution;
  weft_window& own = merged.params.window;
  own.padding = WEFT_PADDING_EXPLICIT;
  for (size_t i = 0; i < 2; ++i) {
    const WindowAxis& axis = i ? window.x : window.y;
    const ptrdiff_t overhang = axis.origin(axis.output - 1) + static_cast<ptrdiff_t>(axis.span() - axis.input);
    own.pad_before[i] = axis.pad_before + added.before[1 + i];
    own.pad_after[i] = std::max<ptrdiff_t>(overhang, 0) + added.after[1 + i];
  }
  merged.inputs[0] = pad->inputs[0];
  merged.fusion = extend_fusion(convolution, *pad);
  rewriter.merge(std::move(merged));
}

void fold_clamp(Rewriter& rewriter, const Node& clamp) {
  const Node* producer = clamp.params.op == WEFT_OP_CLAMP ? rewriter.sole_producer(clamp.inputs[0]) : nullptr;
  if (!producer || !producer->kind->takes_bounds || producer->outputs.size() != 1) return;
  // Each of many clamps would copy all inputs of a wide concatenation.
  constexpr size_t kMostInputs = 64;
  if (producer->inputs.size() > kMostInputs) return;
  const NodeView node = rewriter.view(clamp);
  if (!same_encoding(node.input(0), node.output()) || !is_real_valued(node.output().type)) return;
  // A cast applies its bounds to codes, not to real values.
  if (producer->params.op == WEFT_OP_CAST && is_quantized8(node.output().type)) return;
  const Bounds inner = Bounds::of(producer->params.bounds), outer = node.bounds();
  Node merged = *producer;
  merged.params.bounds = {true, std::clamp(inner.min, outer.min, outer.max),
                          std::clamp(inner.max, outer.min, outer.max)};
  // Some operations of a kind that takes bounds do not.
  if (!merged.kind->check(rewriter.view(merged)).ok()) return;
  merged.fusion = extend_fusion(*producer, clamp);
  rewriter.merge(std::move(merged));
}

void concatenate_in_place(Rewriter& rewriter, const Node& concatenate) {
  if (concatenate.params.op != WEFT_OP_CONCATENATE || concatenate.params.bounds.enabled) return;
  const NodeView node = rewriter.view(concatenate);
  const size_t rank = node.output().shape.rank;
  if (*resolve_axis(node.params.axis, rank) + 1 != rank) return;
  for (size_t i = 0, channel = 0; i < node.input_count(); channel += node.input(i++).shape.channels()) {
    const Node* producer = rewriter.producer(node.input_id(i));
    // Narrower parts would share cache lines, and make every kernel that touches them run on tails.
    const bool wide = node.input(i).pixel_bytes() >= kAlignment;
    if (wide && producer && producer->kind->takes_pixel_strides && producer->kind != concatenate.kind &&
        same_encoding(node.input(i), node.output())) {
      rewriter.place_inside(node.input_id(i), node.output_id(), channel);
    }
  }
}

}  // namespace weft
