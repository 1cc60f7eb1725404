// Prints which kernel serves each slot at each level in this build, whether or not this processor runs the level.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdio>

#include "ukernels/block_gemm.h"
#include "ukernels/fp16.h"
#include "ukernels/integer_gemm.h"
#include "ukernels/levels.h"

namespace weft::bench {
namespace {

template <class Cell>
void print_slot(const std::string& slot, Cell cell) {
  std::fprintf(stderr, "%-16s", slot.c_str());
  for (const Level& level : all_levels()) std::fprintf(stderr, "%-11s", std::string(cell(level.kernels)).c_str());
  std::fputc('\n', stderr);
}

// A family's cell names the level that it is compiled for.
template <class Family>
void print_family(const char* name, Family family) {
  print_slot(name, [&](const Kernels& kernels) {
    return std::ranges::find(all_levels(), family(kernels), [&](const Level& level) { return family(level.kernels); })
        ->kernels.isa;
  });
}

// A GEMM kernel's cell is its tile: rows by columns by the depth of a step.
template <class Slot>
void print_tile(const std::string& name, Slot slot) {
  print_slot("  " + name, [&](const Kernels& kernels) {
    const GemmKernel kernel = slot(kernels);
    return kernel.run ? text(kernel.rows, "x", kernel.columns, "x", kernel.depth_step) : "-";
  });
}

void slots(benchmark::State& state) {
  while (state.KeepRunning()) {
    print_slot("level", [](const Kernels& kernels) { return kernels.isa; });
    print_slot("runs here", [](const Kernels& kernels) {
      const auto level = std::ranges::find(all_levels(), &kernels, [](const Level& each) { return &each.kernels; });
      return level->runs_on(host_cpu()) ? "yes" : "no";
    });
#define WEFT_PRINT_FAMILY(Family, name) print_family(#name, [](const Kernels& kernels) { return &kernels.name; });
    WEFT_KERNEL_FAMILIES(WEFT_PRINT_FAMILY)
#undef WEFT_PRINT_FAMILY
    std::fputs("GEMM tiles\n", stderr);
    for (size_t i = 0; i < std::extent_v<decltype(GemmKernels::f32)>; ++i) {
      print_tile(text("f32[", i, "]"), [&](const Kernels& kernels) { return kernels.gemm.f32[i]; });
    }
    print_tile("f16", [](const Kernels& kernels) { return kernels.gemm.f16; });
    print_tile("bf16", [](const Kernels& kernels) { return kernels.gemm.bf16; });
    print_tile("f32_by_depth", [](const Kernels& kernels) { return kernels.gemm.f32_by_depth; });
    print_tile("fp16", [](const Kernels& kernels) { return kernels.fp16.gemm; });
    for (size_t i = 0; i < std::extent_v<decltype(IntegerGemmKernels::i16)>; ++i) {
      print_tile(text("i16[", i, "]"), [&](const Kernels& kernels) { return kernels.integer_gemm.i16[i]; });
    }
    print_tile("i8", [](const Kernels& kernels) { return kernels.integer_gemm.i8; });
    print_tile("i4", [](const Kernels& kernels) { return kernels.integer_gemm.i4; });
    print_tile("i2", [](const Kernels& kernels) { return kernels.integer_gemm.i2; });
    print_tile("blocks8", [](const Kernels& kernels) { return kernels.block_gemm.blocks8; });
    print_tile("blocks4", [](const Kernels& kernels) { return kernels.block_gemm.blocks4; });
    print_tile("blocks2", [](const Kernels& kernels) { return kernels.block_gemm.blocks2; });
  }
}
BENCHMARK(slots)->Iterations(1);

}  // namespace
}  // namespace weft::bench
