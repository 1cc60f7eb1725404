#include "base/float_mode.h"

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

namespace weft {
namespace {

#if defined(__SSE2__)
// MXCSR: all exceptions masked; flush to zero, and denormals are zero.
constexpr uintptr_t kDefaultBits = 0x1F80, kFlushBits = 0x8040;
uintptr_t read_float_mode() { return _mm_getcsr(); }
void write_float_mode(uintptr_t mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__)
constexpr uintptr_t kDefaultBits = 0, kFlushBits = 1 << 24;  // FPCR: flush to zero.
uintptr_t read_float_mode() {
  uintptr_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void write_float_mode(uintptr_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#elif defined(__arm__) && defined(__ARM_FP)
constexpr uintptr_t kDefaultBits = 0, kFlushBits = 1 << 24;  // FPSCR: flush to zero.
uintptr_t read_float_mode() {
  uintptr_t mode = 0;
  asm volatile("vmrs %0, fpscr" : "=r"(mode));
  return mode;
}
void write_float_mode(uintptr_t mode) { asm volatile("vmsr fpscr, %0" : : "r"(mode) : "memory"); }
#elif defined(__riscv_flen)
constexpr uintptr_t kDefaultBits = 0, kFlushBits = 0;  // FCSR has no way to flush.
uintptr_t read_float_mode() {
  uintptr_t mode = 0;
  asm volatile("frcsr %0" : "=r"(mode));
  return mode;
}
void write_float_mode(uintptr_t mode) { asm volatile("fscsr %0" : : "r"(mode) : "memory"); }
#else
constexpr uintptr_t kDefaultBits = 0, kFlushBits = 0;
uintptr_t read_float_mode() { return 0; }
void write_float_mode(uintptr_t /*mode*/) {}
#endif

}  // namespace

FloatMode::FloatMode(Mode mode) : saved_(read_float_mode()) {
  write_float_mode(kDefaultBits | (mode == kFlushDenormals ? kFlushBits : 0));
}

FloatMode::~FloatMode() { write_float_mode(saved_); }

}  // namespace weft
