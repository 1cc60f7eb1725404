// macOS and iOS, beyond posix.cc.
#ifdef __APPLE__
#include <sys/sysctl.h>

#include "base/system/system.h"

namespace weft::os {
namespace {

// 0 for a name that this system lacks.
int32_t number_named(const char* name) {
  int32_t value = 0;
  size_t size = sizeof value;
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : 0;
}

}  // namespace

// Level 0 is the performance cores. A tile that an efficiency core took would keep those waiting.
size_t usable_processors() {
  const int32_t fastest = number_named("hw.perflevel0.logicalcpu");
  return static_cast<size_t>(fastest > 0 ? fastest : number_named("hw.activecpu"));
}

std::string boot_identity() {
  char text[64] = {};
  size_t size = sizeof text - 1;
  return sysctlbyname("kern.bootsessionuuid", text, &size, nullptr, 0) == 0 ? text : "";
}

VectorFeatures vector_features() {
  return {.fp16 = number_named("hw.optional.arm.FEAT_FP16") != 0,
          .dot = number_named("hw.optional.arm.FEAT_DotProd") != 0,
          .i8mm = number_named("hw.optional.arm.FEAT_I8MM") != 0,
          .sme2 = number_named("hw.optional.arm.FEAT_SME2") != 0};
}

bool request_tile_state() { return false; }

}  // namespace weft::os
#endif
