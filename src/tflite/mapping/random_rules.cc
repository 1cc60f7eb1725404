// Random numbers. With a seed they are LiteRT's: Philox 4x32 with 10 rounds, whose counter goes on from run to run.
#include <cmath>
#include <numbers>
#include <random>

#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

using RandomBlock = std::array<uint32_t, 4>;

uint32_t high_half(uint64_t value) { return static_cast<uint32_t>(value >> 32); }

class Philox {
 public:
  Philox(uint64_t key, uint64_t stream) : key_(key), stream_(stream) {}

  RandomBlock next() {
    constexpr int kRounds = 10;
    constexpr uint64_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57};
    constexpr uint32_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};
    RandomBlock block = {static_cast<uint32_t>(count_), high_half(count_), static_cast<uint32_t>(stream_),
                         high_half(stream_)};
    ++count_;
    uint32_t key[] = {static_cast<uint32_t>(key_), high_half(key_)};
    for (int round = 0; round < kRounds; ++round) {
      const uint64_t first = kMultipliers[0] * block[0];
      const uint64_t second = kMultipliers[1] * block[2];
      block = {high_half(second) ^ block[1] ^ key[0], static_cast<uint32_t>(second),
               high_half(first) ^ block[3] ^ key[1], static_cast<uint32_t>(first)};
      key[0] += kKeySteps[0];
      key[1] += kKeySteps[1];
    }
    return block;
  }

 private:
  uint64_t key_, stream_, count_ = 0;
};

// In [0, 1), from the low bits.
float unit_fraction(uint32_t bits) {
  constexpr uint32_t kSteps = 1 << 23;
  return static_cast<float>(bits % kSteps) / kSteps;
}

float uniform_number(const RandomBlock& block, size_t i) { return unit_fraction(block[i]); }

// The Box-Muller transform makes two numbers from each pair.
float normal_number(const RandomBlock& block, size_t i) {
  constexpr float kLeastFraction = 1e-7F;
  const size_t pair = i - i % 2;
  const float radius = std::sqrt(-2 * std::log(std::max(unit_fraction(block[pair]), kLeastFraction)));
  const auto angle = static_cast<float>(2 * std::numbers::pi * unit_fraction(block[pair + 1]));
  return radius * (i % 2 == 0 ? std::sin(angle) : std::cos(angle));
}

// Two seeds of 0 ask for other numbers each time.
Philox seeded_generator(const std::array<int32_t, 2>& seeds) {
  if (seeds[0] != 0 || seeds[1] != 0) return {static_cast<uint64_t>(seeds[0]), static_cast<uint64_t>(seeds[1])};
  std::random_device device;
  std::uniform_int_distribution<uint64_t> any;
  return {any(device), any(device)};
}

template <float (*kNumber)(const RandomBlock&, size_t)>
void map_random(Site& site) {
  model::HostFunction function;
  function.infer = [](std::span<const weft_shape> inputs, std::span<weft_shape> outputs) { outputs[0] = inputs[0]; };
  function.run = [generator = seeded_generator(site.options().seeds)](const weft_custom_call& call) mutable {
    const std::span numbers(static_cast<float*>(call.outputs[0]), model::element_count(call.output_shapes[0]));
    RandomBlock block{};
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (i % block.size() == 0) block = generator.next();
      numbers[i] = kNumber(block, i % block.size());
    }
  };
  const Value shaped = broadcast(site.builder().scalar(0, WEFT_U8), site.known(0));
  site.set_output(0, site.builder().host(function, {shaped}, {WEFT_F32})[0]);
}

constexpr Rule kRandomRules[] = {
    {Builtin::RANDOM_UNIFORM, 1, map_random<uniform_number>},
    {Builtin::RANDOM_STANDARD_NORMAL, 1, map_random<normal_number>},
};

}  // namespace

std::span<const Rule> random_rules() { return kRandomRules; }

}  // namespace weft::tflite
