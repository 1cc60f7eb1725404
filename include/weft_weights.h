/* A store of packed weights, which runtimes share through `weft_runtime_options.weights`. docs/weights.md is the
 * manual.
 *
 * The store knows a constant by its `weft_tensor.key`, and what is computed from constants by their keys. Whatever it
 * holds already is neither loaded, computed nor packed again. A small constant without a key is known by its contents;
 * a large one is not shared.
 *
 * Any number of threads may use a store at once. The rules at the top of weft.h hold here too.
 */
#ifndef WEFT_WEIGHTS_H_
#define WEFT_WEIGHTS_H_

#include "weft.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `allocator` may be null. It serves all the constants of the store's runtimes, in place of their own allocators. */
WEFT_API weft_status weft_create_weights(const weft_allocator* allocator, weft_weights** weights) WEFT_NOEXCEPT;

/* Gives up the handle. The store lasts as long as a runtime uses it. */
WEFT_API void weft_delete_weights(weft_weights* weights) WEFT_NOEXCEPT;

/* The store keeps its entries for later runtimes. This frees the allocated ones that no runtime uses now. */
WEFT_API weft_status weft_trim_weights(weft_weights* weights) WEFT_NOEXCEPT;

typedef struct weft_weights_info {
  size_t entry_count;
  size_t allocated_bytes; /* Of the entries that were packed in this process. */
  size_t imported_bytes;  /* Of the entries that lie in images. */
  uint64_t packed_count;  /* How many entries have ever been packed. If it has grown, an export would hold more. */
} weft_weights_info;

WEFT_API weft_status weft_get_weights_info(const weft_weights* weights, weft_weights_info* info) WEFT_NOEXCEPT;

/* Takes the pieces of an image in order, on the calling thread. */
typedef struct weft_writer {
  weft_status (*write)(void* context, const void* data, size_t bytes);
  void* context;
} weft_writer;

/* Writes every entry as one image, which this version of Weft can import. */
WEFT_API weft_status weft_export_weights(const weft_weights* weights, const weft_writer* writer) WEFT_NOEXCEPT;

typedef struct weft_weights_image {
  size_t bytes;
  const void* data;               /* Aligned to WEFT_ALIGNMENT, and unchanged until it is released. It is only read. */
  void (*release)(void* context); /* Optional. Called once, on any thread, when nothing uses the image any more. */
  void* context;
} weft_weights_image;

/* Adds an image's entries without copying them, so that processes which map one file share its memory. An image of
 * another version, or with a broken index, gives WEFT_INVALID_DATA, and is then not released. The weights themselves
 * are not read: a caller that keeps images in files checks them with a checksum. */
WEFT_API weft_status weft_import_weights(weft_weights* weights, const weft_weights_image* image) WEFT_NOEXCEPT;

#ifdef __cplusplus
}
#endif

#endif /* WEFT_WEIGHTS_H_ */
