// Any bytes are either refused with an Error or give an array that survives being written and read again, and that an
// input of any type takes or refuses.
#include <cstdlib>

#include "cli/inputs.h"
#include "cli/npy.h"
#include "cli/text.h"
#include "fuzz/libfuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace weft::cli;
  Array array;
  try {
    array = decode_npy({reinterpret_cast<const char*>(data), size});
  } catch (const Error&) {
    return 0;
  }
  const Array again = decode_npy(encode_npy(array));
  if (again.description() != array.description() || again.bytes != array.bytes) std::abort();
  for (const weft_type type : {WEFT_F32, WEFT_F16, WEFT_BF16, WEFT_I32, WEFT_I64, WEFT_QU8, WEFT_BOOL}) {
    const Element element = weft::client::element_of(type).value();
    try {
      const Array fitted = fit_array(array, {.element = element, .shape = array.shape});
      if (fitted.element != element || fitted.size() != array.size()) std::abort();
    } catch (const Error&) {
      if (array.element == element) std::abort();
    }
  }
  return 0;
}
