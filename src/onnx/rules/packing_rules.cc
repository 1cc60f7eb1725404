// Pack and Unpack: small codes as a stream of bits along one axis, lowest first. A group of codes is one number, of
// which they are the digits.
#include <bit>

#include "onnx/rules/rules.h"

namespace weft::onnx {
namespace {

struct CodeGroups {
  uint64_t radix = 0;
  size_t group_size = 1, group_bits = 0;

  size_t bytes_for(size_t codes) const {
    const uint64_t groups = (uint64_t{codes} + group_size - 1) / group_size;
    return (groups * group_bits + 7) / 8;
  }

  void pack(std::span<const uint8_t> codes, std::span<uint8_t> bytes) const {
    std::ranges::fill(bytes, 0);
    uint64_t place = 0;
    for (size_t first = 0; first < codes.size(); first += group_size) {
      uint64_t number = 0;
      for (size_t i = std::min(first + group_size, codes.size()); i-- > first;) {
        if (codes[i] >= radix) invalid("the code ", int{codes[i]}, " is not below ", radix);
        number = number * radix + codes[i];
      }
      for (size_t bit = 0; bit < group_bits; ++bit, ++place) bytes[place / 8] |= (number >> bit & 1) << place % 8;
    }
  }

  void unpack(std::span<const uint8_t> bytes, std::span<uint8_t> codes) const {
    uint64_t place = 0;
    for (size_t first = 0; first < codes.size(); first += group_size) {
      uint64_t number = 0;
      for (size_t bit = 0; bit < group_bits; ++bit, ++place) {
        number |= (uint64_t{bytes[place / 8]} >> place % 8 & 1) << bit;
      }
      for (size_t i = first; i < std::min(first + group_size, codes.size()); ++i) {
        codes[i] = number % radix;
        number /= radix;
      }
    }
  }
};

CodeGroups code_groups_of(const Operation& op) {
  if (op.has("bits") == (op.has("radix") || op.has("group_size"))) {
    invalid("it needs either bits, or radix and group_size");
  }
  if (op.has("bits")) {
    const int64_t bits = op.integer("bits");
    if (bits < 1 || bits > 8) invalid("its codes have ", bits, " bits");
    return {uint64_t{1} << bits, 1, static_cast<size_t>(bits)};
  }
  const int64_t radix = op.integer("radix"), group_size = op.integer("group_size");
  if (radix < 2 || radix > 256 || group_size < 1) invalid("it has groups of ", group_size, " codes of radix ", radix);
  int64_t numbers = 1;
  for (int64_t i = 0; i < group_size; ++i) {
    if (__builtin_mul_overflow(numbers, radix, &numbers)) invalid("a group of its codes needs over 63 bits");
  }
  const size_t bits = std::bit_width(static_cast<uint64_t>(numbers - 1));
  return {static_cast<uint64_t>(radix), static_cast<size_t>(group_size), bits};
}

// Maps each row along the node's axis to one of `length_for` its length.
template <class LengthFor, class MapRow>
void map_byte_rows(const Operation& op, LengthFor length_for, MapRow map_row) {
  if (op.input(0).type() != WEFT_U8) refuse("Weft packs codes into uint8 alone");
  const auto infer = [length_for](std::span<const weft_shape> inputs, std::span<weft_shape> outputs) {
    outputs[0] = inputs[0];
    size_t& length = outputs[0].dims[outputs[0].rank - 1];
    length = length_for(length);
  };
  const auto run = [map_row](const weft_custom_call& call) {
    const size_t last = call.input_shapes[0].rank - 1;
    const size_t from = call.input_shapes[0].dims[last], to = call.output_shapes[0].dims[last];
    const size_t rows = to == 0 ? 0 : element_count(call.output_shapes[0]) / to;
    for (size_t row = 0; row < rows; ++row) {
      map_row(std::span(static_cast<const uint8_t*>(call.inputs[0]) + row * from, from),
              std::span(static_cast<uint8_t*>(call.outputs[0]) + row * to, to));
    }
  };
  const int64_t axis = op.integer("axis", -1);
  const Value rows = op.builder().host({infer, run}, {move_axis(op.input(0), axis, -1)}, {WEFT_U8})[0];
  op.finish(move_axis(rows, -1, axis));
}

void translate_pack_codes(const Operation& op) {
  constexpr auto kBytes = static_cast<int64_t>(DataType::kUint8);
  if (op.integer("output_type", kBytes) != kBytes) refuse("Weft packs codes into uint8 alone");
  const CodeGroups groups = code_groups_of(op);
  map_byte_rows(
      op, [groups](size_t codes) { return groups.bytes_for(codes); },
      [groups](auto codes, auto bytes) { groups.pack(codes, bytes); });
}

void translate_unpack_codes(const Operation& op) {
  const CodeGroups groups = code_groups_of(op);
  const int64_t count = op.input(1).integer();
  if (count < 0 || count > INT32_MAX) invalid("its count is ", count);
  const auto length_for = [groups, count](size_t bytes) {
    if (bytes != groups.bytes_for(count)) {
      invalid(count, " codes take ", groups.bytes_for(count), " bytes, not ", bytes);
    }
    return static_cast<size_t>(count);
  };
  map_byte_rows(op, length_for, [groups](auto bytes, auto codes) { groups.unpack(bytes, codes); });
}

constexpr Rule kPackingRules[] = {
    {"Pack", translate_pack_codes, "axis bits group_size output_type radix"},
    {"Unpack", translate_unpack_codes, "axis bits group_size radix"},
};

}  // namespace

std::span<const Rule> packing_rules() { return kPackingRules; }

}  // namespace weft::onnx
