// The model of the tile instructions against the instructions, where the processor has them.
#include "ukernels/tile_model.h"

#include <gtest/gtest.h>

#include <array>

#include "base/cpu.h"
#include "support/random.h"

#if defined(__x86_64__)
#include <cpuid.h>

#include "ukernels/simd/amx_instructions.h"

namespace weft::test {
namespace {

using TileData = std::array<uint16_t, tile_model::kMostRows * tile_model::kMostRowBytes / 2>;

struct TileCase {
  std::array<uint8_t, tile_model::kConfigurationBytes> configuration{1};
  TileData sums, left, right;

  template <class Instructions>
  std::array<TileData, 3> results() const {
    std::array<TileData, 3> stored{};
    Instructions::load_configuration(configuration.data());
    Instructions::template load<1>(left.data(), tile_model::kMostRowBytes);
    Instructions::template load<2>(right.data(), tile_model::kMostRowBytes);
    for (size_t i = 0; i < stored.size(); ++i) {
      Instructions::template load<0>(sums.data(), tile_model::kMostRowBytes);
      if (i == 0) Instructions::template add_unsigned_by_signed<0, 1, 2>();
      if (i == 1) Instructions::template add_signed_by_unsigned<0, 1, 2>();
      if (i == 2) Instructions::template add_bf16<0, 1, 2>();
      Instructions::template store<0>(stored[i].data(), tile_model::kMostRowBytes);
    }
    Instructions::release();
    return stored;
  }
};

TEST(TileModel, AgreesWithTheProcessor) {
  // A build that emulates levels claims AMX anywhere, so the processor itself is asked too.
  uint32_t unused = 0, features = 0;
  __get_cpuid_count(7, 0, &unused, &unused, &unused, &features);
  constexpr uint32_t kTiles = 1 << 24;
  if (!(features & kTiles) || !host_cpu().amx || !request_tile_state()) GTEST_SKIP() << "this processor lacks AMX";
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    TileCase tiles;
    const uint32_t rows = random.between(1, 16), columns = random.between(1, 16), words = random.between(1, 16);
    const uint32_t shapes[][2] = {{rows, 4 * columns}, {rows, 4 * words}, {words, 4 * columns}};
    for (size_t tile = 0; tile < std::size(shapes); ++tile) {
      tiles.configuration[tile_model::kRowsOffset + tile] = shapes[tile][0];
      tiles.configuration[tile_model::kRowBytesOffset + 2 * tile] = shapes[tile][1];
    }
    // As bf16, these are finite. Some are denormal.
    for (TileData* data : {&tiles.sums, &tiles.left, &tiles.right}) {
      for (uint16_t& half : *data) {
        half = (random.bits() & 0x807F) | (random.one_in(20) ? 0 : random.between(120, 134) << 7);
      }
    }
    ASSERT_EQ(tiles.results<TileInstructions>(), tiles.results<tile_model::Instructions>()) << "in round " << round;
  }
}

}  // namespace
}  // namespace weft::test
#endif
