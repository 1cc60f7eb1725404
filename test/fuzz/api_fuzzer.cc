// Sequences of calls to the C API, valid and not.
#include "subgraph/api_session.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  weft::test::ApiSession({data, size}).play();
  return 0;
}
