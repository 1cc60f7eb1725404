// Any bytes are either refused with an Error or give an array that survives being written and read again.
#include <cstdlib>

#include "cli/npy.h"
#include "cli/text.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace weft::cli;
  Array array;
  try {
    array = decode_npy({reinterpret_cast<const char*>(data), size});
  } catch (const Error&) {
    return 0;
  }
  const Array again = decode_npy(encode_npy(array));
  if (again.description() != array.description() || again.bytes != array.bytes) std::abort();
  array.converted({Element::kSigned, 4});
  return 0;
}
