/* Weft runs neural networks on CPUs. This header is C99 and also compiles as C++.
 *
 * Life cycle: create a subgraph, define its tensors and nodes, create a runtime, set up the external buffers, invoke.
 *
 * Rules that hold for every call:
 * - A handle comes first, results come last, and a count stands before its array (but not in callbacks).
 * - Zero in a struct field selects the usual default. Start every struct zeroed and name the fields you set: later
 *   releases add fields, so compile against the header of the library that you link. A null pointer to an options
 *   struct means all defaults.
 * - Structs, arrays and strings are read during the call and not kept, unless their description says otherwise.
 * - A call that fails changes nothing, not even its results (invoke apart), and weft_last_error() names the cause.
 * - Tensors are dense and row-major. Images are NHWC: [batch, height, width, channels]. A buffer needs only the
 *   alignment of its element type, and no byte outside it is read or written.
 * - Use a handle from one thread at a time, unless a call says otherwise or takes a const subgraph or operator.
 *   Different handles are independent. No initialisation call is needed.
 * - A callback returns normally: it neither throws nor jumps. One that fails may give its reason to
 *   weft_set_last_error(), and its status becomes that of the call it served.
 * - Every handle that a call makes is the caller's to delete, in any order. Deleting a null handle does nothing.
 */
#ifndef WEFT_H_
#define WEFT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WEFT_VERSION_MAJOR 0
#define WEFT_VERSION_MINOR 3
#define WEFT_VERSION_PATCH 0

#if defined(__GNUC__) && !defined(_WIN32)
#define WEFT_API __attribute__((visibility("default")))
#else
#define WEFT_API
#endif

#ifdef __cplusplus
/* A C caller can store any int in an enum. The fixed type keeps reading such a value defined in C++. */
#define WEFT_INT_ENUM : int
#define WEFT_NOEXCEPT noexcept
extern "C" {
#else
#define WEFT_INT_ENUM
#define WEFT_NOEXCEPT
#endif

/* ---- Status --------------------------------------------------------------------------------------------------- */

typedef enum WEFT_INT_ENUM {
  WEFT_OK = 0,
  WEFT_INVALID_ARGUMENT = 1, /* A wrong id, shape, type or parameter. */
  WEFT_UNSUPPORTED = 2,      /* Meaningful, but not something Weft does, or past one of its limits. */
  WEFT_INVALID_STATE = 3,    /* A call out of order. */
  WEFT_OUT_OF_MEMORY = 4,
  WEFT_INVALID_DATA = 5, /* A tensor's or a file's contents are wrong, such as an index out of range. */
  WEFT_CANCELLED = 6,
  WEFT_DEADLINE_EXCEEDED = 7,
  WEFT_STILL_RUNNING = 8 /* A wait timed out. The invoke goes on. */
} weft_status;

/* The sentence that describes this thread's latest failure, or "". A success does not clear it; the next failure
 * replaces it. */
WEFT_API const char* weft_last_error(void) WEFT_NOEXCEPT;

/* Lets a callback or a front end report through weft_last_error(). The text is copied, and may be cut short. Null
 * clears it. */
WEFT_API void weft_set_last_error(const char* message) WEFT_NOEXCEPT;

/* A static name such as "invalid argument". */
WEFT_API const char* weft_status_name(weft_status status) WEFT_NOEXCEPT;

/* The library's version as a static string, "major.minor.patch". */
WEFT_API const char* weft_version(void) WEFT_NOEXCEPT;

/* Whether the option `fp16_arithmetic` has an effect on this processor, under the cap of WEFT_ISA. */
WEFT_API bool weft_has_fp16_arithmetic(void) WEFT_NOEXCEPT;

/* ---- Tensors -------------------------------------------------------------------------------------------------- */

#define WEFT_MAX_RANK 8

/* As an input's rank: its shape comes later, from weft_reshape_input(). Shape checks wait until then. */
#define WEFT_UNKNOWN_RANK SIZE_MAX

/* Rank 0 is a scalar. A dimension may be 0, and is at most 2^31 - 1. */
typedef struct weft_shape {
  size_t rank;
  size_t dims[WEFT_MAX_RANK];
} weft_shape;

typedef enum WEFT_INT_ENUM {
  WEFT_F32 = 0,
  WEFT_F16 = 1, /* The 16-bit floats may stand wherever WEFT_F32 may. By default, arithmetic is in fp32. */
  WEFT_BF16 = 2,
  WEFT_I32 = 3,
  WEFT_I64 = 4,
  WEFT_I8 = 5,
  WEFT_U8 = 6,
  WEFT_BOOL = 7, /* One byte; any value but 0 is true. */
  WEFT_QI8 = 8,  /* The quantised types: real value = scale * (code - zero point). */
  WEFT_QU8 = 9,
  /* Constants only; see weft_quantization. Two codes to a byte, the even one in the low nibble; each run of the last
   * dimension is padded to a whole byte. */
  WEFT_QI4 = 10, /* Two's complement. */
  WEFT_QU4 = 11, /* Unsigned. */
  WEFT_I16 = 12,
  /* Wide codes, with one scale. They can be converted, cast and moved; arithmetic on them is done in floats. */
  WEFT_QI16 = 13,
  WEFT_QI32 = 14,
  WEFT_QI2 = 15, /* As the 4-bit types, with four codes to a byte, from the lowest bits up. */
  WEFT_QU2 = 16
} weft_type;

/* For the quantised types. Every scale is finite, and every zero point is one of the type's codes.
 *
 * Only a constant may have under 8 bits, several scales, or a scale that is not positive. It can then be a filter, the
 * table of a gather or the input of a conversion. It can also be transposed or reshaped, into an internal tensor that
 * is declared with its type and inherits the rest. */
typedef struct weft_quantization {
  float scale;        /* For the whole tensor, when `scales` is null. */
  int32_t zero_point; /* Likewise, when `zero_points` is null. */
  size_t scale_count;
  const void* scales;   /* One for each index of `axis`. */
  weft_type scale_type; /* Of `scales`: WEFT_F32, WEFT_F16 or WEFT_BF16. */
  size_t axis;
  /* Matrices only: cuts the other axis into blocks, of which the last may be short. The scales are then a row-major
   * matrix too, with one entry for each block. Products are fast for multiples of 16. */
  size_t block_size;
  const int32_t* zero_points; /* Optional: one for each of `scales`. */
} weft_quantization;

typedef enum WEFT_INT_ENUM {
  WEFT_INTERNAL = 0,     /* Lives in the workspace, if it is stored at all. */
  WEFT_CONSTANT = 1,     /* Has `data` or a `loader`. */
  WEFT_INPUT = 2,        /* The external roles: the caller binds a buffer at setup. */
  WEFT_OUTPUT = 3,       /* Later nodes may read it too. */
  WEFT_INPUT_OUTPUT = 4, /* Holds a value before invoke, and nodes may overwrite it. */
  WEFT_STATE = 5 /* The same, in a buffer that each runtime owns and keeps between invokes. It starts as real zeros. */
} weft_role;

/* Supplies a constant's elements when weft_create_runtime() first needs them, into a block that is freed once they are
 * packed. It is called at most once in each create, on the calling thread. */
typedef struct weft_loader {
  weft_status (*load)(void* context, void* destination, size_t bytes);
  void* context;
} weft_loader;

typedef struct weft_tensor {
  weft_type type;
  weft_shape shape; /* Of a constant, an input or state. Other shapes are inferred, and this field is ignored. */
  weft_role role;
  /* A constant's elements. They stay valid and unchanged until the last weft_create_runtime() on this subgraph has
   * returned, and are never read after that. */
  const void* data;
  weft_quantization quantization;
  const char* name; /* Optional, for messages. */
  /* Promises that `data` stays valid and unchanged until every runtime made from it is deleted. A constant that is used
   * unpacked is then not copied, and a filter can be packed again for a later shape. */
  bool persistent;
  /* Promises that `data` lies in a read-only mapping of a file. Its pages leave the process once they are packed. */
  bool mapped;
  weft_loader loader; /* In place of `data`, except for a "known" input. */
  /* Stand-alone operators only, and not their constants: the elements from one run of the last dimension to the next.
   * 0 means dense. The elements in between are not touched. */
  size_t pixel_stride;
  /* Names a constant within a store of weights; see weft_weights.h. Constants with one key have the same bytes and
   * quantisation. 0 means none. */
  uint64_t key;
  /* Inputs only, as bits: the dimensions of `shape` that are only hints. What they rule out is not refused, but has an
   * unknown shape until weft_reshape_input() gives the real one. */
  uint32_t open_axes;
  /* Inputs and outputs only. Promises that no buffer which the runtime writes overlaps this one, which spares copies.
   * Such an output is written by one node. */
  bool exclusive;
} weft_tensor;

/* Ids count up from 0 in the order of definition, and name the same tensors in the subgraph's runtimes. */
typedef uint32_t weft_id;

/* Stands for an optional input that is left out. Trailing ones can be dropped from the count instead. */
#define WEFT_NO_ID UINT32_MAX

/* A static name such as "f32". */
WEFT_API const char* weft_type_name(weft_type type) WEFT_NOEXCEPT;

/* The size of a dense buffer of this type and shape. */
WEFT_API weft_status weft_get_byte_size(weft_type type, const weft_shape* shape, size_t* bytes) WEFT_NOEXCEPT;

/* ---- Nodes ---------------------------------------------------------------------------------------------------- */

/* Each entry gives (inputs) -> outputs, with ? after an optional input, and the weft_node fields that it reads. There
 * is one output where none is given. A negative axis counts from the last. An input marked "known" is a vector of
 * integers that is constant or computed from constants and WEFT_OP_SHAPE alone; it replaces the field of its name.
 * docs/operators.md has the types, limits, error bounds and the rules for NaN. */
typedef enum WEFT_INT_ENUM {
  /* (x), element by element. `bounds`. */
  WEFT_OP_ABS = 100,
  WEFT_OP_NEGATE,
  WEFT_OP_SQUARE,
  WEFT_OP_SQRT,
  WEFT_OP_RSQRT,
  WEFT_OP_FLOOR,
  WEFT_OP_CEIL,
  WEFT_OP_ROUND, /* Ties to even. */
  WEFT_OP_TRUNCATE,
  WEFT_OP_SIGN,
  WEFT_OP_EXP,
  WEFT_OP_LOG,
  WEFT_OP_SIN,
  WEFT_OP_COS,
  WEFT_OP_TANH,
  WEFT_OP_SIGMOID,
  WEFT_OP_ELU,        /* `alpha`; 0 means 1. */
  WEFT_OP_LEAKY_RELU, /* `alpha` is the slope below zero. */
  WEFT_OP_GELU,
  WEFT_OP_GELU_TANH,
  WEFT_OP_SILU,
  WEFT_OP_HARD_SWISH,
  WEFT_OP_CLAMP, /* Applies `bounds` and nothing else. */
  WEFT_OP_LOGICAL_NOT,
  WEFT_OP_CONVERT, /* The nearest real value in the output's type: quantise, dequantise, requantise, widen, narrow. */
  /* As C converts, but saturating. With `wrap`, one integer type goes to another by keeping its low bits. A quantised
   * tensor stands for its codes. */
  WEFT_OP_CAST,
  WEFT_OP_ERF,
  WEFT_OP_SOFTPLUS, /* log(1 + exp(x)) */
  WEFT_OP_TAN,
  WEFT_OP_ASIN,
  WEFT_OP_ACOS,
  WEFT_OP_ATAN,
  WEFT_OP_SINH,
  WEFT_OP_COSH,
  WEFT_OP_ASINH,
  WEFT_OP_ACOSH,
  WEFT_OP_ATANH,
  WEFT_OP_BITWISE_NOT,

  /* (a, b), element by element, broadcast as in NumPy. `bounds`, unless the result is WEFT_BOOL. */
  WEFT_OP_ADD = 200,
  WEFT_OP_SUBTRACT,
  WEFT_OP_MULTIPLY,
  WEFT_OP_DIVIDE,
  WEFT_OP_MINIMUM,
  WEFT_OP_MAXIMUM,
  WEFT_OP_SQUARED_DIFFERENCE,
  WEFT_OP_POWER,
  WEFT_OP_COPY_SIGN,
  WEFT_OP_FLOOR_DIVIDE,
  WEFT_OP_PRELU, /* (x, slope) */
  WEFT_OP_EQUAL,
  WEFT_OP_NOT_EQUAL,
  WEFT_OP_LESS,
  WEFT_OP_LESS_EQUAL,
  WEFT_OP_GREATER,
  WEFT_OP_GREATER_EQUAL,
  WEFT_OP_LOGICAL_AND,
  WEFT_OP_LOGICAL_OR,
  WEFT_OP_SELECT,       /* (condition, if true, if false), all broadcast. */
  WEFT_OP_FLOOR_MODULO, /* Has the sign of b, as Python's %. */
  WEFT_OP_REMAINDER,    /* Has the sign of a, as C's % and fmod. */
  WEFT_OP_ATAN2,        /* (y, x) */
  WEFT_OP_BITWISE_AND,
  WEFT_OP_BITWISE_OR,
  WEFT_OP_BITWISE_XOR,
  WEFT_OP_SHIFT_LEFT,  /* A count that is negative, or the type's width or more, shifts all bits out. */
  WEFT_OP_SHIFT_RIGHT, /* Likewise. A signed type keeps its sign. */

  /* (x), reduced over `axes`; an empty list means all of them. `keep_dims`, `bounds`. */
  WEFT_OP_REDUCE_SUM = 300,
  WEFT_OP_REDUCE_MEAN, /* Over axes 1 and 2, this is global average pooling. */
  WEFT_OP_REDUCE_PRODUCT,
  WEFT_OP_REDUCE_MIN,
  WEFT_OP_REDUCE_MAX,
  WEFT_OP_REDUCE_SUM_OF_SQUARES,
  WEFT_OP_REDUCE_MEAN_OF_SQUARES,
  /* The row-major position among the reduced elements, as WEFT_I32 or WEFT_I64. The first of equals wins. */
  WEFT_OP_ARG_MIN,
  WEFT_OP_ARG_MAX,
  /* (x), along `axis`: each element with all before it, or with `reverse` after it. `exclusive` leaves itself out. */
  WEFT_OP_CUMULATIVE_SUM,
  WEFT_OP_CUMULATIVE_PRODUCT,
  /* (x, known count?) -> values, WEFT_I32 or WEFT_I64 positions: the `count` largest along `axis` in falling order, or
   * with `reverse` the smallest in rising order. The first of equals comes first, and NaN counts as the largest number.
   */
  WEFT_OP_TOP_K,
  /* (x) -> WEFT_I32 or WEFT_I64 coordinates [x's elements, x's rank] of the elements that are not 0, in row-major
   * order, and their WEFT_I32 count []. Unused rows are 0. */
  WEFT_OP_NONZERO,
  /* (x [..., n, 1 or 2]) -> [..., n, 2]: the discrete Fourier transform of real numbers, or of real and imaginary
   * parts. A `count` keeps only the first bins. With `reverse` it is the inverse, which divides by n. */
  WEFT_OP_FOURIER_TRANSFORM,

  /* (x), along the one axis in `axes`; an empty list means the last. `beta` scales x first; 0 means 1. */
  WEFT_OP_SOFTMAX = 400,
  WEFT_OP_LOG_SOFTMAX,
  /* (x, scale?, shift?), along the last axis, with `epsilon` added under the root. Scale and shift are [channels]. */
  WEFT_OP_LAYER_NORM,
  WEFT_OP_RMS_NORM,
  WEFT_OP_L2_NORM, /* (x): x / max(length of x, `epsilon`) along the last axis. */
  /* (x [batch, ..., channels], scale?, shift?): a layer norm over each of the `groups` runs of channels, together with
   * all axes but the first. Scale and shift are [channels]. `epsilon`. */
  WEFT_OP_GROUP_NORM,

  /* (x, filter [out, height, width, in / groups], bias [out]?). A filter and bias that are not constant are packed in
   * each invoke. The bias is a float, or for a quantised x WEFT_I32 in units of x's scale times the filter's. A
   * quantised x gives codes, floats, or WEFT_I32 sums in those units. `window`, `groups`, `bounds`,
   * `dequantize_filter`. */
  WEFT_OP_CONVOLUTION_2D = 500,
  WEFT_OP_DEPTHWISE_CONVOLUTION_2D, /* The same, with filter [1, height, width, in * multiplier]. See `groups`. */
  /* (x, filter, bias?, known size [height, width]?), laid out as for a convolution. Explicit padding crops the result
   * and `window.adjustment` extends it; SAME gives the input's size times the stride. A size sets it outright. */
  WEFT_OP_TRANSPOSED_CONVOLUTION_2D,
  /* (x [..., in], filter [out, in], bias [out]?) -> [..., out]. With `transpose_b` the filter is [in, out]. Types
   * are as for a convolution. `bounds`, `dequantize_filter`. */
  WEFT_OP_FULLY_CONNECTED,
  /* (a [..., m, k], b [..., k, n]) -> [..., m, n], leading dimensions broadcast. `transpose_a`, `transpose_b`,
   * `bounds`, `dequantize_filter`. */
  WEFT_OP_MATRIX_MULTIPLY,
  /* (query [..., heads, m, d], key [..., kv heads, n, d], value [..., kv heads, n, e], mask?, length?)
   * -> [..., heads, m, e]. Consecutive heads share a kv head. The mask broadcasts to [..., heads, m, n]: a float is
   * added to the scores, and a false bool hides its key. `length`, one WEFT_I32, is how many keys are in use. A query
   * that sees no key gives zeros. `attention`. */
  WEFT_OP_ATTENTION,
  /* (x [..., tokens, heads, d], table [positions, d], position?). A row of the table is d / 2 cosines, then d / 2
   * sines. `position`, one WEFT_I32, is the first token's row. Channel i turns with channel i + d / 2, or with
   * `interleaved` channel 2i with 2i + 1. */
  WEFT_OP_ROTARY_EMBEDDING,
  /* (x [..., d], cos, sin): a rotary embedding by given angles. Channels a and b pair up as above, and become
   * x[a] cos[a] - x[b] sin[a] and x[b] cos[b] + x[a] sin[b]. Cos and sin have one shape, which broadcasts to x's on all
   * axes but the last. That one is d, or d / 2 if a pair shares its entry. `interleaved`. */
  WEFT_OP_ROTATE_PAIRS,
  /* The step-by-step part of recurrent layers; a fully connected node computes what the input adds to the gates.
   * (gates [steps, batch, g * units], filter [g * units, units], hidden [batch, units], extra?, WEFT_I32 lengths
   * [batch]?) -> sequence [steps, batch, units], last hidden. Each step adds the filter times the hidden state to its
   * gates. Past a length, the sequence is 0 and the state stays. `reverse` goes from the last step to the first. */
  WEFT_OP_RNN, /* g is 1, and there is no extra. The state is tanh of the gate, or with `bounds` the clamped gate. */
  /* g is 3: update, reset, candidate. The reset gate scales the filter's product, to which the extra [units] is added
   * first, or with `reset_first` it scales the hidden state. */
  WEFT_OP_GRU,
  /* g is 4: input, forget, candidate, output. The extra is the cell [batch, units], which `bounds` clamp, and the last
   * cell is a third output. State of a quantised type is rounded to it at every step. */
  WEFT_OP_LSTM,

  /* (x). `window`, `bounds`. Padding takes no part, not even in the average's divisor. */
  WEFT_OP_MAX_POOLING_2D = 600,
  WEFT_OP_AVERAGE_POOLING_2D,
  /* (x) -> maxima, WEFT_I32 positions (column * window height + row); of equal maxima the lowest position wins. The
   * stride defaults to the window's size. `window`. */
  WEFT_OP_ARGMAX_POOLING_2D,
  /* (values, positions): each value at its position in a window of zeros; explicit padding crops the result. The
   * stride is the window's size. `window`. */
  WEFT_OP_UNPOOLING_2D,
  /* (x, known size?). `resize`; bilinear also `bounds`. */
  WEFT_OP_RESIZE_BILINEAR_2D,
  WEFT_OP_RESIZE_NEAREST_2D,

  /* Data movement, on tensors of any type. GATHER and GATHER_ND may also turn codes or 16-bit floats into floats. */
  WEFT_OP_COPY = 700,  /* (x) */
  WEFT_OP_RESHAPE,     /* (x, known dims?). `dims` may hold one -1; it replaces the run of `axes`, or all. */
  WEFT_OP_SQUEEZE,     /* (x). Drops `axes`, or with none given every dimension of 1. */
  WEFT_OP_EXPAND_DIMS, /* (x). Adds dimensions of 1 at the output's `axes`. */
  WEFT_OP_SHAPE,       /* (x) -> x's dimensions as WEFT_I32 or WEFT_I64. */
  WEFT_OP_TRANSPOSE,   /* (x). Output axis i is input axis `axes`[i]. */
  WEFT_OP_SLICE,       /* (x, known begin?, known end?). `slice`. */
  WEFT_OP_BROADCAST,   /* (x, known dims?). To `dims`, aligned at the end, where -1 keeps x's dimension. */
  WEFT_OP_CONCATENATE, /* (x, ...) along `axis`. `bounds`. */
  WEFT_OP_SPLIT,       /* (x, known sizes?) -> parts along `axis`: equal, or of those sizes with at most one -1. */
  WEFT_OP_STACK,       /* (x, ...) along the new `axis`. */
  WEFT_OP_UNSTACK,     /* (x) -> one output for each index of `axis`, which is dropped. */
  /* (x, value?, known margins?). `pad`. A value is one element of x's type. Margins are one before each axis, then one
   * after each; a negative one crops first. Both replace their fields. */
  WEFT_OP_PAD,
  WEFT_OP_GATHER,          /* (x, indices) along `axis`. `batch_dims`, `negative_indices`. */
  WEFT_OP_GATHER_ND,       /* (x, indices [..., depth]): a row addresses x's first axes. The same fields. */
  WEFT_OP_UPDATE_SLICE,    /* (x, update, start [rank]): x with the update at that offset. In place if x is output. */
  WEFT_OP_DEPTH_TO_SPACE,  /* (x). `block_size`. Channels are ordered [block row, block column, channel]. */
  WEFT_OP_SPACE_TO_DEPTH,  /* (x). The inverse. */
  WEFT_OP_CHANNEL_SHUFFLE, /* (x). The last axis, seen as [`groups`, n], is transposed. */
  /* (x, indices of x's rank) -> the shape of the indices. Each replaces its own coordinate on `axis`.
   * `negative_indices`. */
  WEFT_OP_GATHER_ELEMENTS,
  /* (x, indices, updates): x with the updates written, in row-major order, where the gather of the same name would
   * read them. `combine`, `negative_indices`, and for elements `axis`. */
  WEFT_OP_SCATTER_ELEMENTS,
  WEFT_OP_SCATTER_ND,
  WEFT_OP_BITCAST, /* (x): its bytes as the output's type. Between sizes, a last axis of their ratio comes or goes. */
  WEFT_OP_RANGE, /* (known start, known limit, known step), one number each -> start, start + step, ... before limit. */

  /* (boxes [..., n, 4] as two opposite corners, scores [..., n]) -> WEFT_I32 indices [..., max_boxes] by falling score,
   * WEFT_I32 counts [...], and optionally their scores. The boxes' leading axes broadcast to the scores'. Unused
   * entries are 0. `suppression`. */
  WEFT_OP_NON_MAX_SUPPRESSION = 800,
  /* (scores [batch, height, width, a], deltas [batch, height, width, 4a], anchors [a, 4] as x1, y1, x2, y2)
   * -> boxes [batch, max_boxes, 4], scores [batch, max_boxes], WEFT_I32 counts [batch]. Unused entries are 0.
   * `proposals`, `suppression`. */
  WEFT_OP_REGION_PROPOSALS,

  WEFT_OP_CUSTOM = 900 /* (any inputs) -> one or more outputs, computed by the host. `custom`. */
} weft_op;

/* Clamps a result to [min, max], in real values. Either may be infinite, and they may be equal. */
typedef struct weft_bounds {
  bool enabled;
  float min, max;
} weft_bounds;

typedef enum WEFT_INT_ENUM {
  WEFT_PADDING_EXPLICIT = 0,
  WEFT_PADDING_SAME = 1 /* The output is the input over the stride, rounded up. An odd cell goes at the end. */
} weft_padding;

/* A sliding window. Each pair is {vertical, horizontal}. */
typedef struct weft_window {
  uint32_t size[2];     /* Pooling only; a convolution's comes from its filter. */
  uint32_t stride[2];   /* 0 means 1. */
  uint32_t dilation[2]; /* 0 means 1. */
  weft_padding padding;
  uint32_t pad_before[2], pad_after[2];
  uint32_t adjustment[2]; /* Transposed convolution only. */
  bool ceil_mode;         /* Pooling only: a last, partial window counts unless it starts in the trailing padding. */
} weft_window;

typedef struct weft_list {
  size_t count;
  int64_t values[WEFT_MAX_RANK];
} weft_list;

/* Slices the first `count` axes as Python does: negative positions count from the end, and positions past either end
 * (INT64_MAX, INT64_MIN) are clipped. */
typedef struct weft_slice {
  size_t count;
  int64_t begin[WEFT_MAX_RANK], end[WEFT_MAX_RANK];
  int64_t stride[WEFT_MAX_RANK]; /* 0 means 1. May be negative. */
} weft_slice;

typedef enum WEFT_INT_ENUM {
  WEFT_PAD_CONSTANT = 0,
  WEFT_PAD_REFLECT = 1,   /* abc becomes cb|abc|ba. */
  WEFT_PAD_SYMMETRIC = 2, /* abc becomes ba|abc|cb. */
  WEFT_PAD_EDGE = 3,      /* abc becomes aa|abc|cc. */
  WEFT_PAD_WRAP = 4       /* abc becomes bc|abc|ab. */
} weft_pad_mode;

typedef struct weft_pad {
  uint32_t before[WEFT_MAX_RANK], after[WEFT_MAX_RANK];
  weft_pad_mode mode;
  float value; /* A real value, converted to the tensor's type. */
} weft_pad;

/* Where output cell i samples an input that is r times as long. */
typedef enum WEFT_INT_ENUM {
  WEFT_SAMPLING_HALF_PIXEL = 0,    /* (i + 0.5) * r - 0.5 */
  WEFT_SAMPLING_ALIGN_CORNERS = 1, /* The first and last cells coincide. */
  WEFT_SAMPLING_PLAIN = 2          /* i * r; nearest resize rounds this one down. */
} weft_sampling;

typedef struct weft_resize {
  uint32_t size[2]; /* The output's height and width. */
  weft_sampling sampling;
} weft_resize;

typedef struct weft_attention {
  float scale;           /* Of the scores; 0 means 1 / sqrt(d). */
  bool causal;           /* The last query sees all keys in use, and each earlier one sees one fewer. */
  bool nan_without_keys; /* A query whose scores are all -inf gives NaN, as a softmax does, and not zeros. */
  uint32_t window;       /* With `causal`: a query sees only so many keys, the last that it may. 0 means all. */
} weft_attention;

typedef struct weft_suppression {
  uint32_t max_boxes;
  float iou_threshold;      /* A box is dropped if it overlaps a kept one by more than this. */
  bool has_score_threshold; /* Then only boxes that score above the threshold take part. */
  float score_threshold;
  /* Above 0, a box that is not dropped has its score multiplied by exp(-overlap^2 / (2 sigma)) for each kept box. */
  float soft_sigma;
} weft_suppression;

/* How a scatter joins an update with what is there. All but the first need floats or integers. */
typedef enum WEFT_INT_ENUM {
  WEFT_COMBINE_REPLACE = 0,
  WEFT_COMBINE_ADD = 1,
  WEFT_COMBINE_MULTIPLY = 2,
  WEFT_COMBINE_MINIMUM = 3,
  WEFT_COMBINE_MAXIMUM = 4
} weft_combine;

typedef struct weft_proposals {
  float image_size[2];    /* Height and width that boxes are clipped to. */
  float anchor_stride[2]; /* Image pixels between rows, and between columns, of the feature map. */
  float min_size;         /* Boxes with a shorter side are dropped. */
  uint32_t candidates;    /* How many of the best boxes enter suppression; 0 means all. */
  bool nchw;              /* Scores are [batch, a, height, width], and deltas likewise. */
  bool inclusive_corners; /* A side is x2 - x1 + 1 long, as in the original Faster R-CNN. */
} weft_proposals;

/* The dense operands of a custom node. No output overlaps another operand, unless the caller's buffers do. */
typedef struct weft_custom_call {
  size_t input_count;
  const weft_shape* input_shapes;
  const void* const* inputs;
  size_t output_count;
  const weft_shape* output_shapes;
  void* const* outputs;
} weft_custom_call;

/* A step that the host computes. `context` outlives the subgraph and its runtimes. The node is never folded into a
 * constant, but is dropped if nothing needs its outputs. */
typedef struct weft_custom {
  /* Gives the outputs' shapes, at define, create and reshape, once the inputs' are known. */
  weft_status (*infer)(void* context, size_t input_count, const weft_shape* inputs, size_t output_count,
                       weft_shape* outputs);
  /* Called once in each invoke, unless all outputs are empty, on any one of the invoke's threads. Meanwhile the others
   * wait, so it must not give work to the runtime's own pthreadpool. */
  weft_status (*run)(void* context, const weft_custom_call* call);
  void* context;
} weft_custom;

/* One operation and its parameters. Fields that the operation does not read are ignored, except that `bounds` and
 * `ceil_mode` may be refused where they do not apply, and so may a list longer than WEFT_MAX_RANK. */
typedef struct weft_node {
  weft_op op;
  const char* name; /* Optional, for messages and profiles. */
  weft_bounds bounds;
  weft_window window;
  uint32_t groups; /* 0 means 1. Depthwise: x's channels, needed only for a multiplier above 1 and an unknown shape. */
  bool transpose_a, transpose_b;
  /* A float x that meets a quantised filter is quantised at run time; see docs/quantization.md. With this flag the
   * filter is expanded to floats at create instead, which is more precise, larger and slower. */
  bool dequantize_filter;
  bool fine_input; /* A matrix product quantises such an x to 15 bits or more instead of 8, for up to twice the work. */
  bool one_input_range; /* All of such an x gets one scale and zero point, unless the filter has blocks. */
  int32_t axis;
  weft_list axes;
  bool keep_dims;
  weft_list dims;
  bool zero_keeps_size; /* For a reshape: a 0 in `dims` stands for the size of the axis that it replaces. */
  float alpha, beta, epsilon;
  uint32_t block_size;
  uint32_t batch_dims;
  bool interleaved;
  weft_slice slice;
  weft_pad pad;
  weft_resize resize;
  weft_attention attention;
  weft_suppression suppression;
  weft_proposals proposals;
  weft_custom custom;
  uint32_t count;
  weft_combine combine;
  bool wrap;
  bool reverse, exclusive;
  bool negative_indices; /* They count from the end of their axis. Otherwise they are out of range. */
  bool reset_first;
} weft_node;

/* A static name such as "convolution_2d". */
WEFT_API const char* weft_op_name(weft_op op) WEFT_NOEXCEPT;

/* Tells whether weft_define_node() would take this node, with the same status and message. After WEFT_OK, creating it
 * for these shapes can fail only for lack of memory or through a callback. A null input is left out. A role counts
 * only as WEFT_CONSTANT or not. No filter is read, and a constant needs `data` only if it is "known". `output_shapes`
 * may be null; a rank in it is WEFT_UNKNOWN_RANK if an input's is. */
WEFT_API weft_status weft_check_node(const weft_node* node, size_t input_count, const weft_tensor* const* inputs,
                                     size_t output_count, const weft_tensor* const* outputs,
                                     weft_shape* output_shapes) WEFT_NOEXCEPT;

/* ---- Subgraphs ------------------------------------------------------------------------------------------------ */

typedef struct weft_subgraph weft_subgraph;

WEFT_API weft_status weft_create_subgraph(weft_subgraph** subgraph) WEFT_NOEXCEPT;
WEFT_API void weft_delete_subgraph(weft_subgraph* subgraph) WEFT_NOEXCEPT;

WEFT_API weft_status weft_define_tensor(weft_subgraph* subgraph, const weft_tensor* tensor, weft_id* id) WEFT_NOEXCEPT;

/* Appends a node and infers its outputs' shapes. Nodes take effect in the order of definition, so each input is a
 * constant, an input, or written by an earlier node. A tensor may be written more than once; a read sees the latest
 * earlier write, and an external tensor keeps its size. */
WEFT_API weft_status weft_define_node(weft_subgraph* subgraph, const weft_node* node, size_t input_count,
                                      const weft_id* inputs, size_t output_count, const weft_id* outputs) WEFT_NOEXCEPT;

/* A tensor's declared or inferred shape. The rank is WEFT_UNKNOWN_RANK if it cannot be told yet. */
WEFT_API weft_status weft_get_subgraph_shape(const weft_subgraph* subgraph, weft_id id,
                                             weft_shape* shape) WEFT_NOEXCEPT;

/* A caller that builds nodes from what it has seen of a tensor pins that. A reshape that would change something pinned
 * fails with WEFT_UNSUPPORTED, so the nodes never run on shapes that they were not built for. */

/* Pins the tensor's rank and these of its dimensions, given as bits. Its shape must be known. */
WEFT_API weft_status weft_pin_shape(weft_subgraph* subgraph, weft_id id, uint32_t axes) WEFT_NOEXCEPT;

/* The most elements of a result that define computes, where it follows from constants and shapes alone. */
#define WEFT_MAX_KNOWN_ELEMENTS 64

/* Pins and gives the elements of a constant that has `data`, or of a result that define has computed. They last as long
 * as the subgraph. For any other tensor `data` becomes null, and nothing is pinned. `constant` tells whether the tensor
 * follows from constants alone, and may be null. */
WEFT_API weft_status weft_pin_values(weft_subgraph* subgraph, weft_id id, const void** data,
                                     bool* constant) WEFT_NOEXCEPT;

/* ---- Threads -------------------------------------------------------------------------------------------------- */

struct pthreadpool;

typedef void (*weft_task)(void* argument, size_t index);

/* The host's own threads, as in weft_openmp.h, or those of weft_threads.h. */
typedef struct weft_scheduler {
  /* Arranges for task(argument, index) to be called exactly once for each index from 1 to count - 1: on any thread, in
   * any order, at once or late, even after the runtime is deleted. A task that comes late returns at once. Index 0 is
   * the caller's part: a scheduler that blocks should run it too before it returns, and any other must leave it. */
  void (*launch)(void* context, weft_task task, void* argument, size_t count);
  void* context;
  size_t thread_count; /* With the calling thread; at most WEFT_MAX_THREADS. 0 means weft_default_thread_count(). */
} weft_scheduler;

#define WEFT_MAX_THREADS 1024

/* As `spin_microseconds`: a thread that has to wait sleeps at once. */
#define WEFT_NO_SPIN UINT32_MAX

/* How many threads of this process can run at once, given its affinity mask and its cgroups' CPU quotas. Little cores
 * do not count. */
WEFT_API size_t weft_default_thread_count(void) WEFT_NOEXCEPT;

/* ---- Memory --------------------------------------------------------------------------------------------------- */

/* In bytes, of every block that the host allocates or supplies. */
#define WEFT_ALIGNMENT 64

/* The source of all large blocks: weights, workspaces, state and operators' tables. Give both functions or neither.
 * They may be called from any thread that calls Weft, until everything made with them is deleted. */
typedef struct weft_allocator {
  void* (*allocate)(void* context, size_t bytes); /* Aligned to WEFT_ALIGNMENT, or null. `bytes` is never 0. */
  void (*deallocate)(void* context, void* block, size_t bytes);
  void* context;
} weft_allocator;

/* Memory for the internal tensors and scratch of runtimes that take turns. It grows when one of them is created or
 * reshaped, and the others keep their setup. Any thread may use it, but while one runtime is invoked, a call that would
 * use or move the memory returns WEFT_INVALID_STATE. */
typedef struct weft_workspace weft_workspace;

/* `allocator` may be null. */
WEFT_API weft_status weft_create_workspace(const weft_allocator* allocator, weft_workspace** workspace) WEFT_NOEXCEPT;

/* Gives up the handle. The workspace lasts as long as a runtime uses it. */
WEFT_API void weft_delete_workspace(weft_workspace* workspace) WEFT_NOEXCEPT;

/* Frees the memory, or lets go of a supplied block. Until it is acquired or supplied again, its runtimes can be
 * created, reshaped and set up but not invoked. State is not lost. */
WEFT_API weft_status weft_release_workspace(weft_workspace* workspace) WEFT_NOEXCEPT;

/* Allocates just what its runtimes need now, in place of whatever it holds. */
WEFT_API weft_status weft_acquire_workspace(weft_workspace* workspace) WEFT_NOEXCEPT;

/* Makes it use the host's block, of at least `needed_bytes`, until it is released, acquired or supplied again. The host
 * may use the block between invokes. A create or reshape that needs more returns WEFT_OUT_OF_MEMORY. */
WEFT_API weft_status weft_supply_workspace(weft_workspace* workspace, size_t bytes, void* block) WEFT_NOEXCEPT;

typedef struct weft_workspace_info {
  size_t needed_bytes; /* The most that one of its runtimes needs for its present shapes. */
  size_t held_bytes;
} weft_workspace_info;

WEFT_API weft_status weft_get_workspace_info(const weft_workspace* workspace, weft_workspace_info* info) WEFT_NOEXCEPT;

/* ---- Runtimes ------------------------------------------------------------------------------------------------- */

typedef struct weft_runtime weft_runtime;

/* A store of packed weights that runtimes share; see weft_weights.h. */
typedef struct weft_weights weft_weights;

/* Optimisations that can be switched off, as bits. */
enum {
  WEFT_OPTIMIZE_REWRITES = 1, /* Dead nodes, constant folding and all fusion of nodes. */
  WEFT_OPTIMIZE_WINOGRAD = 2,
  WEFT_OPTIMIZE_CHAINS = 4,
  WEFT_OPTIMIZE_ALGEBRA = 8, /* Those of the rewrites that round differently, such as folding a scale into a filter. */
  WEFT_OPTIMIZE_ALL = 0x7FFFFFFF
};

/* How float products, convolutions and attention may multiply. Sums are fp32, and tensors keep their types. On a
 * processor without a unit for it, each is the same as the first. docs/matrix-units.md has the details. */
typedef enum WEFT_INT_ENUM {
  WEFT_PRECISION_FP32 = 0,
  WEFT_PRECISION_BF16 = 1,  /* Both factors are rounded to bf16, which leaves two to three decimal digits. */
  WEFT_PRECISION_BF16X3 = 2 /* Each factor is split into three bf16 parts, which is as accurate as fp32. */
} weft_precision;

/* From "fp32", "bf16" or "bf16x3". */
WEFT_API weft_status weft_precision_by_name(const char* name, weft_precision* precision) WEFT_NOEXCEPT;

typedef struct weft_runtime_options {
  /* A pthreadpool_t that outlives the runtime, or null to compute on the calling thread. The results have the same
   * bits for any number of threads. */
  struct pthreadpool* threadpool;
  /* The highest instruction set to use, by its name in docs/kernels.md, such as "scalar", "avx2", "neon" or "neondot".
   * The variable WEFT_ISA caps the choice in the same way, and the lower cap holds. */
  const char* max_isa;
  uint32_t disabled_optimizations; /* WEFT_OPTIMIZE_ bits. */
  bool profile;                    /* Time each operator; see weft_get_operator_profile(). */
  weft_scheduler scheduler;        /* In place of `threadpool`. */
  /* How long a thread that waits for another within an invoke spins before it sleeps. 0 means 200. */
  uint32_t spin_microseconds;
  bool yield_threadpool; /* No effect: a pthreadpool's threads always sleep after an invoke. */
  weft_allocator allocator;
  weft_workspace* workspace; /* Null for one of its own. */
  /* Lets float operators compute in fp16 where the processor can (AArch64 with FEAT_FP16); elsewhere it changes
   * nothing. The caller's tensors keep their types. Results have about three decimal digits, and values past 65504 may
   * become infinite: docs/fp16.md has the details. */
  bool fp16_arithmetic;
  weft_weights* weights; /* Null for a store of its own. */
  weft_precision precision;
} weft_runtime_options;

/* Packs or copies every constant and plans the work for the declared shapes. Afterwards the runtime needs neither the
 * subgraph nor its constants. */
WEFT_API weft_status weft_create_runtime(const weft_subgraph* subgraph, const weft_runtime_options* options,
                                         weft_runtime** runtime) WEFT_NOEXCEPT;

/* Makes another runtime on the same packed weights, with the source's planned shapes, fresh state and no buffers bound.
 * The two are independent and can run at once. Threads may clone one source together, and while it is invoked. Nothing
 * of the source's options carries over except `max_isa`, `disabled_optimizations`, `fp16_arithmetic` and
 * `precision`, which are ignored here. The source's allocator holds the weights and the clone's tables, so it must
 * outlast the clone. */
WEFT_API weft_status weft_clone_runtime(const weft_runtime* source, const weft_runtime_options* options,
                                        weft_runtime** runtime) WEFT_NOEXCEPT;

/* Cancels and waits for an invoke that weft_start_runtime() began. */
WEFT_API void weft_delete_runtime(weft_runtime* runtime) WEFT_NOEXCEPT;

/* Gives an input or state a new shape, which takes effect at weft_reshape_runtime(). If it differs from the present
 * one, setup and invoke are refused until then, and state starts afresh. */
WEFT_API weft_status weft_reshape_input(weft_runtime* runtime, weft_id id, const weft_shape* shape) WEFT_NOEXCEPT;

/* Plans for the new input shapes. A persistent filter may be packed for them. If no shape changed, it does nothing.
 * Otherwise every external tensor must be bound again. After a failure the new shapes stay pending, and giving the old
 * ones again restores the runtime with its bindings. */
WEFT_API weft_status weft_reshape_runtime(weft_runtime* runtime) WEFT_NOEXCEPT;

/* The present shape of an external tensor or of state. While a reshape is pending, an input has the shape last given,
 * and an output gives WEFT_INVALID_STATE. */
WEFT_API weft_status weft_get_runtime_shape(const weft_runtime* runtime, weft_id id, weft_shape* shape) WEFT_NOEXCEPT;

/* The buffer of a WEFT_INPUT is only read, so a const may be cast away. */
typedef struct weft_binding {
  weft_id id;
  void* data; /* Valid during every invoke until it is replaced. May be null for an empty tensor. */
} weft_binding;

/* Binds buffers to external tensors; the others keep theirs. Buffers may overlap, and nodes then take effect in their
 * order, but one node's output may overlap its own input only if the node is elementwise and they coincide. */
WEFT_API weft_status weft_setup_runtime(weft_runtime* runtime, size_t binding_count,
                                        const weft_binding* bindings) WEFT_NOEXCEPT;

/* Computes the outputs and allocates nothing. Denormal floats count as zero meanwhile; each thread's floating-point
 * mode is restored. After a failure the outputs are unspecified and the runtime is still usable. */
WEFT_API weft_status weft_invoke_runtime(weft_runtime* runtime) WEFT_NOEXCEPT;

/* Of a finished invoke, even one that failed. */
typedef struct weft_timing {
  uint64_t call_nanoseconds;    /* From the call to the end of the invoke. */
  uint64_t compute_nanoseconds; /* Within that, from the start of the first operator to the end of the last. */
} weft_timing;

typedef struct weft_invoke_options {
  uint64_t deadline_nanoseconds; /* From the call, after which it ends with WEFT_DEADLINE_EXCEEDED. 0 means none. */
  weft_timing* timing;           /* Optional. Written when the invoke ends, so it must last until then. */
} weft_invoke_options;

WEFT_API weft_status weft_invoke_runtime_with_options(weft_runtime* runtime,
                                                      const weft_invoke_options* options) WEFT_NOEXCEPT;

/* Ends the invoke or stream in progress soon, with WEFT_CANCELLED, and has no effect on later ones. Any thread may call
 * it at any time while the runtime exists. It does not wait. */
WEFT_API weft_status weft_cancel_runtime(weft_runtime* runtime) WEFT_NOEXCEPT;

/* Called once on the invoke's thread, where weft_last_error() describes a failure. It may delete the runtime, and make
 * no other call on it. */
typedef struct weft_completion {
  void (*complete)(void* context, weft_status status);
  void* context;
} weft_completion;

/* Invokes on a new thread and returns. `completion` may be null, and is not called if this call fails. Until a wait has
 * returned the invoke's status, calls that would change or invoke the runtime return WEFT_INVALID_STATE. */
WEFT_API weft_status weft_start_runtime(weft_runtime* runtime, const weft_invoke_options* options,
                                        const weft_completion* completion) WEFT_NOEXCEPT;

#define WEFT_WAIT_FOREVER UINT64_MAX

/* Returns the status of the started invoke once its completion has returned, or else WEFT_STILL_RUNNING. */
WEFT_API weft_status weft_wait_runtime(weft_runtime* runtime, uint64_t timeout_nanoseconds) WEFT_NOEXCEPT;

/* The callbacks run on the calling thread and return whether to go on. They may reshape and set up the runtime, but not
 * invoke or delete it. One of them may be null. */
typedef struct weft_stream {
  bool (*input)(void* context, weft_runtime* runtime);  /* Before each invoke. */
  bool (*output)(void* context, weft_runtime* runtime); /* After each that succeeded. */
  void* context;
} weft_stream;

/* Invokes again and again, until a callback says stop (WEFT_OK) or an invoke fails. `options` apply to each invoke. */
WEFT_API weft_status weft_stream_runtime(weft_runtime* runtime, const weft_stream* stream,
                                         const weft_invoke_options* options) WEFT_NOEXCEPT;

/* The buffer of a WEFT_STATE tensor, to read or write between invokes. It moves only when its shape changes. */
WEFT_API weft_status weft_get_runtime_state(weft_runtime* runtime, weft_id id, void** data) WEFT_NOEXCEPT;

/* Sets all state to real zeros again, as is needed after an invoke that failed. */
WEFT_API weft_status weft_reset_runtime_state(weft_runtime* runtime) WEFT_NOEXCEPT;

typedef struct weft_runtime_info {
  const char* isa; /* Static. */
  size_t thread_count;
  size_t operator_count;
  size_t workspace_bytes; /* Internal tensors, and scratch for every thread. */
  size_t weight_bytes;    /* Packed and copied constants. Clones share them. */
  size_t state_bytes;
  size_t table_bytes;          /* What operators keep for the present shapes, such as indirection. */
  size_t held_workspace_bytes; /* Differs from `workspace_bytes` if it is shared or released, or was larger once. */
} weft_runtime_info;

WEFT_API weft_status weft_get_runtime_info(const weft_runtime* runtime, weft_runtime_info* info) WEFT_NOEXCEPT;

/* The strings last until the runtime is reshaped or deleted. */
typedef struct weft_operator_profile {
  const char* name; /* The operation, what was fused into it, and the node's name if it has one. */
  const char* kernel;
  weft_shape output_shape;
  uint64_t multiply_adds; /* By the operation's definition, whatever the algorithm. */
  size_t tile_count;      /* The pieces that threads share. */
  uint64_t nanoseconds;   /* In the latest invoke; 0 without the `profile` option. */
} weft_operator_profile;

/* Describes a step of the present plan (not a weft_operator), in the order they run. `index` is below
 * `operator_count`. */
WEFT_API weft_status weft_get_operator_profile(const weft_runtime* runtime, size_t index,
                                               weft_operator_profile* profile) WEFT_NOEXCEPT;

/* ---- Stand-alone operators ------------------------------------------------------------------------------------ */

/* One node for fixed shapes, for an engine that keeps its own graph. It never changes, so any number of threads may use
 * it at once. */
typedef struct weft_operator weft_operator;

typedef struct weft_operator_options {
  size_t thread_count; /* The most threads that one run will use, which the workspace allows for. 0 means 1. */
  const char* max_isa; /* These three are as in weft_runtime_options. */
  uint32_t disabled_optimizations;
  weft_allocator allocator;
  bool fp16_arithmetic; /* These two as well. */
  weft_precision precision;
} weft_operator_options;

/* Takes what weft_check_node() takes, and packs or copies the constants. If an input's rank is unknown, the operator
 * serves only as the source for weft_reshape_operator(). */
WEFT_API weft_status weft_create_operator(const weft_node* node, size_t input_count, const weft_tensor* const* inputs,
                                          size_t output_count, const weft_tensor* const* outputs,
                                          const weft_operator_options* options, weft_operator** op) WEFT_NOEXCEPT;
WEFT_API void weft_delete_operator(weft_operator* op) WEFT_NOEXCEPT;

/* Makes another operator on the same packed weights. Of the descriptions it reads only the inputs' shapes and the pixel
 * strides, and those of constants may be null. Either operator may be deleted first. */
WEFT_API weft_status weft_reshape_operator(const weft_operator* source, size_t input_count,
                                           const weft_tensor* const* inputs, size_t output_count,
                                           const weft_tensor* const* outputs, weft_operator** op) WEFT_NOEXCEPT;

WEFT_API weft_status weft_get_operator_shape(const weft_operator* op, size_t output, weft_shape* shape) WEFT_NOEXCEPT;

/* `workspace_bytes` is what each run needs. */
WEFT_API weft_status weft_get_operator_info(const weft_operator* op, weft_runtime_info* info) WEFT_NOEXCEPT;

typedef struct weft_operator_call {
  /* As many as at create. The entries of constants and of inputs left out are ignored. Buffers may overlap as in
   * weft_setup_runtime(). */
  size_t input_count;
  const void* const* inputs;
  size_t output_count;
  void* const* outputs;
  size_t workspace_bytes;
  void* workspace;                /* Aligned to WEFT_ALIGNMENT, with any contents, and this run's alone. */
  struct pthreadpool* threadpool; /* These four are as in weft_runtime_options. */
  weft_scheduler scheduler;
  uint32_t spin_microseconds;
  bool yield_threadpool;
} weft_operator_call;

/* Computes the outputs as an invoke does. It allocates nothing, except one small block for a scheduler's tasks. */
WEFT_API weft_status weft_run_operator(const weft_operator* op, const weft_operator_call* call) WEFT_NOEXCEPT;

#ifdef __cplusplus
}
#endif

#endif /* WEFT_H_ */
