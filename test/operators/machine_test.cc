// What the cost rules choose for processors other than this one. No kernel runs, so any level of the build will do.
#include "base/machine.h"

#include <gtest/gtest.h>

#include "operators/gemm/driver.h"
#include "ukernels/levels.h"
#include "weights/winograd.h"

namespace weft::test {
namespace {

constexpr Machine kLittleCore{
    .l1_bytes = 16 << 10, .l2_bytes = 128 << 10, .streamed_bytes_per_cycle = 2, .scattered_bytes_per_cycle = 0.5};
constexpr Machine kIceLake{.l1_bytes = 48 << 10, .l2_bytes = 1 << 20};
constexpr Machine kZen4{.l2_bytes = 1 << 20, .splits_wide_vectors = true};

const Kernels* level_named(const std::string& name) {
  for (const Level& level : all_levels()) {
    if (name == level.kernels.isa) return &level.kernels;
  }
  return nullptr;
}

TEST(Machine, FollowsTheProcessor) {
  const Machine machine = machine_of({.splits_avx512 = true, .l1_bytes = 1, .l2_bytes = 2});
  EXPECT_TRUE(machine.splits_wide_vectors);
  EXPECT_EQ(std::pair(machine.l1_bytes, machine.l2_bytes), (std::pair<size_t, size_t>(1, 2)));
}

TEST(Machine, DecidesTheWidthOfVectorsAndTiles) {
  const Kernels* avx512 = level_named("avx512");
  if (!avx512) GTEST_SKIP() << "this build has no AVX-512";
  const TensorInfo floats;
  const auto kernel = [&](const Machine& machine, size_t columns, size_t depth) {
    const Filter filter{.tensor = &floats, .columns = columns, .depth = depth};
    return kernel_for(*avx512, choose_panel_layout(*avx512, machine, filter, 1));
  };
  // 24 columns leave a quarter of two wide vectors idle, which only full-width units make up for.
  EXPECT_EQ(kernel(kIceLake, 24, 64).lanes, 16U);
  EXPECT_EQ(kernel(kZen4, 24, 64).lanes, 8U);
  // Two wide panels must fit the cache.
  EXPECT_EQ(kernel(kIceLake, 256, 1024).columns, 64U);
  EXPECT_EQ(kernel(kLittleCore, 256, 1024).columns, 32U);
}

TEST(Machine, SlowMemoryTurnsWinogradDown) {
  const TensorInfo floats;
  const Filter filter{.tensor = &floats, .columns = 256, .depth = size_t{9} * 256, .input_run = 256};
  const WindowAxis axis{.input = 8, .output = 8, .size = 3};
  const auto tile_for = [&](const Machine& machine) {
    const auto layout = choose_winograd(all_levels()[0].kernels, machine, filter, {1, axis, axis}, {});
    return layout ? layout->tile : 0;
  };
  EXPECT_EQ(tile_for(kIceLake), 4U);
  EXPECT_EQ(tile_for(kLittleCore), 0U);
}

TEST(Machine, ASmallCacheGetsSmallBlocks) {
  const Kernels& kernels = all_levels()[0].kernels;
  const TensorInfo codes{WEFT_QI8, {1000, 512}};
  const Filter filter{.arithmetic = Arithmetic::kStatic, .tensor = &codes, .columns = 1000, .depth = 512};
  const auto scratch_bytes = [&](const Machine& machine) {
    const PanelLayout layout = choose_panel_layout(kernels, machine, filter, 1);
    const Epilogue epilogue({WEFT_QI8, {1000, 1000}}, {});
    return GemmDriver(kernels, machine, layout, {.x = {1000, 1000}}, codes, epilogue, {}).scratch_bytes();
  };
  EXPECT_LE(scratch_bytes(kLittleCore), kLittleCore.l2_bytes);
  EXPECT_GT(scratch_bytes(kIceLake), 2 * scratch_bytes(kLittleCore));
}

}  // namespace
}  // namespace weft::test
