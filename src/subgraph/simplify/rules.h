// The rules. Each is offered a node, and does nothing unless that node ends its pattern. simplify.cc has their order,
// and which of them run at create.
#pragma once

#include "subgraph/simplify/rewriter.h"

namespace weft {

// ---- redundancy.cc
// A copy, a conversion to the same encoding, or a product with 1 goes.
void drop_identity(Rewriter& rewriter, const Node& node);
// x to the power of 2 becomes a square.
void simplify_square(Rewriter& rewriter, const Node& power);
// A node that repeats an earlier one goes. The rule serves for one pass.
Rewriter::Rule repeated_node_remover();

// ---- transposes.cc
// Two transposes in a row become one, or none.
void merge_transposes(Rewriter& rewriter, const Node& transpose);
// A transpose moves past the node after it, where that may let it cancel. The rule serves for the next pass.
Rewriter::Rule transpose_sinker(const Rewriter& rewriter);
// The same wherever it adds no work.
void sink_transpose_for_free(Rewriter& rewriter, const Node& node);

// ---- movement.cc
// A run of reshapes and transposes gets at most one transpose.
void merge_movement(Rewriter& rewriter, const Node& transpose);
// A transpose of a product's computed right side becomes its `transpose_b`.
void absorb_operand_transpose(Rewriter& rewriter, const Node& product);
// An elementwise node moves before the reshapes that part it from a node which it could join.
void sink_reshapes(Rewriter& rewriter, const Node& elementwise);

// ---- activation.cc
// GELU in both forms, SiLU, sigmoid and hard swish, however they are spelt.
void recognise_activation(Rewriter& rewriter, const Node& last);

// ---- norm.cc
// Layer, RMS and group norms, however they are spelt.
void recognise_norm(Rewriter& rewriter, const Node& last);
// A norm over the rows of a transposed image becomes a group norm of the image.
void normalise_before_transposes(Rewriter& rewriter, const Node& norm);
// A product with a vector becomes a norm's scale, and a sum with one its shift.
void absorb_scale_or_shift(Rewriter& rewriter, const Node& last);

// ---- rotary.cc
// Pairs of channels that are sliced apart, turned and joined again become one node.
void recognise_rotary(Rewriter& rewriter, const Node& last);

// ---- attention.cc
// softmax(q k * scale + mask) v becomes attention.
void recognise_attention(Rewriter& rewriter, const Node& mix);
// The movement before and after attention becomes its strides.
void absorb_input_movement(Rewriter& rewriter, const Node& attention);
void absorb_output_movement(Rewriter& rewriter, const Node& transpose);

// ---- weights.cc
// A constant scale or shift after a product, such as a batch norm, moves into the filter and the bias.
void fold_scale_or_shift(Rewriter& rewriter, const Node& last);

// ---- quantized.cc
// Elements move as codes, and are dequantised afterwards.
void sink_dequantize(Rewriter& rewriter, const Node& movement);
// Dequantise, a float operation, quantise becomes the integer operation.
void compute_on_codes(Rewriter& rewriter, const Node& quantize);

// ---- fold.cc
// Zero padding of height and width becomes a convolution's own.
void fold_pad(Rewriter& rewriter, const Node& convolution);
// A clamp becomes its producer's bounds.
void fold_clamp(Rewriter& rewriter, const Node& clamp);
// The parts of a concatenation of channels are written where it would copy them.
void concatenate_in_place(Rewriter& rewriter, const Node& concatenate);

// ---- elementwise.cc
// On 8 bits, x * sigmoid(x) becomes one table that keeps both roundings.
void tabulate_silu(Rewriter& rewriter, const Node& multiply);
// An elementwise node becomes a stage of the epilogue of the convolution or matrix product before it.
void fuse_epilogue(Rewriter& rewriter, const Node& elementwise);

}  // namespace weft
