// Sequences of calls to the C API, valid and not.
#include "fuzz/libfuzzer.h"
#include "subgraph/api_session.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  weft::test::ApiSession({data, size}).play();
  return 0;
}
