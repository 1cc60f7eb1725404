#include "ukernels/levels.h"

#include <gtest/gtest.h>

#include <cstdlib>

namespace weft::test {
namespace {

constexpr uint32_t kAmd = 0x68747541, kIntel = 0x756E6547;  // "Auth" and "Genu"

std::string x86_feature_names(const X86Registers& registers) {
  const Cpu cpu = x86_features(registers);
  return text(cpu.sse41 ? "sse41" : "", cpu.avx ? " avx" : "", cpu.avx2 ? " avx2" : "", cpu.avx_vnni ? " avxvnni" : "",
              cpu.avx512 ? " avx512" : "", cpu.avx512_vnni ? " avx512vnni" : "");
}

TEST(Levels, X86FeaturesNeedTheOperatingSystem) {
  const auto with_state = [](uint32_t xcr0) { return x86_feature_names({~0U, ~0U, ~0U, ~0U, xcr0}); };
  EXPECT_EQ(with_state(0), "sse41");
  EXPECT_EQ(with_state(0x03), "sse41");
  EXPECT_EQ(with_state(0x07), "sse41 avx avx2 avxvnni");
  EXPECT_EQ(with_state(0x67), "sse41 avx avx2 avxvnni");
  EXPECT_EQ(with_state(0xE7), "sse41 avx avx2 avxvnni avx512 avx512vnni");
}

TEST(Levels, X86FeaturesNeedThoseBelowThem) {
  constexpr uint32_t kFma = 0x1000, kAvx512Bw = 0x40000000;
  EXPECT_EQ(x86_feature_names({0, ~0U, ~0U, ~0U, 0xE7}), "");
  EXPECT_EQ(x86_feature_names({~kFma, ~0U, ~0U, ~0U, 0xE7}), "sse41 avx");
  EXPECT_EQ(x86_feature_names({~0U, ~kAvx512Bw, ~0U, 0, 0xE7}), "sse41 avx avx2");
  EXPECT_EQ(x86_feature_names({~0U, ~0U, 0, 0, 0xE7}), "sse41 avx avx2 avx512");
}

TEST(Levels, OnlyAProcessorThatSaysSoSplitsAvx512) {
  EXPECT_TRUE(x86_features({~0U, ~0U, ~0U, 0, 0xE7, 6}).splits_avx512);
  EXPECT_FALSE(x86_features({~0U, ~0U, ~0U, 0, 0xE7, 10}).splits_avx512);
  EXPECT_FALSE(x86_features({~0U, ~0U, ~0U, 0, 0xE7, 0}).splits_avx512);
}

TEST(Levels, AmdReadsInOrderAndIntelDoesNot) {
  EXPECT_TRUE(x86_features({.leaf0_ebx = kAmd}).reads_best_in_order);
  EXPECT_FALSE(x86_features({.leaf0_ebx = kIntel}).reads_best_in_order);
}

TEST(Levels, TheBestOneAtOrBelowTheCapIsChosen) {
  if (std::getenv("WEFT_ISA")) GTEST_SKIP() << "WEFT_ISA is set";
  for (const Level& present : all_levels()) {
    Cpu cpu;
    if (present.feature) cpu.*present.feature = true;
    if (!present.runs_on(cpu)) continue;
    EXPECT_STREQ((*select_kernels(cpu, nullptr))->isa,
                 present.use == Level::kOnRequest ? "scalar" : present.kernels.isa);
    for (const Level& cap : all_levels()) {
      EXPECT_STREQ((*select_kernels(cpu, cap.kernels.isa))->isa, &cap < &present ? "scalar" : present.kernels.isa);
    }
  }
}

TEST(Levels, MatrixUnitsNeedTheirFeatures) {
  constexpr uint32_t kWithTiles = 0x600E7, kAmxInt8 = 1 << 25;
  EXPECT_TRUE(x86_features({~0U, ~0U, ~0U, ~0U, kWithTiles, 0, ~0U}).amx);
  EXPECT_FALSE(x86_features({~0U, ~0U, ~0U, ~0U, 0xE7, 0, ~0U}).amx);
  EXPECT_FALSE(x86_features({~0U, ~0U, ~0U, ~0U, kWithTiles, 0, ~kAmxInt8}).amx);
  EXPECT_TRUE(x86_features({~0U, ~0U, ~0U, ~0U, 0xE7, 0, 0, kAmd}).fast_avx512_bf16);
  EXPECT_FALSE(x86_features({~0U, ~0U, ~0U, ~0U, 0xE7, 0, 0, kIntel}).fast_avx512_bf16);
}

TEST(Levels, TheSystemIsAskedOnlyOnRequestAndMayRefuse) {
  static int questions = 0;
  const Kernels& kernels = all_levels()[0].kernels;
  const Level levels[] = {{kernels, nullptr},
                          {kernels, nullptr, Level::kOnRequest, [] { return ++questions > 0; }},
                          {kernels, nullptr, Level::kOnRequest, [] { return ++questions < 0; }}};
  EXPECT_EQ(&best_level(levels, {}, false), &levels[0]);
  EXPECT_EQ(questions, 0);
  EXPECT_EQ(&best_level(levels, {}, true), &levels[1]);
}

// Guards an emulated run against testing less than it claims.
TEST(Levels, ThisProcessorHasTheExpectedOne) {
  const char* expected = std::getenv("WEFT_TEST_LEVEL");
  if (!expected) GTEST_SKIP() << "WEFT_TEST_LEVEL is not set";
  EXPECT_STREQ((*select_kernels(host_cpu(), nullptr))->isa, expected);
}

}  // namespace
}  // namespace weft::test
