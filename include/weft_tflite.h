/* Reads a TensorFlow Lite (LiteRT) model into a Weft subgraph. The rules at the top of weft.h hold here too.
 *
 * Life cycle: open a model, get its subgraph and its inputs and outputs, create a runtime, delete the model.
 */
#ifndef WEFT_TFLITE_H_
#define WEFT_TFLITE_H_

#include "weft.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weft_tflite_model weft_tflite_model;

/* Both check the whole model and read its first subgraph. A damaged or foreign file gives WEFT_INVALID_DATA, another
 * version of the format WEFT_UNSUPPORTED, and a path that cannot be read WEFT_INVALID_ARGUMENT. A sound model opens
 * even if Weft cannot run all of its operators, so that they can be listed. The caller deletes it. Until then it never
 * changes, so many threads may query it and create runtimes from it at once. */

/* The file is read whole, and may change or go once this returns. */
WEFT_API weft_status weft_tflite_open_file(const char* path, weft_tflite_model** model) WEFT_NOEXCEPT;
/* The bytes need no alignment. They stay valid and unchanged until the model is deleted. */
WEFT_API weft_status weft_tflite_open_memory(size_t size, const void* bytes, weft_tflite_model** model) WEFT_NOEXCEPT;

/* Frees the subgraph and every string and array that the model handed out. Runtimes live on. */
WEFT_API void weft_tflite_delete_model(weft_tflite_model* model) WEFT_NOEXCEPT;

/* The subgraph, which the model owns. WEFT_UNSUPPORTED, naming the first cause, if an operator or the type of an input
 * or output is unsupported. */
WEFT_API weft_status weft_tflite_get_subgraph(const weft_tflite_model* model,
                                              const weft_subgraph** subgraph) WEFT_NOEXCEPT;

/* An input or output of the model. After a reshape, weft_get_runtime_shape() has its shape. */
typedef struct weft_tflite_tensor {
  weft_id id;            /* In the subgraph and its runtimes. WEFT_NO_ID if Weft cannot describe the tensor. */
  const char* name;      /* As in the file: any bytes, perhaps none. */
  const char* type_name; /* The file's name for the type, such as "INT16", even without an id. */
  weft_type type;        /* This field and those below mean nothing without an id. */
  weft_shape shape;      /* An input's as declared; an output's as inferred, or else as declared. */
  weft_quantization quantization;
} weft_tflite_tensor;

/* An operator that Weft cannot run. */
typedef struct weft_tflite_unsupported {
  size_t index;       /* Among the file's operators. */
  const char* name;   /* Such as "UNIDIRECTIONAL_SEQUENCE_LSTM", or a custom operator's name as in the file. */
  const char* reason; /* A sentence, which may quote names from the file. */
} weft_tflite_unsupported;

/* The arrays are in the model's order. They and their strings last until it is deleted. */
typedef struct weft_tflite_info {
  size_t input_count;
  const weft_tflite_tensor* inputs;
  size_t output_count;
  const weft_tflite_tensor* outputs;
  size_t operator_count; /* In the file, supported or not. */
  size_t unsupported_count;
  const weft_tflite_unsupported* unsupported;
} weft_tflite_info;

WEFT_API weft_status weft_tflite_get_info(const weft_tflite_model* model, weft_tflite_info* info) WEFT_NOEXCEPT;

#ifdef __cplusplus
}
#endif

#endif /* WEFT_TFLITE_H_ */
