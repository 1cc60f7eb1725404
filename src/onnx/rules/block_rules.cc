// ONNX Runtime's operators on matrices whose rows are quantised in blocks. The codes are handed to the core where they
// lie, so they stay as narrow as they are.
#include <utility>

#include "model/keys.h"
#include "onnx/rules/rules.h"

namespace weft::onnx {
namespace {

constexpr int64_t kByteBits = 8;

struct BlockMatrix {
  weft_type type;
  int64_t bits;
  int64_t rows, columns, block_size;
  Value codes, scales, zero_points;  // The last is optional.
  int32_t usual_zero_point;

  int64_t blocks() const { return (columns + block_size - 1) / block_size; }
  size_t scale_count() const { return static_cast<size_t>(rows * blocks()); }
};

weft_type unsigned_codes(int64_t bits) {
  if (bits != 2 && bits != 4 && bits != kByteBits) refuse("its codes have ", bits, " bits");
  return bits == 2 ? WEFT_QU2 : bits == 4 ? WEFT_QU4 : WEFT_QU8;
}

Bytes constant_bytes(Value x, const char* what) {
  if (!x.is_constant()) refuse("its ", what, " must be constant");
  return x.bytes();
}

// Bytes hold them as they do the codes, with each row padded. Any other type has one to an element.
const int32_t* unpack_zero_points(const BlockMatrix& matrix) {
  const Bytes bytes = constant_bytes(matrix.zero_points, "zero points");
  auto* points = reinterpret_cast<int32_t*>(matrix.codes.builder().allocate(matrix.scale_count() * sizeof(int32_t)));
  if (matrix.zero_points.type() != WEFT_U8) {
    const std::vector<float> values = matrix.zero_points.reals();
    if (values.size() != matrix.scale_count()) invalid("it has ", values.size(), " zero points for its blocks");
    std::ranges::transform(values, points, [](float value) { return static_cast<int32_t>(value); });
    return points;
  }
  const int64_t per_byte = kByteBits / matrix.bits, row_bytes = (matrix.blocks() + per_byte - 1) / per_byte;
  if (std::ssize(bytes) != matrix.rows * row_bytes) invalid("it has ", bytes.size(), " bytes of zero points");
  for (int64_t row = 0; row < matrix.rows; ++row) {
    for (int64_t block = 0; block < matrix.blocks(); ++block) {
      const uint8_t byte = bytes[row * row_bytes + block / per_byte];
      points[row * matrix.blocks() + block] = byte >> (block % per_byte * matrix.bits) & ((1 << matrix.bits) - 1);
    }
  }
  return points;
}

// The key speaks for everything that gives the codes their meaning. One operand without a key leaves it none.
uint64_t key_of(const BlockMatrix& matrix) {
  uint64_t key = 1;
  for (const Value x : {matrix.codes, matrix.scales, matrix.zero_points}) {
    if (!x) continue;
    const weft_tensor* stored = x.builder().stored(x);
    if (!stored || stored->key == 0) return 0;
    key = derived_key(key, stored->key);
  }
  for (const int64_t part : {matrix.bits, matrix.rows, matrix.block_size, int64_t{matrix.usual_zero_point}}) {
    key = derived_key(key, part);
  }
  return key;
}

Value define_matrix(const BlockMatrix& matrix) {
  Builder& builder = matrix.codes.builder();
  const Bytes codes = constant_bytes(matrix.codes, "codes"), scales = constant_bytes(matrix.scales, "scales");
  const weft_shape shape = to_shape({matrix.rows, matrix.columns});
  if (codes.size() != byte_size(matrix.type, shape)) invalid(codes.size(), " bytes are not the codes of ", shape);
  if (!is_float(matrix.scales.type()) || matrix.scales.elements() != matrix.scale_count()) {
    invalid("it must have a float scale for each of ", matrix.scale_count(), " blocks");
  }
  const int32_t* zero_points = matrix.zero_points ? unpack_zero_points(matrix) : nullptr;
  const uint64_t key = key_of(matrix);
  const weft_tensor* stored = builder.stored(matrix.codes);
  return builder.constant({.type = matrix.type,
                           .shape = shape,
                           .data = codes.data(),
                           .quantization = {.zero_point = matrix.usual_zero_point,
                                            .scale_count = matrix.scale_count(),
                                            .scales = scales.data(),
                                            .scale_type = matrix.scales.type(),
                                            .block_size = static_cast<size_t>(matrix.block_size),
                                            .zero_points = zero_points},
                           .persistent = stored && stored->persistent,
                           .mapped = stored && stored->mapped,
                           .key = key});
}

// Zero points that are floats need not be codes, so the matrix is expanded.
Value expand_with_real_zero_points(BlockMatrix matrix) {
  const Value zero_points = std::exchange(matrix.zero_points, {});
  matrix.usual_zero_point = 0;
  const Integers by_block{matrix.rows, matrix.blocks(), -1};
  const Value offsets = reshape(zero_points, by_block) * reshape(matrix.scales, by_block);
  return reshape(reshape(convert(define_matrix(matrix), WEFT_F32), by_block) - offsets, {matrix.rows, matrix.columns});
}

void translate_block_product(const Operation& op) {
  enum Input : size_t { kInput, kCodes, kScales, kZeroPoints, kGroups, kBias };
  // The least precision that the input may be given: unset, fp32, fp16, bf16 or int8.
  constexpr int64_t kLevelFp32 = 1, kLevelInt8 = 4;
  if (op.has_input(kGroups)) refuse("its input g_idx is not supported");
  if (op.flag("weight_prepacked")) refuse("its weights are packed for another device");
  const int64_t bits = op.integer("bits", 4), depth = positive(op.integer("K"), "K");
  const weft_type type = unsigned_codes(bits);
  const int64_t block_size = positive(op.integer("block_size"), "block_size");
  const int64_t padding = (block_size - depth % block_size) % block_size;
  const BlockMatrix matrix{.type = type,
                           .bits = bits,
                           .rows = positive(op.integer("N"), "N"),
                           .columns = depth + padding,
                           .block_size = block_size,
                           .codes = op.input(kCodes),
                           .scales = op.input(kScales),
                           .zero_points = op.optional_input(kZeroPoints),
                           .usual_zero_point = 1 << (bits - 1)};
  const bool has_real_zero_points = matrix.zero_points && is_float(matrix.zero_points.type());
  const Value filter = has_real_zero_points ? expand_with_real_zero_points(matrix) : define_matrix(matrix);

  // The last block is stored whole. Zeros in the input cancel what it holds past the end.
  Value x = op.input(kInput);
  if (padding != 0) {
    Integers after(x.rank());
    after.at(x.axis(-1)) = padding;
    x = pad(x, Integers(x.rank()), after);
  }
  const int64_t level = op.integer("accuracy_level", 0);
  const weft_node node{
      .op = WEFT_OP_FULLY_CONNECTED, .dequantize_filter = level == kLevelFp32, .fine_input = level != kLevelInt8};
  op.finish(op.builder().node(node, {x, filter, op.optional_input(kBias)}));
}

void translate_block_gather(const Operation& op) {
  enum Input : size_t { kCodes, kIndices, kScales, kZeroPoints };
  constexpr int64_t kUsualBlockSize = 128;
  const Value codes = op.input(kCodes);
  if (codes.rank() != 2 || codes.axis(op.integer("gather_axis", 0)) != 0 ||
      codes.axis(op.integer("quantize_axis", 1)) != 1) {
    refuse("it does not gather the rows of a matrix that is quantised along them");
  }
  const bool in_bytes = codes.type() == WEFT_U8;
  if (!in_bytes && codes.type() != WEFT_QI4 && codes.type() != WEFT_QU4) refuse("its codes are of type ", codes.type());
  const int64_t bits = in_bytes ? op.integer("bits", 4) : 4;
  const weft_type type = in_bytes ? unsigned_codes(bits) : codes.type();
  const BlockMatrix matrix{.type = type,
                           .bits = bits,
                           .rows = codes.size(0),
                           .columns = codes.size(1) * (in_bytes ? kByteBits / bits : 1),
                           .block_size = positive(op.integer("block_size", kUsualBlockSize), "block_size"),
                           .codes = codes,
                           .scales = op.input(kScales),
                           .zero_points = op.optional_input(kZeroPoints),
                           .usual_zero_point = in_bytes ? 1 << (bits - 1) : 0};
  // An index out of range gives zeros.
  const Value indices = op.input(kIndices);
  const auto rows = static_cast<double>(matrix.rows);
  const Value inside = minimum(maximum(indices, -rows), rows - 1);
  const weft_node node{.op = WEFT_OP_GATHER, .negative_indices = true};
  const Value found = op.builder().node(node, {define_matrix(matrix), inside}, WEFT_F32);
  op.finish(select(expand_dims(equal(inside, indices), {-1}), found, 0.0));
}

constexpr Rule kBlockRules[] = {
    {"com.microsoft.MatMulNBits", translate_block_product, "K N accuracy_level bits block_size weight_prepacked"},
    {"com.microsoft.GatherBlockQuantized", translate_block_gather, "bits block_size gather_axis quantize_axis"},
};

}  // namespace

std::span<const Rule> block_rules() { return kBlockRules; }

}  // namespace weft::onnx
