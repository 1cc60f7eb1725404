#include "base/float_mode.h"

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

namespace weft {
namespace {

#if defined(__SSE2__)
constexpr uintptr_t kKernelMode = 0x9FC0;  // MXCSR: flush to zero, denormals are zero, all exceptions masked.
uintptr_t read_float_mode() { return _mm_getcsr(); }
void write_float_mode(uintptr_t mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__)
constexpr uintptr_t kKernelMode = 1 << 24;  // FPCR: flush to zero.
uintptr_t read_float_mode() {
  uintptr_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void write_float_mode(uintptr_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#elif defined(__arm__) && defined(__ARM_FP)
constexpr uintptr_t kKernelMode = 1 << 24;  // FPSCR: flush to zero.
uintptr_t read_float_mode() {
  uintptr_t mode = 0;
  asm volatile("vmrs %0, fpscr" : "=r"(mode));
  return mode;
}
void write_float_mode(uintptr_t mode) { asm volatile("vmsr fpscr, %0" : : "r"(mode) : "memory"); }
#else
constexpr uintptr_t kKernelMode = 0;
uintptr_t read_float_mode() { return 0; }
void write_float_mode(uintptr_t /*mode*/) {}
#endif

}  // namespace

KernelFloatMode::KernelFloatMode() : saved_(read_float_mode()) { write_float_mode(kKernelMode); }
KernelFloatMode::~KernelFloatMode() { write_float_mode(saved_); }

}  // namespace weft
