/* The fingerprint calls of XNNPACK's experimental.h, with which engines check files of cached weights.
 *
 * Weft puts nothing in a weights cache, so the only fingerprints it knows are those given to xnn_set_fingerprint().
 * Any thread may make these calls.
 */
#ifndef WEFT_XNNPACK_EXPERIMENTAL_H_
#define WEFT_XNNPACK_EXPERIMENTAL_H_

#include "xnnpack.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct xnn_fingerprint {
  uint32_t id;
  uint32_t value;
};
typedef struct xnn_fingerprint* xnn_fingerprint_t;

/* Succeeds if this id is known to have this value. */
enum xnn_status xnn_check_fingerprint(struct xnn_fingerprint fingerprint);

/* Null if there is none. Valid until the fingerprints are cleared. */
const struct xnn_fingerprint* xnn_get_fingerprint(uint32_t id);
const struct xnn_fingerprint* xnn_get_fingerprint_by_idx(uint32_t idx);

/* Adds a fingerprint, or replaces the one with its id. */
void xnn_set_fingerprint(struct xnn_fingerprint fingerprint);
void xnn_clear_fingerprints(void);

/* "unknown", since the ids name XNNPACK's own packing routines. */
const char* xnn_fingerprint_id_to_string_u32(uint32_t fingerprint_id);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEFT_XNNPACK_EXPERIMENTAL_H_ */
