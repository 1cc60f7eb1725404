// Kernels are tested one level at a time, on whole numbers, so that results are exact with or without fusion.
#pragma once

#include <fp16.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/guarded_buffer.h"
#include "support/random.h"
#include "ukernels/fp16.h"
#include "ukernels/levels.h"
#include "ukernels/requantization.h"

namespace weft::test {

// A level that this processor lacks is reported as skipped.
class LevelTest : public testing::TestWithParam<const Level*> {
 protected:
  void SetUp() override {
    if (!GetParam()->runs_on(host_cpu())) GTEST_SKIP() << "this processor lacks " << kernels().isa;
  }

  static const Kernels& kernels() { return GetParam()->kernels; }

  int whole(int least, int most) { return least + static_cast<int>(random_.between(0, most - least)); }
  // Often at the ends of the range, where a multiplier might saturate.
  int code(int least, int most) { return random_.one_in(2) ? random_.pick({least, most}) : whole(least, most); }
  Guard any_side() { return random_.one_in(4) ? Guard::kBefore : Guard::kAfter; }

  template <class T>
  GuardedBuffer guarded(const std::vector<T>& elements) {
    GuardedBuffer buffer(elements.size() * sizeof(T), any_side());
    std::ranges::copy(elements, buffer.data<T>());
    return buffer;
  }

  Requantization any_requantization() {
    const int zero_point = whole(-30, 30);
    return {static_cast<float>(code(-128, -90) - zero_point), static_cast<float>(code(90, 127) - zero_point),
            zero_point, random_.pick<uint8_t>({0, 0x80})};
  }

  Random random_{1};
};

// The levels that compile a family, rather than take it from a lower one.
template <class Family>
std::vector<const Level*> levels_with_own(Family family) {
  std::vector<const Level*> levels;
  for (const Level& level : all_levels()) {
    const auto shares = [&](const Level* lower) { return family(lower->kernels) == family(level.kernels); };
    if (std::ranges::none_of(levels, shares)) levels.push_back(&level);
  }
  return levels;
}

inline std::vector<const Level*> levels_with_fp16() {
  std::vector levels = levels_with_own([](const Kernels& all) { return &all.fp16; });
  std::erase_if(levels, [](const Level* level) { return !level->kernels.fp16.gemm.run; });
  return levels;
}

#define WEFT_TEST_LEVELS(Suite, levels)                        \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(levels), \
                           [](const auto& level) { return std::string(level.param->kernels.isa); })
#define WEFT_TEST_FAMILY(Suite, family) \
  WEFT_TEST_LEVELS(Suite, levels_with_own([](const Kernels& all) { return &all.family; }))
// Most architectures have no such level.
#define WEFT_TEST_FP16(Suite)                           \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite); \
  WEFT_TEST_LEVELS(Suite, levels_with_fp16())

// An fp16 number, as kernels store it.
struct Fp16 {
  Fp16() = default;
  explicit Fp16(float value) : bits(fp16_ieee_from_fp32_value(value)) {}
  explicit operator float() const { return fp16_ieee_to_fp32_value(bits); }

  uint16_t bits;
};

inline uint8_t requantized(float steps, const Requantization& rule) {
  return (static_cast<int>(std::nearbyint(std::clamp(steps, rule.min, rule.max))) + rule.zero_point) ^ rule.flip;
}

// A kernel's output, and what it should become. Bytes of which nothing is expected must stay as they are.
class Output {
 public:
  Output(size_t bytes, Guard guard) : got_(bytes, guard), wanted_(got_.contents()) {}

  void* data() const { return got_.data(); }

  template <class T>
  void expect(size_t offset, T value) {
    std::memcpy(&wanted_.at(offset), &value, sizeof value);
  }
  // For a float of 4 or 2 bytes, where either zero will do.
  void expect_whole(size_t offset, float value, size_t bytes = 4) {
    if (value == 0) value = got_.data()[offset + bytes - 1] & 0x80 ? -0.0F : 0.0F;
    if (bytes == 4) {
      expect(offset, value);
    } else {
      expect(offset, Fp16(value));
    }
  }

  testing::AssertionResult matches() const {
    if (std::equal(wanted_.data(), wanted_.data() + wanted_.size(), got_.data())) return testing::AssertionSuccess();
    const auto [wanted, got] = std::mismatch(wanted_.begin(), wanted_.end(), got_.data());
    return testing::AssertionFailure() << "byte " << got - got_.data() << " is " << +*got << ", not " << +*wanted;
  }

 private:
  GuardedBuffer got_;
  std::vector<uint8_t> wanted_;
};

}  // namespace weft::test
