// Products in whole numbers, their panels, and the check of a kernel against them.
#pragma once

#include <bit>
#include <numeric>

#include "base/arithmetic.h"
#include "ukernels/integer_gemm.h"
#include "ukernels/level_test.h"

namespace weft::test {

template <class T>
void append(std::vector<uint8_t>& bytes, T value) {
  bytes.resize(bytes.size() + sizeof value);
  std::memcpy(&bytes[bytes.size() - sizeof value], &value, sizeof value);
}

inline void append_float(std::vector<uint8_t>& bytes, float value, BlockScaleType type) {
  if (type == BlockScaleType::kF32) return append(bytes, value);
  append<uint16_t>(
      bytes, type == BlockScaleType::kF16 ? fp16_ieee_from_fp32_value(value) : std::bit_cast<uint32_t>(value) >> 16);
}

// A product in plain numbers. Columns are padded to whole panels.
struct Product {
  GemmKernel kernel;
  GemmBlock block;
  std::vector<std::vector<int>> inputs, weights;  // By row and by column. Inputs have no zero point.
  std::vector<float> bias, scales, row_scales;
  std::vector<int32_t> zero_points;

  bool is_fp16() const { return kernel.format == WeightFormat::kAllF16; }
  bool is_float() const { return kernel.input_bytes == 4 || is_fp16(); }
  bool is_deep() const { return kernel.format == WeightFormat::kDeepI8 || kernel.format == WeightFormat::kDeepI16; }
  bool has_shorts() const { return kernel.format == WeightFormat::kI16 || kernel.format == WeightFormat::kDeepI16; }

  float dot(const int* row, size_t column) const {
    const int* weight = weights[column].data();
    double total = 0;
    for (size_t segment = 0; segment < block.segments; ++segment) {
      int sum = 0;
      for (size_t k = 0; k < block.depth; ++k) sum += *row++ * *weight++;
      total += sum;
    }
    return static_cast<float>(total);
  }

  void pack_step(const int* w, std::vector<uint8_t>& bytes) const {
    switch (kernel.format) {
      case WeightFormat::kF32: return append_float(bytes, static_cast<float>(*w), BlockScaleType::kF32);
      case WeightFormat::kAllF16:
      case WeightFormat::kF16: return append_float(bytes, static_cast<float>(*w), BlockScaleType::kF16);
      case WeightFormat::kBf16: return append_float(bytes, static_cast<float>(*w), BlockScaleType::kBf16);
      case WeightFormat::kBf16Pairs:
        for (size_t i = 0; i < 2; ++i) append_float(bytes, static_cast<float>(w[i]), BlockScaleType::kBf16);
        return;
      case WeightFormat::kDeepI16:
      case WeightFormat::kI16:
        for (size_t i = 0; i < kernel.depth_step; ++i) append(bytes, static_cast<int16_t>(w[i]));
        return;
      case WeightFormat::kDeepI8:
      case WeightFormat::kI8:
        for (size_t i = 0; i < kernel.depth_step; ++i) bytes.push_back(w[i]);
        return;
      case WeightFormat::kI2:
        for (size_t i = 0; i < 4; ++i) {
          bytes.push_back((w[i] + 2) | (w[i + 4] + 2) << 2 | (w[i + 8] + 2) << 4 | (w[i + 12] + 2) << 6);
        }
        return;
      default:
        for (size_t i = 0; i < 4; ++i) bytes.push_back((w[i] + 8) | (w[i + 4] + 8) << 4);
    }
  }

  // The headers go to `apart`, if that is given.
  std::vector<uint8_t> panels(std::vector<uint8_t>* apart) const {
    const std::vector<int> ones(block.segments * block.depth, 1);
    std::vector<uint8_t> bytes;
    for (size_t first = 0; first < block.columns; first += kernel.columns) {
      const auto each_column = [&](const auto& body) {
        for (size_t c = first; c < first + kernel.columns; ++c) body(c);
      };
      std::vector<uint8_t>& header = apart ? *apart : bytes;
      each_column([&](size_t c) {
        if (block.result == GemmResult::kSums) return append(header, static_cast<int32_t>(bias[c]));
        append_float(header, bias[c], is_fp16() ? BlockScaleType::kF16 : BlockScaleType::kF32);
      });
      if (!is_float()) {
        each_column([&](size_t c) { append(header, scales[c]); });
        each_column([&](size_t c) { append(header, static_cast<int32_t>(dot(ones.data(), c))); });
      }
      for (size_t segment = 0; segment < block.segments; ++segment) {
        for (size_t k = 0; k < block.depth; k += kernel.depth_step) {
          each_column([&](size_t c) { pack_step(&weights[c][segment * block.depth + k], bytes); });
        }
      }
      if (kernel.format == WeightFormat::kBf16Pairs) {
        bytes.resize(bytes.size() + 2 * kernel.columns * (round_up(ones.size(), 32) - ones.size()));
      }
    }
    return bytes;
  }
};

class GemmKernelTest : public LevelTest {
 protected:
  virtual void run(const GemmKernel& kernel, const GemmBlock& block) { kernel.run(block); }
  virtual bool takes_unsigned_bytes() const { return kernels().integer_gemm.to_unsigned_bytes.from_codes; }

  size_t most_steps_ = 9;   // Of a segment's depth.
  size_t slack_bytes_ = 0;  // That the kernel may read after the panels.

  // Every height and width of tile, two strips, and the wide tile of a single row.
  void sweep(const GemmKernel& kernel, size_t most_columns = SIZE_MAX) {
    ASSERT_TRUE(kernel.columns % kernels().lanes == 0 || kernel.columns == 1);
    for (size_t rows = 1; rows <= kernel.rows + 1; ++rows) {
      for (size_t columns = 1; columns <= std::min(kernel.columns + 1, most_columns) && !HasFailure(); ++columns) {
        check(make(kernel, rows, columns));
      }
    }
    if (most_columns != SIZE_MAX) return;
    check(make(kernel, 2 * kernel.rows + 1, 2 * kernel.columns + 3));
    for (const size_t vectors : {8, 9, 17}) check(make(kernel, 1, vectors * kernels().lanes + vectors % 2));
  }

  Product make(const GemmKernel& kernel, size_t rows, size_t columns) {
    Product p{kernel};
    const bool nibbles = kernel.format == WeightFormat::kI4 || kernel.format == WeightFormat::kI2;
    p.block = {.rows = rows,
               .columns = columns,
               .segments = nibbles ? 1 : random_.between(1, 2),
               .depth = kernel.depth_step * random_.between(1, kernel.columns == 1 ? 40 : most_steps_),
               .min = random_.pick({-INFINITY, -2000.0F}),
               .max = random_.pick({INFINITY, 3000.0F}),
               .result = p.is_float()  ? GemmResult::kFloats
                         : p.is_deep() ? random_.pick({GemmResult::kFloats, GemmResult::kCodes})
                                       : random_.pick({GemmResult::kFloats, GemmResult::kCodes, GemmResult::kSums}),
               .requantization = any_requantization()};
    p.block.clamps = p.block.result == GemmResult::kFloats && (p.block.min > -INFINITY || p.block.max < INFINITY);
    if (p.is_fp16()) {
      if (random_.one_in(4)) p.block.depth += random_.between(1, 2) * kMaxFp16Products - 4;
      p.block.min /= 100;
      p.block.max /= 100;
    }
    const auto codes = [&](int least, int most) {
      std::vector<int> run(p.block.segments * p.block.depth);
      // Whole numbers are exact in fp16 up to 2048.
      for (int& x : run) x = p.is_fp16() ? whole(-2, 2) : code(least, most);
      return run;
    };
    p.block.rows_start_alike = kernel.format == WeightFormat::kI8 && random_.one_in(2);
    const int shared_zero_point = code(-128, 127);
    for (size_t r = 0; r < rows; ++r) {
      p.zero_points.push_back(p.is_float() ? 0 : p.block.rows_start_alike ? shared_zero_point : code(-128, 127));
      p.inputs.push_back(codes(-128 - p.zero_points[r], 127 - p.zero_points[r]));
      p.row_scales.push_back(random_.pick({0.5F, 1.0F, 2.0F}));
    }
    const int most = kernel.format == WeightFormat::kI2           ? 1
                     : nibbles                                    ? 7
                     : p.has_shorts()                             ? 255
                     : &kernel == &kernels().integer_gemm.tame_i8 ? 63
                                                                  : 127;
    for (size_t c = 0; c < round_up(columns, kernel.columns); ++c) {
      p.weights.push_back(codes(-most - 1, most));
      p.bias.push_back(static_cast<float>(whole(-99, 99)));
      p.scales.push_back(std::ldexp(1.0F, whole(-2, 0) - (p.block.result != GemmResult::kCodes ? 0 : nibbles ? 5 : 9)));
    }
    return p;
  }

  std::vector<uint8_t> input_run(const Product& p, size_t row, size_t segment) {
    const bool is_unsigned = p.kernel.format == WeightFormat::kI8 && takes_unsigned_bytes();
    std::vector<uint8_t> bytes;
    for (const int x : std::span(p.inputs[row]).subspan(segment * p.block.depth, p.block.depth)) {
      if (p.kernel.input_bytes == 4) append(bytes, static_cast<float>(x));
      if (p.kernel.input_bytes == 2) {
        append<uint16_t>(bytes, p.is_fp16() ? fp16_ieee_from_fp32_value(static_cast<float>(x)) : x);
      }
      if (p.kernel.input_bytes == 1) bytes.push_back(x + p.zero_points[row] + (is_unsigned ? 128 : 0));
    }
    return bytes;
  }

  void check(const Product& p) {
    GemmBlock block = p.block;
    std::vector<GuardedBuffer> runs;
    std::vector<const void*> pointers;
    std::vector<int32_t> input_sums;
    for (size_t i = 0; i < block.segments * block.rows; ++i) {
      const GuardedBuffer& run = runs.emplace_back(input_run(p, i % block.rows, i / block.rows), any_side());
      pointers.push_back(run.data());
      input_sums.push_back(std::accumulate(run.data<int8_t>(), run.data<int8_t>() + run.size(), 0));
    }
    const size_t size = block.result == GemmResult::kCodes ? 1
                        : p.is_fp16()                      ? 2
                                                           : 4,
                 stride = block.columns + random_.between(0, 1);
    std::vector<float> addends((block.rows - 1) * stride + block.columns);
    std::iota(addends.begin(), addends.end(), 0.0F);
    std::vector<uint8_t> apart;
    const GuardedBuffer table = guarded(pointers), residual = guarded(addends);
    std::vector<uint8_t> packed = p.panels(random_.one_in(3) ? &apart : nullptr);
    block.panel_bytes = packed.size() / divide_up(block.columns, p.kernel.columns);
    packed.resize(packed.size() + slack_bytes_, 0x55);
    const GuardedBuffer panels(packed, any_side()), headers(apart, any_side());
    block.headers = apart.empty() ? nullptr : headers.data();
    Output output(addends.size() * size, any_side());
    block.inputs = table.data<const void*>();
    block.panels = block.upcoming = panels.data();
    block.upcoming_bytes = random_.pick<size_t>({0, panels.size()});
    block.output = output.data();
    block.output_stride = block.residual_stride = stride * size;
    block.residual =
        block.result == GemmResult::kFloats && !p.is_fp16() && random_.one_in(2) ? residual.data() : nullptr;
    block.row_scales = p.row_scales.data();
    block.row_zero_points = p.zero_points.data();
    block.input_sums = input_sums.data();
    run(p.kernel, block);

    for (size_t r = 0; r < block.rows; ++r) {
      for (size_t c = 0, i = r * stride; c < block.columns; ++c, ++i) {
        const float sum = p.dot(p.inputs[r].data(), c);
        if (block.result == GemmResult::kCodes) {
          output.expect(i, requantized((sum + p.bias[c]) * p.scales[c], block.requantization));
        } else if (block.result == GemmResult::kSums) {
          output.expect(4 * i, static_cast<int32_t>(sum) + static_cast<int32_t>(p.bias[c]));
        } else {
          const float scale = p.is_float() ? 1 : p.row_scales[r] * p.scales[c];
          output.expect_whole(
              size * i, std::clamp(sum * scale + p.bias[c] + (block.residual ? addends[i] : 0), block.min, block.max),
              size);
        }
      }
    }
    EXPECT_TRUE(output.matches()) << block.rows << " x " << block.columns << " by " << block.segments << " x "
                                  << block.depth << ", in tiles of " << p.kernel.rows << " x " << p.kernel.columns
                                  << ", result " << static_cast<int>(block.result);
  }
};

}  // namespace weft::test
