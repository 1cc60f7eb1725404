// The tile instructions that Weft uses. GCC 12's intrinsics do not tell the compiler which memory these touch.
// test/ukernels/tile_model.h has the same functions in plain C++.
#pragma once

#include <cstddef>

namespace weft {
namespace {

struct TileInstructions {
  // A configuration is 64 bytes. Loading one zeroes all tiles.
  static void load_configuration(const void* from) { asm volatile("ldtilecfg (%0)" : : "r"(from) : "memory"); }
  static void store_configuration(void* to) { asm volatile("sttilecfg (%0)" : : "r"(to) : "memory"); }
  static void release() { asm volatile("tilerelease"); }

  template <int kTile>
  static void zero() {
    asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
  }
  template <int kTile>
  static void load(const void* from, size_t stride) {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(kTile) : "memory");
  }
  template <int kTile>
  static void store(void* to, size_t stride) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(to), "r"(stride), "i"(kTile) : "memory");
  }

  // Each adds the product of the tiles kLeft and kRight to kSums.
  template <int kSums, int kLeft, int kRight>
  static void add_unsigned_by_signed() {
    asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kLeft), "i"(kRight));
  }
  template <int kSums, int kLeft, int kRight>
  static void add_signed_by_unsigned() {
    asm volatile("tdpbsud %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kLeft), "i"(kRight));
  }
  template <int kSums, int kLeft, int kRight>
  static void add_bf16() {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kLeft), "i"(kRight));
  }
};

}  // namespace
}  // namespace weft
