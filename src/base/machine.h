// All that cost rules know about a processor. They are handed one of these and never look at the host, so a test can
// ask what another processor would choose. A kernel's own rate is in its table entry.
#pragma once

#include <cstddef>

namespace weft {

struct Cpu;

struct Machine {
  size_t l1_bytes = size_t{32} << 10;
  size_t l2_bytes = size_t{256} << 10;  // One core's share.
  bool splits_wide_vectors = false;     // It multiplies a vector of 512 bits as two halves.

  // How fast one core draws weights from beyond its second-level cache: in one long run, and in the many short ones
  // of Winograd's cells.
  double streamed_bytes_per_cycle = 8, scattered_bytes_per_cycle = 6;
  // What a byte of a tensor costs for being written out of that cache and read back.
  double spill_cycles_per_byte = 0.12;
};

Machine machine_of(const Cpu& cpu);
const Machine& host_machine();

}  // namespace weft
