// From the file's option tables to the neutral options.
#include "tflite/reader/parse.h"

namespace weft::tflite {
namespace {

template <class Table>
Options window_options(const Table& table) {
  Options options{.activation = table.activation(), .padding = table.padding()};
  options.stride = {table.stride_h(), table.stride_w()};
  if constexpr (requires { table.dilation_h(); }) options.dilation = {table.dilation_h(), table.dilation_w()};
  if constexpr (requires { table.stride_d(); }) {
    options.depth_stride = table.stride_d();
    options.depth_dilation = table.dilation_d();
  }
  if constexpr (requires { table.height(); }) options.window = {table.height(), table.width()};
  return options;
}

template <class Table>
Options resize_options(const Table& table) {
  return {.align_corners = table.align_corners(), .half_pixel = table.half_pixel()};
}

template <class Table>
Options recurrent_options(const Table& table) {
  Options options{.activation = table.activation()};
  Recurrence& recurrence = options.recurrence;
  if constexpr (requires { table.cell_clip(); }) {
    recurrence.cell_clip = table.cell_clip();
    recurrence.projection_clip = table.projection_clip();
  }
  if constexpr (requires { table.rank(); }) recurrence.rank = table.rank();
  if constexpr (requires { table.time_major(); }) recurrence.time_major = table.time_major();
  if constexpr (requires { table.merge_outputs(); }) recurrence.merge_outputs = table.merge_outputs();
  if constexpr (requires { table.kernel(); }) recurrence.basic_kernel = table.kernel() != 0;
  if constexpr (requires { table.diagonal(); }) recurrence.diagonal = table.diagonal();
  return options;
}

template <class Table>
std::vector<Integers> indexing_lists(const Table& table, CopyBudget& budget) {
  return {budget.copy(table.window_axes()),
          budget.copy(table.collapsed_axes()),
          budget.copy(table.indexed_axes()),
          {table.index_axis()}};
}

Options later_options(const schema::Operator& op, CopyBudget& budget) {
  if (const auto* t = op.later_options_as_StableHLOComposite()) return {.graphs = {t->graph()}};
  if (const auto* t = op.later_options_as_StablehloCase()) return {.graphs = budget.copy(t->graphs())};
  if (const auto* t = op.later_options_as_StablehloPad()) {
    return {.lists = {budget.copy(t->before()), budget.copy(t->after()), budget.copy(t->between())}};
  }
  if (const auto* t = op.later_options_as_StablehloScatter()) {
    return {.lists = indexing_lists(*t, budget), .graphs = {t->graph()}};
  }
  if (const auto* t = op.later_options_as_StablehloGather()) {
    Options options{.lists = indexing_lists(*t, budget)};
    options.lists.push_back(budget.copy(t->sizes()));
    return options;
  }
  if (const auto* t = op.later_options_as_StablehloReduceWindow()) {
    return {.lists = {budget.copy(t->sizes()), budget.copy(t->strides()), budget.copy(t->input_dilations()),
                      budget.copy(t->window_dilations()), budget.copy(t->margins())},
            .graphs = {t->graph()}};
  }
  return {};
}

}  // namespace

Options parse_options(const schema::Operator& op, CopyBudget& budget) {
  if (const auto* t = op.options_as_Conv2D()) return window_options(*t);
  if (const auto* t = op.options_as_DepthwiseConv2D()) return window_options(*t);
  if (const auto* t = op.options_as_TransposeConv()) return window_options(*t);
  if (const auto* t = op.options_as_Pool2D()) return window_options(*t);
  if (const auto* t = op.options_as_ResizeBilinear()) return resize_options(*t);
  if (const auto* t = op.options_as_ResizeNearestNeighbor()) return resize_options(*t);
  if (const auto* t = op.options_as_Add()) return {.activation = t->activation()};
  if (const auto* t = op.options_as_Sub()) return {.activation = t->activation()};
  if (const auto* t = op.options_as_Mul()) return {.activation = t->activation()};
  if (const auto* t = op.options_as_Div()) return {.activation = t->activation()};
  if (const auto* t = op.options_as_L2Norm()) return {.activation = t->activation()};
  if (const auto* t = op.options_as_Concatenation()) return {.activation = t->activation(), .axis = t->axis()};
  if (const auto* t = op.options_as_Pack()) return {.axis = t->axis()};
  if (const auto* t = op.options_as_Unpack()) return {.axis = t->axis()};
  if (const auto* t = op.options_as_OneHot()) return {.axis = t->axis()};
  if (const auto* t = op.options_as_Gather()) return {.axis = t->axis(), .batch_dims = t->batch_dims()};
  if (const auto* t = op.options_as_SpaceToDepth()) return {.block_size = t->block_size()};
  if (const auto* t = op.options_as_DepthToSpace()) return {.block_size = t->block_size()};
  if (const auto* t = op.options_as_Reshape()) return {.dims = budget.copy(t->dims())};
  if (const auto* t = op.options_as_Squeeze()) return {.dims = budget.copy(t->dims())};
  if (const auto* t = op.options_as_LeakyRelu()) return {.alpha = t->alpha()};
  if (const auto* t = op.options_as_Softmax()) return {.beta = t->beta()};
  if (const auto* t = op.options_as_Reducer()) return {.keep_dims = t->keep_dims()};
  if (const auto* t = op.options_as_MirrorPad()) return {.symmetric = t->mode() == 1};
  if (const auto* t = op.options_as_Gelu()) return {.approximate = t->approximate()};
  if (const auto* t = op.options_as_BatchMatMul()) {
    return {.transpose_a = t->transpose_a(), .transpose_b = t->transpose_b()};
  }
  if (const auto* t = op.options_as_FullyConnected()) {
    return {.activation = t->activation(),
            .keep_dims = t->keep_dims(),
            .shuffled_weights = t->weights_format() != 0,
            .has_quant_spec = t->quant_spec() && t->quant_spec()->size() != 0};
  }
  if (const auto* t = op.options_as_StridedSlice()) {
    return {.masks = {t->begin_mask(), t->end_mask(), t->ellipsis_mask(), t->new_axis_mask(), t->shrink_mask(),
                      t->offset()}};
  }
  if (const auto* t = op.options_as_Conv3D()) return window_options(*t);
  if (const auto* t = op.options_as_SVDF()) return recurrent_options(*t);
  if (const auto* t = op.options_as_RNN()) return recurrent_options(*t);
  if (const auto* t = op.options_as_SequenceRNN()) return recurrent_options(*t);
  if (const auto* t = op.options_as_BidirectionalSequenceRNN()) return recurrent_options(*t);
  if (const auto* t = op.options_as_LSTM()) return recurrent_options(*t);
  if (const auto* t = op.options_as_UnidirectionalSequenceLSTM()) return recurrent_options(*t);
  if (const auto* t = op.options_as_BidirectionalSequenceLSTM()) return recurrent_options(*t);
  if (const auto* t = op.options_as_Cumsum()) return {.exclusive = t->exclusive(), .reverse = t->reverse()};
  if (const auto* t = op.options_as_Bucketize()) return {.boundaries = budget.copy(t->boundaries())};
  if (const auto* t = op.options_as_ReverseSequence()) {
    return {.axis = t->sequence_axis(), .batch_axis = t->batch_axis()};
  }
  if (const auto* t = op.options_as_LocalResponseNormalization()) {
    return {.radius = t->radius(), .alpha = t->alpha(), .beta = t->beta(), .bias = t->bias()};
  }
  if (const auto* t = op.options_as_FakeQuant()) {
    return {.bits = t->bits(), .min = t->min(), .max = t->max(), .narrow_range = t->narrow_range()};
  }
  if (const auto* t = op.options_as_Random()) {
    return {.seeds = {static_cast<int32_t>(t->seed()), static_cast<int32_t>(t->stream())}};
  }
  if (const auto* t = op.options_as_EmbeddingLookupSparse()) return {.combiner = static_cast<Combiner>(t->combiner())};
  if (const auto* t = op.options_as_If()) return {.graphs = {t->then_graph(), t->else_graph()}};
  if (const auto* t = op.options_as_While()) return {.graphs = {t->condition_graph(), t->body_graph()}};
  if (const auto* t = op.options_as_CallOnce()) return {.graphs = {t->graph()}};
  if (const auto* t = op.options_as_VarHandle()) {
    return {.container = budget.copy(t->container()), .variable_name = budget.copy(t->name())};
  }
  return later_options(op, budget);
}

}  // namespace weft::tflite
