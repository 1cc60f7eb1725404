#include "subgraph/graph/node_kind.h"

namespace weft {

extern const NodeKind kUnaryKind, kConvertKind, kBinaryKind, kSelectKind, kReduceKind, kSoftmaxKind, kNormKind,
    kConvolutionKind, kTransposedConvolutionKind, kMatrixKind, kAttentionKind, kRotaryKind, kPoolingKind,
    kArgmaxPoolingKind, kUnpoolingKind, kResizeKind, kReshapeKind, kShapeKind, kTransposeKind, kSliceKind,
    kBroadcastKind, kConcatenateKind, kSplitKind, kPadKind, kGatherKind, kUpdateSliceKind, kSuppressionKind,
    kProposalsKind, kCustomKind, kCumulationKind, kTopKKind, kNonzeroKind, kFourierKind, kRotatePairsKind,
    kRecurrentKind, kGatherElementsKind, kScatterKind, kBitcastKind, kRangeKind;

namespace {

struct Operation {
  weft_op op;
  const char* name;
  const NodeKind& kind;
};

constexpr Operation kOperations[] = {
    {WEFT_OP_ABS, "abs", kUnaryKind},
    {WEFT_OP_NEGATE, "negate", kUnaryKind},
    {WEFT_OP_SQUARE, "square", kUnaryKind},
    {WEFT_OP_SQRT, "sqrt", kUnaryKind},
    {WEFT_OP_RSQRT, "rsqrt", kUnaryKind},
    {WEFT_OP_FLOOR, "floor", kUnaryKind},
    {WEFT_OP_CEIL, "ceil", kUnaryKind},
    {WEFT_OP_ROUND, "round", kUnaryKind},
    {WEFT_OP_TRUNCATE, "truncate", kUnaryKind},
    {WEFT_OP_SIGN, "sign", kUnaryKind},
    {WEFT_OP_EXP, "exp", kUnaryKind},
    {WEFT_OP_LOG, "log", kUnaryKind},
    {WEFT_OP_SIN, "sin", kUnaryKind},
    {WEFT_OP_COS, "cos", kUnaryKind},
    {WEFT_OP_TANH, "tanh", kUnaryKind},
    {WEFT_OP_SIGMOID, "sigmoid", kUnaryKind},
    {WEFT_OP_ELU, "elu", kUnaryKind},
    {WEFT_OP_LEAKY_RELU, "leaky_relu", kUnaryKind},
    {WEFT_OP_GELU, "gelu", kUnaryKind},
    {WEFT_OP_GELU_TANH, "gelu_tanh", kUnaryKind},
    {WEFT_OP_SILU, "silu", kUnaryKind},
    {WEFT_OP_HARD_SWISH, "hard_swish", kUnaryKind},
    {WEFT_OP_CLAMP, "clamp", kUnaryKind},
    {WEFT_OP_LOGICAL_NOT, "logical_not", kUnaryKind},
    {WEFT_OP_CONVERT, "convert", kConvertKind},
    {WEFT_OP_CAST, "cast", kConvertKind},
    {WEFT_OP_ERF, "erf", kUnaryKind},
    {WEFT_OP_SOFTPLUS, "softplus", kUnaryKind},
    {WEFT_OP_TAN, "tan", kUnaryKind},
    {WEFT_OP_ASIN, "asin", kUnaryKind},
    {WEFT_OP_ACOS, "acos", kUnaryKind},
    {WEFT_OP_ATAN, "atan", kUnaryKind},
    {WEFT_OP_SINH, "sinh", kUnaryKind},
    {WEFT_OP_COSH, "cosh", kUnaryKind},
    {WEFT_OP_ASINH, "asinh", kUnaryKind},
    {WEFT_OP_ACOSH, "acosh", kUnaryKind},
    {WEFT_OP_ATANH, "atanh", kUnaryKind},
    {WEFT_OP_BITWISE_NOT, "bitwise_not", kUnaryKind},
    {WEFT_OP_ADD, "add", kBinaryKind},
    {WEFT_OP_SUBTRACT, "subtract", kBinaryKind},
    {WEFT_OP_MULTIPLY, "multiply", kBinaryKind},
    {WEFT_OP_DIVIDE, "divide", kBinaryKind},
    {WEFT_OP_MINIMUM, "minimum", kBinaryKind},
    {WEFT_OP_MAXIMUM, "maximum", kBinaryKind},
    {WEFT_OP_SQUARED_DIFFERENCE, "squared_difference", kBinaryKind},
    {WEFT_OP_POWER, "power", kBinaryKind},
    {WEFT_OP_COPY_SIGN, "copy_sign", kBinaryKind},
    {WEFT_OP_FLOOR_DIVIDE, "floor_divide", kBinaryKind},
    {WEFT_OP_PRELU, "prelu", kBinaryKind},
    {WEFT_OP_EQUAL, "equal", kBinaryKind},
    {WEFT_OP_NOT_EQUAL, "not_equal", kBinaryKind},
    {WEFT_OP_LESS, "less", kBinaryKind},
    {WEFT_OP_LESS_EQUAL, "less_equal", kBinaryKind},
    {WEFT_OP_GREATER, "greater", kBinaryKind},
    {WEFT_OP_GREATER_EQUAL, "greater_equal", kBinaryKind},
    {WEFT_OP_LOGICAL_AND, "logical_and", kBinaryKind},
    {WEFT_OP_LOGICAL_OR, "logical_or", kBinaryKind},
    {WEFT_OP_SELECT, "select", kSelectKind},
    {WEFT_OP_FLOOR_MODULO, "floor_modulo", kBinaryKind},
    {WEFT_OP_REMAINDER, "remainder", kBinaryKind},
    {WEFT_OP_ATAN2, "atan2", kBinaryKind},
    {WEFT_OP_BITWISE_AND, "bitwise_and", kBinaryKind},
    {WEFT_OP_BITWISE_OR, "bitwise_or", kBinaryKind},
    {WEFT_OP_BITWISE_XOR, "bitwise_xor", kBinaryKind},
    {WEFT_OP_SHIFT_LEFT, "shift_left", kBinaryKind},
    {WEFT_OP_SHIFT_RIGHT, "shift_right", kBinaryKind},
    {WEFT_OP_REDUCE_SUM, "reduce_sum", kReduceKind},
    {WEFT_OP_REDUCE_MEAN, "reduce_mean", kReduceKind},
    {WEFT_OP_REDUCE_PRODUCT, "reduce_product", kReduceKind},
    {WEFT_OP_REDUCE_MIN, "reduce_min", kReduceKind},
    {WEFT_OP_REDUCE_MAX, "reduce_max", kReduceKind},
    {WEFT_OP_REDUCE_SUM_OF_SQUARES, "reduce_sum_of_squares", kReduceKind},
    {WEFT_OP_REDUCE_MEAN_OF_SQUARES, "reduce_mean_of_squares", kReduceKind},
    {WEFT_OP_ARG_MIN, "arg_min", kReduceKind},
    {WEFT_OP_ARG_MAX, "arg_max", kReduceKind},
    {WEFT_OP_CUMULATIVE_SUM, "cumulative_sum", kCumulationKind},
    {WEFT_OP_CUMULATIVE_PRODUCT, "cumulative_product", kCumulationKind},
    {WEFT_OP_TOP_K, "top_k", kTopKKind},
    {WEFT_OP_NONZERO, "nonzero", kNonzeroKind},
    {WEFT_OP_FOURIER_TRANSFORM, "fourier_transform", kFourierKind},
    {WEFT_OP_SOFTMAX, "softmax", kSoftmaxKind},
    {WEFT_OP_LOG_SOFTMAX, "log_softmax", kSoftmaxKind},
    {WEFT_OP_LAYER_NORM, "layer_norm", kNormKind},
    {WEFT_OP_RMS_NORM, "rms_norm", kNormKind},
    {WEFT_OP_L2_NORM, "l2_norm", kNormKind},
    {WEFT_OP_GROUP_NORM, "group_norm", kNormKind},
    {WEFT_OP_CONVOLUTION_2D, "convolution_2d", kConvolutionKind},
    {WEFT_OP_DEPTHWISE_CONVOLUTION_2D, "depthwise_convolution_2d", kConvolutionKind},
    {WEFT_OP_TRANSPOSED_CONVOLUTION_2D, "transposed_convolution_2d", kTransposedConvolutionKind},
    {WEFT_OP_FULLY_CONNECTED, "fully_connected", kMatrixKind},
    {WEFT_OP_MATRIX_MULTIPLY, "matrix_multiply", kMatrixKind},
    {WEFT_OP_ATTENTION, "attention", kAttentionKind},
    {WEFT_OP_ROTARY_EMBEDDING, "rotary_embedding", kRotaryKind},
    {WEFT_OP_ROTATE_PAIRS, "rotate_pairs", kRotatePairsKind},
    {WEFT_OP_RNN, "rnn", kRecurrentKind},
    {WEFT_OP_GRU, "gru", kRecurrentKind},
    {WEFT_OP_LSTM, "lstm", kRecurrentKind},
    {WEFT_OP_MAX_POOLING_2D, "max_pooling_2d", kPoolingKind},
    {WEFT_OP_AVERAGE_POOLING_2D, "average_pooling_2d", kPoolingKind},
    {WEFT_OP_ARGMAX_POOLING_2D, "argmax_pooling_2d", kArgmaxPoolingKind},
    {WEFT_OP_UNPOOLING_2D, "unpooling_2d", kUnpoolingKind},
    {WEFT_OP_RESIZE_BILINEAR_2D, "resize_bilinear_2d", kResizeKind},
    {WEFT_OP_RESIZE_NEAREST_2D, "resize_nearest_2d", kResizeKind},
    {WEFT_OP_COPY, "copy", kReshapeKind},
    {WEFT_OP_RESHAPE, "reshape", kReshapeKind},
    {WEFT_OP_SQUEEZE, "squeeze", kReshapeKind},
    {WEFT_OP_EXPAND_DIMS, "expand_dims", kReshapeKind},
    {WEFT_OP_SHAPE, "shape", kShapeKind},
    {WEFT_OP_TRANSPOSE, "transpose", kTransposeKind},
    {WEFT_OP_DEPTH_TO_SPACE, "depth_to_space", kTransposeKind},
    {WEFT_OP_SPACE_TO_DEPTH, "space_to_depth", kTransposeKind},
    {WEFT_OP_CHANNEL_SHUFFLE, "channel_shuffle", kTransposeKind},
    {WEFT_OP_SLICE, "slice", kSliceKind},
    {WEFT_OP_BROADCAST, "broadcast", kBroadcastKind},
    {WEFT_OP_CONCATENATE, "concatenate", kConcatenateKind},
    {WEFT_OP_STACK, "stack", kConcatenateKind},
    {WEFT_OP_SPLIT, "split", kSplitKind},
    {WEFT_OP_UNSTACK, "unstack", kSplitKind},
    {WEFT_OP_PAD, "pad", kPadKind},
    {WEFT_OP_GATHER, "gather", kGatherKind},
    {WEFT_OP_GATHER_ND, "gather_nd", kGatherKind},
    {WEFT_OP_UPDATE_SLICE, "update_slice", kUpdateSliceKind},
    {WEFT_OP_GATHER_ELEMENTS, "gather_elements", kGatherElementsKind},
    {WEFT_OP_SCATTER_ELEMENTS, "scatter_elements", kScatterKind},
    {WEFT_OP_SCATTER_ND, "scatter_nd", kScatterKind},
    {WEFT_OP_BITCAST, "bitcast", kBitcastKind},
    {WEFT_OP_RANGE, "range", kRangeKind},
    {WEFT_OP_NON_MAX_SUPPRESSION, "non_max_suppression", kSuppressionKind},
    {WEFT_OP_REGION_PROPOSALS, "region_proposals", kProposalsKind},
    {WEFT_OP_CUSTOM, "custom", kCustomKind},
};

const Operation* find_operation(weft_op op) {
  for (const Operation& operation : kOperations) {
    if (operation.op == op) return &operation;
  }
  return nullptr;
}

}  // namespace

const NodeKind* kind_of(weft_op op) {
  const Operation* operation = find_operation(op);
  return operation ? &operation->kind : nullptr;
}

}  // namespace weft

const char* weft_op_name(weft_op op) noexcept {
  const weft::Operation* operation = weft::find_operation(op);
  return operation ? operation->name : "unknown";
}
