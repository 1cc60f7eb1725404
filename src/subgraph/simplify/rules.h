#pragma once

#include "subgraph/simplify/rewriter.h"

namespace weft {

// Zero padding of height and width becomes a convolution's own.
void fold_pad(Rewriter& rewriter, const Node& convolution);
// A clamp becomes its producer's bounds.
void fold_clamp(Rewriter& rewriter, const Node& clamp);
// x * sigmoid(x) becomes SiLU, or for 8 bits one table that keeps both roundings.
void fuse_silu(Rewriter& rewriter, const Node& multiply);
// An elementwise node becomes a stage of the epilogue of the convolution or matrix product before it.
void fuse_epilogue(Rewriter& rewriter, const Node& elementwise);
// The spelled-out forms of layer norm and RMS norm become one node, with the scale and shift that follow.
void fuse_norm(Rewriter& rewriter, const Node& last);
// softmax(q k * scale + mask) v becomes attention, and the transposes around that become its strides.
void fuse_attention(Rewriter& rewriter, const Node& mix);
void fold_input_transposes(Rewriter& rewriter, const Node& attention);
void fold_output_transpose(Rewriter& rewriter, const Node& transpose);
// The parts of a concatenation of channels are written where it would copy them.
void concatenate_in_place(Rewriter& rewriter, const Node& concatenate);

}  // namespace weft
