#include "base/machine.h"

#include "base/cpu.h"

namespace weft {

Machine machine_of(const Cpu& cpu) {
  return {.l1_bytes = cpu.l1_bytes, .l2_bytes = cpu.l2_bytes, .splits_wide_vectors = cpu.splits_avx512};
}

const Machine& host_machine() {
  static const Machine machine = machine_of(host_cpu());
  return machine;
}

}  // namespace weft
