// All that Weft asks of an operating system, apart from files and from what the standard library gives. Each system's
// answers are in one file of this folder, with what POSIX systems share in posix.cc. Any layer may use the folder.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace weft::os {

// A forked child has another.
int64_t process_id();

// The processors that are worth computing on and that this process may use, or 0 if that is unknown. Throws
// std::bad_alloc.
size_t usable_processors();

// The same until the system starts again. Empty if it cannot tell.
std::string boot_identity();

// For a program: makes the console show what is written to it as UTF-8, and makes a write past a limit on the size of
// files fail instead of ending the process.
void prepare_program();

constexpr size_t kHugePage = size_t{2} << 20;

// For a block of at least kHugePage. It goes back to the system as soon as it is freed. Null on failure.
void* allocate_pages(size_t bytes);
void free_pages(void* block, size_t bytes);

// Takes the whole pages of a part of a read-only file mapping out of this process's resident memory. They come back
// from the system's cache if they are read again.
void drop_mapped_pages(const void* data, size_t bytes);

// What only the system can tell of an Arm or RISC-V processor.
struct VectorFeatures {
  bool neon = false, fp16 = false, dot = false, i8mm = false, sme2 = false;
  bool rvv = false;
};
VectorFeatures vector_features();

// Whether this process may use AMX's tiles. Linux refuses if a thread's signal stack is too small for them, and
// afterwards refuses such stacks. So only a runtime that would use them asks.
bool request_tile_state();

}  // namespace weft::os
