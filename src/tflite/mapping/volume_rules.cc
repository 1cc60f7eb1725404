// Convolutions and pooling over three axes, on [batch, depth, height, width, channels].
#include <utility>

#include "model/recipes/windows.h"
#include "tflite/mapping/attributes.h"
#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

using model::Sliding;

constexpr size_t kVolumeRank = 5;

Sliding volume_sliding(const Options& options) {
  return {.strides = {options.depth_stride, options.stride[0], options.stride[1]},
          .dilations = {options.depth_dilation, options.dilation[0], options.dilation[1]},
          .padding = options.padding == Padding::SAME ? Sliding::Padding::kSame : Sliding::Padding::kExplicit};
}

// The filter is [depth, height, width, in, out].
void map_volume_convolution(Site& site) {
  const model::Weights weights{move_axis(site.real_input(1), -1, 0), site.real_input(2)};
  site.set_output(0, site.activate(convolution(site.real_input(0), weights, volume_sliding(site.options()))));
}

// (output's shape, filter [depth, height, width, out, in], x, bias?). Like the shape of TRANSPOSE_CONV, a constant one
// follows an input that has been resized.
void map_transposed_volume_convolution(Site& site) {
  const Value x = site.real_input(2);
  const model::Weights weights{move_axis(site.real_input(1), -2, 0), site.real_input(3)};
  const Integers shape = site.integers(0, "output's shape");
  if (shape.size() != kVolumeRank || x.rank() != kVolumeRank) invalid("the input and the output must have rank 5");
  Sliding sliding = volume_sliding(site.options());
  const bool same = std::exchange(sliding.padding, Sliding::Padding::kExplicit) == Sliding::Padding::kSame;
  for (size_t i = 0; i < 3; ++i) {
    const auto axis = static_cast<int64_t>(i + 1);
    const int64_t stride = positive(sliding.strides[i], "stride");
    const int64_t span = (weights.filter.size(axis) - 1) * positive(sliding.dilations[i], "dilation") + 1;
    // The cells of the output past the last window's start, which a convolution back to the input would see.
    const int64_t tail = same ? (shape[axis] - 1) % stride + 1 : (shape[axis] - span) % stride + span;
    if (!site.input(0).is_constant() && shape[axis] != (x.size(axis) - 1) * stride + tail) {
      invalid("the output's shape does not go with the input's, ", x.shape());
    }
    const int64_t surplus = std::max<int64_t>(span - tail, 0);
    sliding.before.push_back(surplus / 2);
    sliding.after.push_back(surplus - surplus / 2);
    sliding.adjustment.push_back(std::max<int64_t>(tail - span, 0));
  }
  site.set_output(0, site.activate(transposed_convolution(x, weights, sliding)));
}

void map_volume_pooling(Site& site) {
  const Attributes attributes(site.source().custom_options);
  const auto inner_entries = [&](const char* name) {
    const Integers list = attributes.integers(name);
    if (list.size() != kVolumeRank || list.front() != 1 || list.back() != 1) {
      refuse("its option ", name, " must be [1, d, h, w, 1]");
    }
    return Integers(list.begin() + 1, list.end() - 1);
  };
  const std::string padding = attributes.text("padding");
  if (attributes.text("data_format") != "NDHWC") refuse("its data format must be NDHWC");
  if (padding != "SAME" && padding != "VALID") refuse("its padding must be SAME or VALID");
  const Sliding sliding{.size = inner_entries("ksize"),
                        .strides = inner_entries("strides"),
                        .padding = padding == "SAME" ? Sliding::Padding::kSame : Sliding::Padding::kExplicit};
  const Value x = site.real_input(0);
  site.set_output(0, site.op() == WEFT_OP_MAX_POOLING_2D ? max_pool(x, sliding) : average_pool(x, sliding));
}

constexpr Rule kVolumeRules[] = {
    {Builtin::CONV_3D, 1, map_volume_convolution},
    {Builtin::CONV_3D_TRANSPOSE, 1, map_transposed_volume_convolution},
    {Builtin::CUSTOM, 1, map_volume_pooling, WEFT_OP_MAX_POOLING_2D, "MaxPool3D"},
    {Builtin::CUSTOM, 1, map_volume_pooling, WEFT_OP_AVERAGE_POOLING_2D, "AveragePool3D"},
};

}  // namespace

std::span<const Rule> volume_rules() { return kVolumeRules; }

}  // namespace weft::tflite
