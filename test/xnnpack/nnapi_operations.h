/* Each operation that Android's NNAPI sample driver maps, built from C with the calls that the driver uses. */
#ifndef WEFT_TEST_XNNPACK_NNAPI_OPERATIONS_H_
#define WEFT_TEST_XNNPACK_NNAPI_OPERATIONS_H_

#include <xnnpack.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { kNnapiMaxOutputs = 8 };

struct nnapi_operation {
  const char* name;
  enum xnn_status (*define)(xnn_subgraph_t subgraph);
  size_t count;
  float expected[kNnapiMaxOutputs];
};

/* Ends with a null name. */
extern const struct nnapi_operation kNnapiOperations[];

/* Builds and runs it on the fixed input. */
enum xnn_status run_nnapi_operation(const struct nnapi_operation* operation, float* output, size_t* count);

#ifdef __cplusplus
}
#endif

#endif
