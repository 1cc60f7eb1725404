// WebAssembly under Emscripten, beyond posix.cc.
#ifdef __EMSCRIPTEN__
#include <emscripten/threading.h>

#include <cstdlib>

#include "base/system/system.h"
#include "weft.h"

namespace weft::os {

size_t usable_processors() { return emscripten_has_threading_support() ? emscripten_num_logical_cores() : 1; }

std::string boot_identity() { return {}; }

// There is one linear memory, and it never shrinks.
void* allocate_pages(size_t bytes) {
  void* block = nullptr;
  return posix_memalign(&block, WEFT_ALIGNMENT, bytes) == 0 ? block : nullptr;
}

void free_pages(void* block, size_t /*bytes*/) { std::free(block); }

// An engine refuses a whole module for one instruction that it lacks, so the loader has chosen already.
VectorFeatures vector_features() { return {}; }

bool request_tile_state() { return false; }

}  // namespace weft::os
#endif
