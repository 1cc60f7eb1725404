// The kernels of each matrix unit that this processor has, and AMX's over the model of its instructions.
#include "ukernels/matrix.h"

#include <cfloat>

#include "ukernels/block_gemm.h"
#include "ukernels/gemm_product.h"
#include "ukernels/tile_model.h"

namespace weft {
extern const MatrixKernels modelled_matrix;
}

namespace weft::test {
namespace {

// Another level's family of this type, or the modelled one.
template <class Family>
const Family& with_model(const Family& family) {
  if constexpr (std::is_same_v<Family, MatrixKernels>) {
    return modelled_matrix;
  } else {
    return family;
  }
}

std::vector<const Level*> levels_with_matrix_units() {
#define WEFT_MODELLED_FAMILY(Family, name) with_model(all_levels()[0].kernels.name),
  static const Kernels modelled{"modelled", 4, nullptr, WEFT_KERNEL_FAMILIES(WEFT_MODELLED_FAMILY)};
  static const Level modelled_level{modelled, nullptr};
  std::vector<const Level*> levels{&modelled_level};
  for (const Level& level : all_levels()) {
    if (level.use == Level::kOnRequest) levels.push_back(&level);
  }
  return levels;
}

// With no more scratch than the kernel asks for.
void run_matrix_kernel(const MatrixKernel& kernel, GemmBlock block, size_t panel_columns) {
  const size_t depth = block.segments * block.depth, planes = block.rows * std::max<size_t>(block.input_planes, 1);
  const size_t column_bytes = kernel.convert ? kernel.column_bytes(depth) : 0;
  const GuardedBuffer rows((round_up(planes, kMatrixTile) + kMatrixTile) * kernel.row_bytes(depth), Guard::kAfter);
  const GuardedBuffer panels(round_up(block.columns, kMatrixTile) * column_bytes, Guard::kAfter);
  block.panel_columns = panel_columns;
  block.converted_depth = depth;
  block.arranged_rows = rows.data();
  block.converted_panels = panels.data();
  kernel.arrange(block);
  if (kernel.convert) kernel.convert(block);
  kernel.gemm.run(block);
}

// Plain floats: [rows][depth] by [depth][16].
struct FloatProduct {
  size_t rows, depth;
  std::vector<float> inputs = std::vector<float>(rows * depth), weights = std::vector<float>(depth * kMatrixGroup);

  std::vector<float> by(const MatrixKernel& kernel) const {
    std::vector<float> panel(kMatrixGroup), output(rows * kMatrixGroup);
    panel.insert(panel.end(), weights.begin(), weights.end());
    std::vector<const void*> table(rows);
    for (size_t r = 0; r < rows; ++r) table[r] = &inputs[r * depth];
    run_matrix_kernel(kernel,
                      {.rows = rows,
                       .columns = kMatrixGroup,
                       .inputs = table.data(),
                       .segments = 1,
                       .depth = depth,
                       .panels = panel.data(),
                       .output = output.data(),
                       .output_stride = kMatrixGroup * sizeof(float)},
                      kMatrixGroup);
    return output;
  }

  // With a fused multiply-add for each term.
  template <class Sum>
  std::vector<Sum> in_order() const {
    std::vector<Sum> sums(rows * kMatrixGroup);
    for (size_t i = 0; i < sums.size(); ++i) {
      for (size_t k = 0; k < depth; ++k) {
        sums[i] = std::fma(Sum{inputs[i / kMatrixGroup * depth + k]}, Sum{weights[k * kMatrixGroup + i % kMatrixGroup]},
                           sums[i]);
      }
    }
    return sums;
  }

  double error_of(const std::vector<float>& sums) const {
    const std::vector<double> exact = in_order<double>();
    double error = 0, size = 0;
    for (size_t i = 0; i < sums.size(); ++i) {
      error = std::hypot(error, sums[i] - exact[i]);
      size = std::hypot(size, exact[i]);
    }
    return error / size;
  }
};

class MatrixKernelTest : public GemmKernelTest {
 protected:
  static const MatrixKernels& matrix() { return kernels().matrix; }

  void run(const GemmKernel& kernel, const GemmBlock& block) override {
    run_matrix_kernel(*kernel_, block, kernel.columns);
  }
  bool takes_unsigned_bytes() const override { return std::string_view(kernels().isa) != "sme2"; }

  // Around the edges of groups and tiles, in panels of every width.
  void sweep_tiles(const MatrixKernel& kernel, size_t depth_step) {
    if (!kernel.gemm.run) GTEST_SKIP() << "this unit has no such kernel";
    kernel_ = &kernel;
    most_steps_ = 150 / depth_step;
    for (const size_t rows : {1, 3, 16, 17, 32, 41}) {
      for (const size_t columns : {1, 15, 16, 17, 32, 35, 83}) {
        GemmKernel panels = kernel.gemm;
        panels.columns = kMatrixGroup * random_.between(1, 4);
        panels.depth_step = depth_step;
        slack_bytes_ = panels.format == WeightFormat::kI8 ? matrix().steps_past_end * panels.columns * depth_step : 0;
        check(make(panels, rows, columns));
        if (HasFailure()) return;
      }
    }
  }

  FloatProduct random_product(size_t depth, double input_scale = 1, double weight_scale = 1) {
    FloatProduct product{20, depth};
    for (float& x : product.inputs) x = static_cast<float>(random_.real(-1, 1) * input_scale);
    for (float& w : product.weights) w = static_cast<float>(random_.real(-1, 1) * weight_scale);
    return product;
  }

  void check_blocks(const MatrixKernel& kernel, size_t bits);

  const MatrixKernel* kernel_ = nullptr;
};
WEFT_TEST_LEVELS(MatrixKernelTest, levels_with_matrix_units());

TEST_P(MatrixKernelTest, Bytes) { sweep_tiles(matrix().i8, 4); }
TEST_P(MatrixKernelTest, Floats) { sweep_tiles(matrix().f32, 1); }
TEST_P(MatrixKernelTest, Bf16) { sweep_tiles(matrix().bf16, 2); }
TEST_P(MatrixKernelTest, FloatsAsBf16) { sweep_tiles(matrix().f32_as_bf16, 1); }
TEST_P(MatrixKernelTest, SplitFloats) { sweep_tiles(matrix().f32_split, 1); }

// Scales are powers of two, so every step is exact.
void MatrixKernelTest::check_blocks(const MatrixKernel& kernel, size_t bits) {
  constexpr size_t kWidth = 64;
  const bool has_even_rows = bits == 8 && random_.one_in(2);
  GemmBlock block{.rows = random_.between(1, 40), .columns = random_.between(1, kWidth), .segments = 1};
  block.input_block = has_even_rows ? kLongInputBlock : random_.pick({kShortInputBlock, kLongInputBlock});
  block.depth = block.input_block * random_.between(1, 3);
  block.input_planes = 1;
  if (has_even_rows) {
    block.even_rows = random_.between(1, block.rows);
  } else {
    block.segments = random_.between(1, 2);
    block.input_planes = random_.between(1, 2);
    block.block_scale_type = random_.pick({BlockScaleType::kF32, BlockScaleType::kF16, BlockScaleType::kBf16});
    block.has_zero_points = random_.one_in(2);
  }
  const size_t depth = block.segments * block.depth;
  const int most_code = (1 << bits) - 1, shared_zero_point = whole(0, most_code);

  std::vector<uint8_t> panel;
  std::vector<float> bias(kWidth), weights(depth * kWidth);
  for (float& each : bias) append(panel, each = static_cast<float>(whole(-99, 99)));
  for (size_t first = 0; first < depth; first += block.depth) {
    std::vector<float> scales(kWidth);
    std::vector<int> zero_points(kWidth, shared_zero_point);
    for (float& scale : scales) append_float(panel, scale = random_.pick({0.5F, 1.0F}), block.block_scale_type);
    for (size_t c = 0; block.has_zero_points && c < kWidth; ++c) panel.push_back(zero_points[c] = whole(0, most_code));
    const size_t start = panel.size(), step = 32 / bits;
    panel.resize(start + block.depth * kWidth * bits / 8);
    for (size_t i = 0; i < block.depth * kWidth; ++i) {
      const size_t k = i / kWidth, c = i % kWidth;
      const int weight = code(0, most_code);
      panel[start + (k / step * kWidth + c) * 4 + k % 4] |= weight << (k % step / 4 * bits);
      weights[first * kWidth + i] = static_cast<float>(weight - zero_points[c]) * scales[c];
    }
  }
  panel.resize(panel.size() + (bits == 8 ? matrix().steps_past_end * kWidth * 4 : 0));

  // The table lists the rows backwards.
  std::vector<GuardedBuffer> planes;
  std::vector<const void*> table;
  std::vector<uint32_t> output_rows;
  std::vector<float> inputs(block.rows * depth);
  for (size_t plane = 0; plane < block.rows * block.input_planes; ++plane) {
    const size_t row = block.rows - 1 - plane / block.input_planes;
    const bool is_even = plane < block.even_rows;
    std::vector<uint8_t> bytes;
    for (size_t first = 0, length = is_even ? depth : block.input_block; first < depth; first += length) {
      BlockTrailer trailer{.start = is_even ? 0 : kZeroSum, .scale = random_.pick({0.5F, 1.0F})};
      trailer.baseline = -1.5F * trailer.scale;
      std::vector<int8_t> codes(length);
      for (size_t k = 0; k < length; ++k) {
        codes[k] = static_cast<int8_t>(whole(-60, 60));
        inputs[row * depth + first + k] += static_cast<float>(codes[k]) * trailer.scale;
        trailer.start -= codes[k] * (block.has_zero_points ? 1 : shared_zero_point);
      }
      if (is_even) append(bytes, trailer);
      bytes.insert(bytes.end(), codes.begin(), codes.end());
      if (!is_even) append(bytes, trailer);
    }
    table.push_back(planes.emplace_back(bytes, Guard::kAfter).data());
    output_rows.push_back(row);
  }

  const GuardedBuffer panels(panel, Guard::kAfter);
  Output output(block.rows * block.columns * sizeof(float), any_side());
  block.inputs = table.data();
  block.output_rows = output_rows.data();
  block.panels = panels.data();
  block.output = output.data();
  block.output_stride = block.columns * sizeof(float);
  run_matrix_kernel(kernel, block, kWidth);
  for (size_t i = 0; i < block.rows * block.columns; ++i) {
    float sum = bias[i % block.columns];
    for (size_t k = 0; k < depth; ++k) {
      sum += inputs[i / block.columns * depth + k] * weights[k * kWidth + i % block.columns];
    }
    output.expect_whole(i * sizeof(float), sum);
  }
  EXPECT_TRUE(output.matches()) << bits << " bits, " << block.rows << " x " << block.columns << " by " << depth;
}

TEST_P(MatrixKernelTest, Blocks) {
  if (!matrix().blocks8.gemm.run) GTEST_SKIP() << "this unit has no such kernel";
  for (int i = 0; i < 30 && !HasFailure(); ++i) {
    check_blocks(matrix().blocks8, 8);
    check_blocks(matrix().blocks4, 4);
    check_blocks(matrix().blocks2, 2);
  }
}

TEST_P(MatrixKernelTest, Bf16RoundsToNearestEven) {
  if (!matrix().f32_as_bf16.gemm.run) GTEST_SKIP() << "this unit has no such kernel";
  FloatProduct product{4, 1, {257, 259, 257.01F, std::bit_cast<float>(0x7F800001)}};
  product.weights[0] = 1;
  const std::vector<float> sums = product.by(matrix().f32_as_bf16);
  EXPECT_EQ(sums[0], 256);
  EXPECT_EQ(sums[kMatrixGroup], 260);
  EXPECT_EQ(sums[2 * kMatrixGroup], 258);
  EXPECT_TRUE(std::isnan(sums[3 * kMatrixGroup]));
}

TEST_P(MatrixKernelTest, SplitIsAsAccurateAsMultiplyAdds) {
  if (!matrix().f32_split.gemm.run) GTEST_SKIP() << "this unit has no such kernel";
  const auto expect_accurate = [&](const FloatProduct& product, const char* kind) {
    // The margin is for the portable vectors, whose plain sums round twice.
    const double plain = product.error_of(product.in_order<float>());
    EXPECT_LE(product.error_of(product.by(matrix().f32_split)), 1.5 * plain) << kind << ", depth " << product.depth;
  };
  for (const size_t depth : {16, 100, 1000}) {
    expect_accurate(random_product(depth), "even");
    expect_accurate(random_product(depth, 1e-34, 1e30), "tiny inputs");
    expect_accurate(random_product(depth, 1e30, 1e-34), "tiny weights");
    expect_accurate(random_product(depth, 1e-17, 1e-17), "tiny products");
    expect_accurate(random_product(depth, FLT_MAX, 1e-5), "huge inputs");
    FloatProduct product = random_product(depth);
    for (float& x : product.inputs) x *= random_.one_in(30) ? 1e4F : 1;
    expect_accurate(product, "outliers");
  }
}

TEST_P(MatrixKernelTest, SplitGivesInfinitiesAndNanAsPlainSumsDo) {
  if (!matrix().f32_split.gemm.run) GTEST_SKIP() << "this unit has no such kernel";
  FloatProduct product = random_product(40);
  product.inputs[0] = product.inputs[41] = product.weights[5 * kMatrixGroup + 3] = INFINITY;
  product.inputs[42] = -INFINITY;
  product.inputs[99] = product.weights[7] = NAN;
  product.inputs[200] = FLT_MAX;
  product.weights[1] = 0;
  product.weights[2] = 1;
  const std::vector<float> got = product.by(matrix().f32_split), wanted = product.in_order<float>();
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::isnan(wanted[i])) {
      EXPECT_TRUE(std::isnan(got[i])) << i;
    } else {
      EXPECT_TRUE(got[i] == wanted[i] || std::abs(got[i] - wanted[i]) < 1e-5 * (1 + std::abs(wanted[i]))) << i;
    }
  }
}

TEST(ModelledTiles, AreLeftAsTheHostHadThem) {
  const FloatProduct product{1, 1, {2}, std::vector<float>(kMatrixGroup, 3)};
  EXPECT_EQ(product.by(modelled_matrix.f32_split)[0], 6);
  EXPECT_EQ(tile_model::state.configuration[0], 0) << "they were not released";

  uint8_t hosts[tile_model::kConfigurationBytes] = {1};
  hosts[tile_model::kRowBytesOffset] = 12;
  hosts[tile_model::kRowsOffset] = 5;
  tile_model::Instructions::load_configuration(hosts);
  EXPECT_EQ(product.by(modelled_matrix.f32_split)[0], 6);
  EXPECT_TRUE(std::ranges::equal(tile_model::state.configuration, hosts));
  tile_model::Instructions::release();
}

#if defined(__aarch64__) && defined(__linux__)
// As a caller that holds ZA across a call: dormant, with a place for whoever takes it to save it.
TEST_P(MatrixKernelTest, SavesTheHostsDormantZa) {
  if (!matrix().f32.gemm.run) GTEST_SKIP() << "this unit is not SME";
  const FloatProduct product{1, 1, {2}, std::vector<float>(kMatrixGroup, 3)};
  constexpr size_t kMostSliceBytes = 256;
  std::vector<uint8_t> slice(kMostSliceBytes, 7), saved(kMostSliceBytes);
  const struct alignas(16) {
    uint8_t* buffer;
    uint64_t slices;
  } lazy_save{saved.data(), 1};
  size_t slice_bytes = 0, pending = 1, modes = 1;
  asm volatile(".arch_extension sme\nrdsvl %0, #1\nsmstart za\nmov w12, #0\nldr za[w12, 0], [%1]\nmsr tpidr2_el0, %2"
               : "=&r"(slice_bytes)
               : "r"(slice.data()), "r"(&lazy_save)
               : "x12", "memory");
  const float result = product.by(matrix().f32)[0];
  asm volatile(".arch_extension sme\nmrs %0, tpidr2_el0\nmrs %1, svcr" : "=r"(pending), "=r"(modes) : : "memory");
  EXPECT_EQ(result, 6);
  EXPECT_EQ(pending, 0U);
  EXPECT_EQ(modes, 0U) << "streaming mode or ZA was left on";
  EXPECT_EQ(std::ranges::count(saved, 7), static_cast<ptrdiff_t>(slice_bytes));
}
#endif

}  // namespace
}  // namespace weft::test
