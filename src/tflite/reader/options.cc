// From the file's option tables to the neutral options.
#include <algorithm>

#include "tflite/reader/parse.h"
#include "weft.h"

namespace weft::tflite {
namespace {

// One entry past the limit is enough for the mapping to refuse the list.
std::vector<int32_t> short_list(const flatbuffers::Vector<int32_t>* list) {
  if (!list) return {};
  return {list->begin(), list->begin() + std::min<uint32_t>(list->size(), WEFT_MAX_RANK + 1)};
}

template <class Table>
Options window_options(const Table& table) {
  Options options{.activation = table.activation(), .padding = table.padding()};
  options.stride = {table.stride_h(), table.stride_w()};
  if constexpr (requires { table.dilation_h(); }) options.dilation = {table.dilation_h(), table.dilation_w()};
  if constexpr (requires { table.height(); }) options.window = {table.height(), table.width()};
  return options;
}

template <class Table>
Options resize_options(const Table& table) {
  return {.align_corners = table.align_corners(), .half_pixel = table.half_pixel()};
}

}  // namespace

Options parse_options(const schema::Operator& op) {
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
  if (const auto* t = op.options_as_Reshape()) return {.dims = short_list(t->dims())};
  if (const auto* t = op.options_as_Squeeze()) return {.dims = short_list(t->dims())};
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
  return {};
}

}  // namespace weft::tflite
