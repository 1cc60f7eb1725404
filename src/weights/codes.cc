#include "weights/codes.h"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"

namespace weft {
namespace {

// Spreads the codes in the low 8 * kBits bits of `packed` over eight bytes.
template <size_t kBits>
uint64_t spread_eight_codes(uint64_t packed) {
  constexpr uint64_t kOneCode = (1 << kBits) - 1, kTwoCodes = (1 << 2 * kBits) - 1, kFourCodes = (1 << 4 * kBits) - 1;
  packed = (packed | packed << (32 - 4 * kBits)) & kFourCodes * 0x0000000100000001;
  packed = (packed | packed << (16 - 2 * kBits)) & kTwoCodes * 0x0001000100010001;
  return (packed | packed << (8 - kBits)) & kOneCode * 0x0101010101010101;
}

// Unpacks as many whole eights as there are, and returns how many codes that was.
template <size_t kBits>
size_t unpack_eights(const uint8_t* from, size_t count, uint8_t sign, uint8_t* codes) {
  const size_t whole = round_down(count, 8);
  for (size_t i = 0; i < whole; i += 8, from += kBits) {
    uint64_t eight = 0;
    std::memcpy(&eight, from, kBits);
    if constexpr (kBits < 8) eight = spread_eight_codes<kBits>(eight);
    eight ^= sign * uint64_t{0x0101010101010101};
    std::memcpy(codes + i, &eight, sizeof eight);
  }
  return whole;
}

// Consecutive elements whose scales are one and the same, or are consecutive too.
struct ScaleRun {
  size_t length, first_scale, scale_step;
};

ScaleRun scale_run_from(const TensorInfo& tensor, size_t element) {
  const Quantization& quantization = tensor.quantization;
  if (!quantization.scales) return {SIZE_MAX, 0, 0};
  const size_t width = tensor.shape.channels(), row = element / width, column = element % width;
  const size_t block = quantization.block_size;
  if (quantization.axis + 1 == tensor.shape.rank) {
    return {width - column, (block ? row / block * width : 0) + column, 1};
  }
  if (block) {
    return {std::min(block - column % block, width - column), row * divide_up(width, block) + column / block, 0};
  }
  const size_t sharing = tensor.shape.product(quantization.axis + 1, tensor.shape.rank);
  return {sharing - element % sharing, element / sharing % quantization.scales->size(), 0};
}

template <class Code>
void dequantize_run(const Quantization& quantization, const ScaleRun& run, const Code* codes, int32_t least,
                    float* reals) {
  for (size_t i = 0, index = run.first_scale; i < run.length; ++i, index += run.scale_step) {
    const int64_t steps = int64_t{codes[i]} + least - zero_point_at(quantization, index);
    reals[i] = static_cast<float>(steps) * scale_at(quantization, index);
  }
}

}  // namespace

CodePlaces::CodePlaces(const TensorInfo& tensor)
    : bits_(std::min<size_t>(element_bits(tensor.type), 8)),
      row_length_(tensor.shape.channels()),
      row_padding_(round_up(row_length_, 8 / bits_) - row_length_),
      mask_((1 << bits_) - 1),
      sign_(code_range(tensor.type).min < 0 ? 1 << (bits_ - 1) : 0) {}

void CodePlaces::read_unsigned_codes(const void* data, size_t first, size_t count, uint8_t* codes) const {
  size_t done = 0;
  const bool in_one_piece = row_padding_ == 0 || first % row_length_ + count <= row_length_;
  if (in_one_piece && bit_of(first) % 8 == 0) {
    const auto unpack = bits_ == 8 ? unpack_eights<8> : bits_ == 4 ? unpack_eights<4> : unpack_eights<2>;
    done = unpack(static_cast<const uint8_t*>(data) + bit_of(first) / 8, count, sign_, codes);
  }
  for (; done < count; ++done) codes[done] = unsigned_code(data, first + done);
}

void CodePlaces::write_unsigned_code(void* data, size_t element, uint8_t code) const {
  const uint64_t bit = bit_of(element);
  static_cast<uint8_t*>(data)[bit / 8] |= (code ^ sign_) << bit % 8;
}

void read_reals(const TensorInfo& tensor, const void* data, size_t first, size_t count, float* reals) {
  if (is_float(tensor.type)) return widen_floats(tensor.type, data, first, count, reals);
  const CodePlaces places(tensor);
  uint8_t codes[256];
  for (const size_t end = first + count; first < end;) {
    ScaleRun run = scale_run_from(tensor, first);
    run.length = std::min({run.length, end - first, std::size(codes)});
    if (tensor.type == WEFT_QI32) {
      dequantize_run(tensor.quantization, run, static_cast<const int32_t*>(data) + first, 0, reals);
    } else if (tensor.type == WEFT_QI16) {
      dequantize_run(tensor.quantization, run, static_cast<const int16_t*>(data) + first, 0, reals);
    } else {
      places.read_unsigned_codes(data, first, run.length, codes);
      dequantize_run(tensor.quantization, run, codes, code_range(tensor.type).min, reals);
    }
    first += run.length;
    reals += run.length;
  }
}

}  // namespace weft
