#include "tflite/mapping/constants.h"

#include <cmath>
#include <cstring>

#include "model/keys.h"
#include "model/nodes.h"
#include "tflite/mapping/numbers.h"
#include "tflite/mapping/sparse.h"

namespace weft::tflite {
namespace {

using model::derived_key;
using model::Value;

std::optional<weft_type> code_type(Type type) {
  switch (type) {
    case Type::INT8: return WEFT_QI8;
    case Type::UINT8: return WEFT_QU8;
    case Type::INT4: return WEFT_QI4;
    case Type::UINT4: return WEFT_QU4;
    case Type::INT2: return WEFT_QI2;
    case Type::INT16: return WEFT_QI16;
    default: return std::nullopt;
  }
}

uint64_t key_of_elements(const Tensor& tensor) {
  uint64_t key = derived_key(derived_key(tensor.key, static_cast<uint64_t>(tensor.type)), tensor.dims);
  if (!tensor.sparse) return key;
  key = derived_key(derived_key(key, tensor.sparse->order), tensor.sparse->block_axes);
  for (const SparseLayout::Level& level : tensor.sparse->levels) {
    key = derived_key(key, level.dense ? level.dense_size : 0);
    key = derived_key(derived_key(key, level.segments), level.indices);
  }
  return key;
}

// Signatures that share weights have a tensor each on one buffer, so the key speaks of contents and not of tensors.
uint64_t key_of_values(const Graph& graph, const Tensor& tensor) {
  const Scales& scales = tensor.scales;
  uint64_t key = derived_key(key_of_elements(tensor), scales.axis);
  key = derived_key(derived_key(derived_key(key, scales.values), scales.zero_points), scales.block_shape);
  for (const int holder : {scales.scale_tensor, scales.zero_point_tensor}) {
    if (holder == kAbsent) continue;
    const uint64_t part = key_of_elements(graph.tensors[holder]);
    key = part == 0 ? 0 : derived_key(key, part);
  }
  return key;
}

weft_status load_real_values(void* context, void* destination, size_t /*bytes*/) {
  static_cast<const CodedArray*>(context)->write_real_values(static_cast<float*>(destination));
  return WEFT_OK;
}

class ConstantDefiner {
 public:
  ConstantDefiner(const Graph& graph, int index, Use use, model::Builder& builder)
      : graph_(graph), index_(index), tensor_(graph.tensors[index]), use_(use), builder_(builder) {}

  Value define() {
    const bool scaled = tensor_.scales.any() && code_type(tensor_.type);
    const std::optional<Encoding> encoding = encoding_of(tensor_);
    if (tensor_.obstacle || (!encoding && bit_width(tensor_.type) == 0)) refuse(explain_unusable(graph_, index_));
    if (encoding && !scaled) return as_stored(*encoding, elements(index_));

    const CodedArray array = coded_array();
    if (const Value codes = scaled ? try_as_codes(array) : Value()) return codes;
    const Value real = expanded(array);
    return scaled || bit_width(tensor_.type) >= 8 ? real : cast(real, WEFT_I8);
  }

 private:
  weft_tensor described(weft_type type) const {
    const bool keyed = use_ != Use::kSubgraph;
    return {.type = type, .shape = declared_shape(tensor_), .key = keyed ? key_of_values(graph_, tensor_) : 0};
  }

  // Dense, and checked against the shape.
  Numbers elements(int index) {
    if (index == kAbsent) return {};
    const Tensor& tensor = graph_.tensors[index];
    const size_t bits = tensor.type == Type::COMPLEX64 ? 64 : bit_width(tensor.type);
    if (!tensor.constant || bits == 0) refuse(tensor_label(graph_, index), " must hold constant numbers");
    const size_t count = model::element_count(declared_shape(tensor));
    if (count > SIZE_MAX / 64) refuse(tensor_label(graph_, index), " is too large");
    const size_t bytes = (count * bits + 7) / 8;
    if (tensor.sparse && count != 0) {
      if (bits < 8) refuse(tensor_label(graph_, index), " is sparse and has ", bits, " bits");
      uint8_t* dense = builder_.allocate(bytes);
      if (!scatter_sparse(tensor, bits / 8, dense)) {
        damaged("the sparse layout of ", tensor_label(graph_, index), " does not fit its shape and data");
      }
      return {tensor.type, dense, count};
    }
    if (tensor.data.size() < bytes) {
      damaged(tensor_label(graph_, index), " has ", tensor.data.size(), " bytes, but its shape needs ", bytes);
    }
    return {tensor.type, tensor.data.data(), count};
  }

  Value as_stored(const Encoding& encoding, const Numbers& codes) {
    weft_tensor tensor = described(encoding.type);
    tensor.quantization = encoding.quantization;
    tensor.data = builder_.rows_on_bytes(codes.data, tensor.type, tensor.shape);
    tensor.persistent = use_ != Use::kSubgraph && tensor.data == tensor_.data.data();
    return builder_.constant(tensor);
  }

  std::vector<int32_t> block_sides() const {
    const Scales& scales = tensor_.scales;
    const size_t rank = tensor_.dims.size();
    if (scales.scale_tensor != kAbsent) {
      std::vector<int32_t> sides = scales.block_shape;
      if (sides.size() > rank || std::ranges::any_of(sides, [](int32_t side) { return side <= 0; })) {
        refuse(tensor_label(graph_, index_), " needs blocks with positive sides and no more axes than itself");
      }
      sides.insert(sides.begin(), rank - sides.size(), 1);
      return sides;
    }
    std::vector<int32_t> sides(rank, INT32_MAX);
    if (scales.values.size() <= 1) return sides;
    if (static_cast<size_t>(scales.axis) >= rank) refuse(tensor_label(graph_, index_), " has no axis ", scales.axis);
    sides[scales.axis] = 1;
    return sides;
  }

  CodedArray coded_array() {
    static constexpr float kUnitScale = 1;
    const Scales& scales = tensor_.scales;
    CodedArray array{.codes = elements(index_), .shape = declared_shape(tensor_)};
    array.block = declared_shape({.dims = block_sides()});
    if (scales.scale_tensor != kAbsent) {
      array.scales = elements(scales.scale_tensor);
      array.zero_points = elements(scales.zero_point_tensor);
    } else if (scales.any()) {
      array.scales = {Type::FLOAT32, scales.values.data(), scales.values.size()};
      array.zero_points = {Type::INT64, scales.zero_points.data(), scales.zero_points.size()};
    } else {
      array.scales = {Type::FLOAT32, &kUnitScale, 1};
    }
    const size_t blocks = array.block_count();
    const auto fits = [&](const Numbers& numbers) { return numbers.count == 1 || numbers.count == blocks; };
    if (array.codes.count != 0 && !(fits(array.scales) && (array.zero_points.count == 0 || fits(array.zero_points)))) {
      refuse(tensor_label(graph_, index_), " has ", array.scales.count, " scales and ", array.zero_points.count,
             " zero points for ", blocks, " channels or blocks");
    }
    return array;
  }

  const void* aligned_scales(const Numbers& scales) {
    const size_t size = bit_width(scales.type) / 8;
    if (reinterpret_cast<uintptr_t>(scales.data) % size == 0) return scales.data;
    return std::memcpy(builder_.allocate(scales.count * size), scales.data, scales.count * size);
  }

  // Fails for one that is not a whole number.
  bool attach_zero_points(const CodedArray& array, weft_quantization& quantization) {
    std::vector<int32_t> zero_points(array.zero_points.count);
    for (size_t i = 0; i < zero_points.size(); ++i) {
      const double given = array.zero_points[i];
      if (given != std::clamp<double>(std::trunc(given), INT32_MIN, INT32_MAX)) return false;
      zero_points[i] = static_cast<int32_t>(given);
    }
    if (std::ranges::adjacent_find(zero_points, std::not_equal_to()) == zero_points.end()) {
      quantization.zero_point = zero_points.empty() ? 0 : zero_points[0];
      return true;
    }
    auto* kept = reinterpret_cast<int32_t*>(builder_.allocate(zero_points.size() * sizeof(int32_t)));
    std::ranges::copy(zero_points, kept);
    quantization.zero_points = kept;
    return zero_points.size() == array.scales.count;
  }

  // None if weft.h has no way to say it.
  std::optional<weft_quantization> quantization_of(const CodedArray& array) {
    const std::optional<Encoding> scale_type = encoding_of({.type = array.scales.type});
    weft_quantization quantization{};
    if (!scale_type || !model::is_float(scale_type->type) || array.scales.count == 0) return std::nullopt;
    if (!attach_zero_points(array, quantization)) return std::nullopt;
    if (array.scales.count == 1) {
      quantization.scale = static_cast<float>(array.scales[0]);
      return quantization;
    }
    quantization.scale_count = array.scales.count;
    quantization.scales = aligned_scales(array.scales);
    quantization.scale_type = scale_type->type;
    if (tensor_.scales.scale_tensor == kAbsent) {
      quantization.axis = tensor_.scales.axis;
      return quantization;
    }
    // A block must be a run within one row or one column of a matrix.
    if (array.shape.rank != 2 || (array.block.dims[0] != 1 && array.block.dims[1] != 1)) return std::nullopt;
    quantization.axis = array.block.dims[0] == 1 ? 0 : 1;
    const size_t length = array.block.dims[1 - quantization.axis];
    if (length < array.shape.dims[1 - quantization.axis]) quantization.block_size = length;
    return quantization;
  }

  Value try_as_codes(const CodedArray& array) {
    const std::optional<weft_type> type = code_type(tensor_.type);
    const std::optional<weft_quantization> quantization = quantization_of(array);
    if (!type || !quantization) return {};
    try {
      return as_stored({*type, *quantization}, array.codes);
    } catch (const model::Error& error) {
      if (!is_refusal(error)) throw;
      return {};
    }
  }

  Value expanded(const CodedArray& array) {
    weft_tensor tensor = described(WEFT_F32);
    if (array.codes.count <= WEFT_MAX_KNOWN_ELEMENTS) {
      auto* values = reinterpret_cast<float*>(builder_.allocate(array.codes.count * sizeof(float)));
      array.write_real_values(values);
      tensor.data = values;
    } else {
      tensor.loader = {load_real_values, new (builder_.allocate(sizeof array)) CodedArray(array)};
    }
    return builder_.constant(tensor);
  }

  const Graph& graph_;
  int index_;
  const Tensor& tensor_;
  Use use_;
  model::Builder& builder_;
};

}  // namespace

Value define_constant(const Graph& graph, int tensor, Use use, model::Builder& builder) {
  const Tensor& stored = graph.tensors[tensor];
  if (!stored.constant) refuse(tensor_label(graph, tensor), " ", stored.obstacle ? stored.obstacle : "has no value");
  // These hold bits or counts, which floats would round.
  if (stored.type == Type::UINT16 || stored.type == Type::UINT32 || stored.type == Type::UINT64) {
    refuse(explain_unusable(graph, tensor));
  }
  return ConstantDefiner(graph, tensor, use, builder).define();
}

}  // namespace weft::tflite
