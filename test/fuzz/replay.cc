// Stands in for libFuzzer: gives the target each file on the command line, and then damaged copies of it.
#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "cli/files.h"
#include "fuzz/libfuzzer.h"
#include "support/expect.h"

namespace {

constexpr size_t kDamagedCopies = 100;

weft::test::Random* damage = nullptr;  // Of the seed at hand.
std::vector<std::vector<uint8_t>> corpus;

TEST(Corpus, IsTakenAsItIs) {
  ASSERT_FALSE(corpus.empty());
  for (const std::vector<uint8_t>& file : corpus) EXPECT_EQ(LLVMFuzzerTestOneInput(file.data(), file.size()), 0);
}

TEST(Corpus, IsTakenWithDamage) {
  weft::test::for_each_seed(kDamagedCopies, [](weft::test::Random& random) {
    damage = &random;
    for (std::vector<uint8_t> file : corpus) {
      const size_t size = LLVMFuzzerMutate(file.data(), file.size(), file.size());
      // Of just that size, so that a sanitizer sees any byte beyond.
      const std::vector<uint8_t> input(file.data(), file.data() + size);
      EXPECT_EQ(LLVMFuzzerTestOneInput(input.data(), input.size()), 0);
    }
  });
}

}  // namespace

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t /*capacity*/) {
  if (size == 0) return 0;
  if (damage->one_in(20)) return damage->bits() % size;
  for (uint32_t count = damage->between(1, 3); count > 0; --count) {
    uint8_t& byte = data[damage->bits() % size];
    byte = damage->pick<int>({0, 1, UINT8_MAX, byte + 1, byte - 1, byte ^ 1 << damage->between(0, 7)});
  }
  return size;
}

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  for (int i = 1; i < argc; ++i) {
    const std::string file = weft::cli::read_file(argv[i]);
    corpus.emplace_back(file.begin(), file.end());
  }
  return RUN_ALL_TESTS();
}
