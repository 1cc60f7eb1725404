/* Runs whole models from files: TensorFlow Lite (LiteRT) and ONNX. The rules at the top of weft.h hold here too.
 *
 * Life cycle: open a model, read its signatures, run it as often as needed, delete it. A run follows the shapes of its
 * inputs. docs/models.md is the manual.
 */
#ifndef WEFT_MODEL_H_
#define WEFT_MODEL_H_

#include "weft.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weft_model weft_model;

/* ---- Opening -------------------------------------------------------------------------------------------------- */

typedef struct weft_model_options {
  /* With the calling thread; 0 means 1. The model starts a pool of its own, of at most weft_default_thread_count().
   * Ignored if `runtime` names a pthreadpool or a scheduler. */
  size_t thread_count;
  /* Where packed weights are kept between processes, or null for nowhere. Not together with `runtime.weights`. */
  const char* cache_folder;
  /* For every runtime that the model makes. Its workspace and its store of weights, if given, outlive the model, and
   * the store serves no other network. */
  weft_runtime_options runtime;
  /* Take inputs of other sizes than the file fixes. The operators may then ignore a part of one. */
  bool unchecked_sizes;
} weft_model_options;

/* The format is told from the bytes. A damaged or foreign file gives WEFT_INVALID_DATA, and a path that cannot be read
 * WEFT_INVALID_ARGUMENT. A sound model opens even if Weft cannot run all of its operators, so that they can be listed.
 * Weights are packed later, by the first prepare or run that needs them. */

/* On Windows, paths are in UTF-8. The file is mapped, and so are those beside it that hold its weights. They may be
 * deleted or replaced by renaming, but must not be written to until the model is deleted. */
WEFT_API weft_status weft_open_model_file(const char* path, const weft_model_options* options,
                                          weft_model** model) WEFT_NOEXCEPT;
/* The bytes need no alignment. They stay valid and unchanged until the model is deleted. */
WEFT_API weft_status weft_open_model_memory(size_t size, const void* bytes, const weft_model_options* options,
                                            weft_model** model) WEFT_NOEXCEPT;

/* Frees every string and array that the model handed out. */
WEFT_API void weft_delete_model(weft_model* model) WEFT_NOEXCEPT;

/* ---- What a model holds --------------------------------------------------------------------------------------- */

/* An input or output, as the file declares it. Names are as in the file: any bytes, perhaps none. */
typedef struct weft_model_port {
  const char* name;
  const char* type_name; /* The format's name for the type. */
  bool supported;        /* If not, Weft has no such type, and the next two fields mean nothing. */
  weft_type type;
  weft_quantization quantization;
  weft_shape shape;   /* The rank may be WEFT_UNKNOWN_RANK. */
  uint32_t open_axes; /* As bits: the dimensions that the file leaves open. `shape` has a hint there, usually 1. */
  const char* axis_names[WEFT_MAX_RANK]; /* Such as "batch", or "". */
} weft_model_port;

/* One way to call the model. All share its weights and its state. */
typedef struct weft_model_signature {
  const char* name; /* "" if the file names none. */
  size_t input_count;
  const weft_model_port* inputs;
  size_t output_count;
  const weft_model_port* outputs;
} weft_model_signature;

/* A named piece of the file that Weft does not interpret, such as labels or a tokenizer. */
typedef struct weft_model_metadata {
  const char* name;
  size_t size;
  const void* bytes;
} weft_model_metadata;

/* Never changes. The arrays are in the file's order, and last until the model is deleted. */
typedef struct weft_model_info {
  const char* format;     /* "tflite" or "onnx". */
  size_t signature_count; /* At least 1. */
  const weft_model_signature* signatures;
  size_t metadata_count;
  const weft_model_metadata* metadata;
  size_t operator_count; /* In all of the file's graphs, supported or not. */
  size_t variable_count; /* The tensors that are kept from one run to the next. */
} weft_model_info;

/* Any thread may call this at any time. */
WEFT_API weft_status weft_get_model_info(const weft_model* model, weft_model_info* info) WEFT_NOEXCEPT;

/* An operator that Weft cannot run. */
typedef struct weft_model_unsupported {
  size_t graph;       /* Among the file's graphs, which include the bodies of branches and loops. */
  size_t index;       /* Among that graph's operators. */
  const char* name;   /* The format's name for the operation. */
  const char* reason; /* A sentence, which may quote names from the file. */
} weft_model_unsupported;

/* Lists them all, until the model is deleted. The first call tries every operator on the declared shapes, and packs
 * nothing. What fails only for other shapes or values is reported by the run that meets it. */
WEFT_API weft_status weft_get_model_unsupported(weft_model* model, size_t* count,
                                                const weft_model_unsupported** unsupported) WEFT_NOEXCEPT;

/* ---- Running -------------------------------------------------------------------------------------------------- */

/* Packs and plans a signature for these shapes ahead of a run, as far as that can be done without data. Null
 * `input_shapes` stands for the declared ones, with their hints. `output_shapes` may be null; a rank in it is
 * WEFT_UNKNOWN_RANK if only a run can tell the shape. */
WEFT_API weft_status weft_prepare_model(weft_model* model, size_t signature, size_t input_count,
                                        const weft_shape* input_shapes, size_t output_count,
                                        weft_shape* output_shapes) WEFT_NOEXCEPT;

/* Dense elements of the port's type. */
typedef struct weft_model_input {
  weft_shape shape;
  const void* data;
} weft_model_input;

typedef struct weft_model_output {
  /* The caller's buffer and its capacity. It may be an input's buffer too: a cache is then updated in place. With null
   * `data`, the call's `provide` is asked, or without that the result stays in the model's memory until its next
   * prepare, run or reset returns. */
  void* data;
  size_t capacity;
  /* Set by a run that succeeds. */
  weft_shape shape;
  const void* result;
} weft_model_output;

typedef struct weft_model_call {
  size_t signature; /* An index into the model's signatures. */
  size_t input_count;
  const weft_model_input* inputs; /* All of the signature's, in its order. */
  size_t output_count;
  weft_model_output* outputs; /* Likewise. */
  /* Optional. Gives the buffer for an output without `data`, once its shape is known. It is called once for each such
   * output, also an empty one, on the calling thread. */
  weft_status (*provide)(void* context, size_t output, const weft_shape* shape, size_t bytes, void** data);
  void* context;
  uint64_t deadline_nanoseconds; /* From the call, after which it ends with WEFT_DEADLINE_EXCEEDED. 0 means none. */
} weft_model_call;

/* Computes the outputs. Runs with the same shapes soon allocate nothing, unless a shape inside the model
 * depends on data. After a failure the outputs and the model's state are unspecified, and the model is still usable. */
WEFT_API weft_status weft_run_model(weft_model* model, const weft_model_call* call) WEFT_NOEXCEPT;

/* Ends the run in progress soon, with WEFT_CANCELLED, and has no effect on later ones. Any thread, or a signal handler,
 * may call it at any time while the model exists. It does not wait. */
WEFT_API weft_status weft_cancel_model(weft_model* model) WEFT_NOEXCEPT;

/* Puts variables and recurrent state back to what they were when the model was opened. */
WEFT_API weft_status weft_reset_model(weft_model* model) WEFT_NOEXCEPT;

/* ---- Profiles ------------------------------------------------------------------------------------------------- */

/* Of the latest prepare or run. A segment is a stretch of the model that runs as one runtime. */
typedef struct weft_model_profile {
  weft_runtime_info totals; /* `operator_count` is that of `operators`. `weight_bytes` covers all signatures. */
  /* In the order that they first ran. One in a loop is listed once, with the time of its last turn. Times need the
   * option `runtime.profile`. */
  const weft_operator_profile* operators;
  size_t segment_count;
  size_t translation_count; /* How many segments have been built since the model was opened. */
} weft_model_profile;

/* The array and its strings last until the next call on the model. */
WEFT_API weft_status weft_get_model_profile(weft_model* model, weft_model_profile* profile) WEFT_NOEXCEPT;

#ifdef __cplusplus
}
#endif

#endif /* WEFT_MODEL_H_ */
