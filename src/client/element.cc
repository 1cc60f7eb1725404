#include "client/element.h"

#include <fp16.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "client/error.h"

namespace weft::client {
namespace {

static_assert(std::endian::native == std::endian::little, "An element is the low bytes of a 64-bit word.");

uint64_t bits_of_value(Element element, double value) {
  if (element.kind == Element::kBool) return value != 0;
  if (element.is_integer()) {
    return std::isnan(value) ? 0 : std::llrint(std::clamp(value, element.least(), element.most()));
  }
  if (element.bytes == 8) return std::bit_cast<uint64_t>(value);
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  if (element.bytes == 4) return bits;
  if (element.kind == Element::kFloat) return fp16_ieee_from_fp32_value(static_cast<float>(value));
  return std::isnan(value) ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

double value_of_bits(Element element, uint64_t bits) {
  const size_t unused_bits = 64 - 8 * element.bytes;
  switch (element.kind) {
    case Element::kBool: return bits != 0;
    case Element::kUnsigned: return static_cast<double>(bits);
    case Element::kSigned: return static_cast<double>(static_cast<int64_t>(bits << unused_bits) >> unused_bits);
    case Element::kBrainFloat: return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
    case Element::kFloat: break;
  }
  if (element.bytes == 2) return fp16_ieee_to_fp32_value(bits);
  return element.bytes == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
}

}  // namespace

double Element::least() const { return kind == kSigned ? -most() - 1 : 0; }

double Element::most() const {
  return static_cast<double>((uint64_t{1} << std::min<size_t>(8 * bytes - (kind == kSigned), 53)) - 1);
}

std::string Element::name() const {
  if (kind == kBool) return "bool";
  const char* family = kind == kSigned ? "int" : kind == kUnsigned ? "uint" : kind == kFloat ? "float" : "bfloat";
  return format("%s%zu", family, 8 * bytes);
}

double Element::load(const void* place) const {
  uint64_t bits = 0;
  std::memcpy(&bits, place, bytes);
  return value_of_bits(*this, bits);
}

void Element::store(double value, void* place) const {
  const uint64_t bits = bits_of_value(*this, value);
  std::memcpy(place, &bits, bytes);
}

bool is_quantized(weft_type type) {
  return type == WEFT_QI8 || type == WEFT_QU8 || type == WEFT_QI16 || type == WEFT_QI32;
}

std::optional<Element> element_of(weft_type type) {
  switch (type) {
    case WEFT_F32: return Element{Element::kFloat, 4};
    case WEFT_F16: return Element{Element::kFloat, 2};
    case WEFT_BF16: return Element{Element::kBrainFloat, 2};
    case WEFT_I16:
    case WEFT_QI16: return Element{Element::kSigned, 2};
    case WEFT_I32:
    case WEFT_QI32: return Element{Element::kSigned, 4};
    case WEFT_I64: return Element{Element::kSigned, 8};
    case WEFT_I8:
    case WEFT_QI8: return Element{Element::kSigned, 1};
    case WEFT_U8:
    case WEFT_QU8: return Element{Element::kUnsigned, 1};
    case WEFT_BOOL: return Element{Element::kBool, 1};
    default: return {};
  }
}

size_t byte_size(Element element, const weft_shape& shape) {
  if (shape.rank == WEFT_UNKNOWN_RANK) throw Error("a shape is not known");
  ptrdiff_t bytes = static_cast<ptrdiff_t>(element.bytes);
  for (size_t axis = 0; axis < shape.rank; ++axis) {
    if (__builtin_mul_overflow(bytes, shape.dims[axis], &bytes)) {
      throw Error("the shape " + shape_text(shape) + " is too large");
    }
  }
  return bytes;
}

}  // namespace weft::client
