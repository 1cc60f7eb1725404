/* Registers Weft's delegate as an accelerator of LiteRT's CompiledModel. Link libLiteRt.so and libweft_litert.so.
 *
 * LiteRT exports the calls for this but ships no header for them, so they are declared here under names of Weft's own,
 * which cannot clash with LiteRT's. This header is C99 with GNU extensions, and also compiles as C++. */
#ifndef WEFT_LITERT_H_
#define WEFT_LITERT_H_

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "weft.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `environment` is a LiteRtEnvironment. Make it with kLiteRtEnvOptionTagAutoRegisterAccelerators set to 0, or XNNPACK
 * takes each graph first. The options are the delegate's, and their arrays and strings must last as long as the
 * environment. Returns a LiteRtStatus. */
static inline int weft_register_with_litert(void* environment, size_t option_count, const char* const* keys,
                                            const char* const* values);

/* ---- The rest is its implementation --------------------------------------------------------------------------- */

#define WEFT_LITERT_TEXT_(prefix) #prefix
#define WEFT_LITERT_PREFIX_(prefix) WEFT_LITERT_TEXT_(prefix)
#define WEFT_LITERT_SYMBOL_(name) __asm__(WEFT_LITERT_PREFIX_(__USER_LABEL_PREFIX__) name)

enum { WEFT_LITERT_OK_ = 0, WEFT_LITERT_INVALID_ARGUMENT_ = 1, WEFT_LITERT_OUT_OF_MEMORY_ = 2, WEFT_LITERT_CPU_ = 1 };

int weft_litert_create_(void** accelerator) WEFT_LITERT_SYMBOL_("LiteRtCreateAccelerator");
int weft_litert_register_(void* environment, void* accelerator, void* data, void (*release)(void*))
    WEFT_LITERT_SYMBOL_("LiteRtRegisterAccelerator");
int weft_litert_set_name_(void*, int (*)(const void*, const char**)) WEFT_LITERT_SYMBOL_("LiteRtSetAcceleratorGetName");
int weft_litert_set_version_(void*, int (*)(const void*, int*)) WEFT_LITERT_SYMBOL_("LiteRtSetAcceleratorGetVersion");
int weft_litert_set_hardware_(void*, int (*)(const void*, int*))
    WEFT_LITERT_SYMBOL_("LiteRtSetAcceleratorGetHardwareSupport");
int weft_litert_set_jit_(void*, int (*)(const void*, bool*))
    WEFT_LITERT_SYMBOL_("LiteRtSetIsAcceleratorDelegateResponsibleForJitCompilation");
int weft_litert_set_delegate_(void*, int (*)(void*, void*, const void*, void*, void**))
    WEFT_LITERT_SYMBOL_("LiteRtSetDelegateFunction");
int weft_litert_wrap_(void* delegate, void (*destroy)(void*), void** wrapper) WEFT_LITERT_SYMBOL_("LiteRtWrapDelegate");
void* weft_litert_create_delegate_(const char* const* keys, const char* const* values, size_t count,
                                   void (*report)(const char*)) WEFT_LITERT_SYMBOL_("tflite_plugin_create_delegate");
void weft_litert_destroy_delegate_(void* delegate) WEFT_LITERT_SYMBOL_("tflite_plugin_destroy_delegate");

/* LiteRT gives its callbacks no data of their own, so the options are looked up by the accelerator. */
typedef struct weft_litert_entry_ {
  const void* accelerator;
  size_t option_count;
  const char* const* keys;
  const char* const* values;
  struct weft_litert_entry_* next;
} weft_litert_entry_;

static weft_litert_entry_* weft_litert_entries_;
static pthread_mutex_t weft_litert_mutex_ = PTHREAD_MUTEX_INITIALIZER;

static inline void weft_litert_forget_(void* entry) {
  weft_litert_entry_** link = &weft_litert_entries_;
  pthread_mutex_lock(&weft_litert_mutex_);
  while (*link != entry) link = &(*link)->next;
  *link = (*link)->next;
  pthread_mutex_unlock(&weft_litert_mutex_);
  free(entry);
}

static inline int weft_litert_name_(const void* accelerator, const char** name) {
  (void)accelerator;
  *name = "Weft";
  return WEFT_LITERT_OK_;
}

static inline int weft_litert_version_(const void* accelerator, int* version) {
  (void)accelerator;
  version[0] = WEFT_VERSION_MAJOR;
  version[1] = WEFT_VERSION_MINOR;
  version[2] = WEFT_VERSION_PATCH;
  return WEFT_LITERT_OK_;
}

static inline int weft_litert_hardware_(const void* accelerator, int* hardware) {
  (void)accelerator;
  *hardware = WEFT_LITERT_CPU_;
  return WEFT_LITERT_OK_;
}

static inline int weft_litert_jit_(const void* accelerator, bool* compiles) {
  (void)accelerator;
  *compiles = false;
  return WEFT_LITERT_OK_;
}

static inline void weft_litert_print_(const char* message) { fprintf(stderr, "%s\n", message); }

static inline int weft_litert_delegate_(void* runtime, void* environment, const void* accelerator, void* options,
                                        void** wrapper) {
  (void)runtime, (void)environment, (void)options;
  pthread_mutex_lock(&weft_litert_mutex_);
  const weft_litert_entry_* entry = weft_litert_entries_;
  while (entry->accelerator != accelerator) entry = entry->next;
  pthread_mutex_unlock(&weft_litert_mutex_);
  void* delegate = weft_litert_create_delegate_(entry->keys, entry->values, entry->option_count, weft_litert_print_);
  if (!delegate) return WEFT_LITERT_INVALID_ARGUMENT_;
  return weft_litert_wrap_(delegate, weft_litert_destroy_delegate_, wrapper);
}

static inline int weft_register_with_litert(void* environment, size_t option_count, const char* const* keys,
                                            const char* const* values) {
  weft_litert_entry_* entry = (weft_litert_entry_*)malloc(sizeof *entry);
  if (!entry) return WEFT_LITERT_OUT_OF_MEMORY_;
  void* accelerator = NULL;
  const int status = weft_litert_create_(&accelerator);
  if (status != WEFT_LITERT_OK_) {
    free(entry);
    return status;
  }
  /* These fail only for a null accelerator. */
  weft_litert_set_name_(accelerator, weft_litert_name_);
  weft_litert_set_version_(accelerator, weft_litert_version_);
  weft_litert_set_hardware_(accelerator, weft_litert_hardware_);
  weft_litert_set_jit_(accelerator, weft_litert_jit_);
  weft_litert_set_delegate_(accelerator, weft_litert_delegate_);

  entry->accelerator = accelerator;
  entry->option_count = option_count;
  entry->keys = keys;
  entry->values = values;
  pthread_mutex_lock(&weft_litert_mutex_);
  entry->next = weft_litert_entries_;
  weft_litert_entries_ = entry;
  pthread_mutex_unlock(&weft_litert_mutex_);
  /* LiteRT now owns both, even if this fails. */
  return weft_litert_register_(environment, accelerator, entry, weft_litert_forget_);
}

#ifdef __cplusplus
}
#endif

#endif /* WEFT_LITERT_H_ */
