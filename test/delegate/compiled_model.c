/* Runs a model of four floats in and out through LiteRT's CompiledModel, and prints the outputs.
 *
 *   compiled_model MODEL [KEY VALUE]
 *
 * The wheel has LiteRT's library without its headers, so the little that is needed is declared here. */
#include <stdio.h>
#include <weft_litert.h>

typedef struct {
  int tag;
  struct {
    int type;
    int64_t value;
  } any;
} EnvironmentOption;

typedef struct {
  int element_type;
  unsigned rank;
  int32_t dims[8];
  uint32_t strides[8];
} TensorType;

enum { kAutoRegisterAccelerators = 24, kInteger = 2, kCpu = 1, kFloat32 = 1, kHostMemory = 1, kReadAndWrite = 2 };
enum { kLength = 4 };

int LiteRtCreateEnvironment(int count, const EnvironmentOption* options, void** environment);
int LiteRtCreateModelFromFile(void* environment, const char* path, void** model);
int LiteRtCreateOptions(void** options);
int LiteRtSetOptionsHardwareAccelerators(void* options, int hardware);
int LiteRtCreateCompiledModel(void* environment, void* model, void* options, void** compiled);
int LiteRtCreateManagedTensorBuffer(void* environment, int kind, const TensorType* type, size_t bytes, void** buffer);
int LiteRtLockTensorBuffer(void* buffer, void** data, int mode);
int LiteRtUnlockTensorBuffer(void* buffer);
int LiteRtRunCompiledModel(void* compiled, size_t signature, size_t inputs, void** in, size_t outputs, void** out);
void LiteRtDestroyTensorBuffer(void* buffer);
void LiteRtDestroyCompiledModel(void* compiled);
void LiteRtDestroyOptions(void* options);
void LiteRtDestroyModel(void* model);
void LiteRtDestroyEnvironment(void* environment);

#define CHECK(call) \
  if ((call) != 0) return fprintf(stderr, "%s failed\n", #call), 1

int main(int count, const char** words) {
  const EnvironmentOption no_xnnpack = {kAutoRegisterAccelerators, {kInteger, 0}};
  const TensorType type = {kFloat32, 2, {1, kLength}, {0}};
  const size_t option_count = count == 4 ? 1 : 0;
  const char **keys = words + 2, **values = keys + option_count;
  void *environment, *model, *options, *compiled, *input, *output, *data;
  CHECK(LiteRtCreateEnvironment(1, &no_xnnpack, &environment));
  CHECK(weft_register_with_litert(environment, option_count, keys, values));
  CHECK(LiteRtCreateModelFromFile(environment, words[1], &model));
  CHECK(LiteRtCreateOptions(&options));
  CHECK(LiteRtSetOptionsHardwareAccelerators(options, kCpu));
  CHECK(LiteRtCreateCompiledModel(environment, model, options, &compiled));
  CHECK(LiteRtCreateManagedTensorBuffer(environment, kHostMemory, &type, kLength * sizeof(float), &input));
  CHECK(LiteRtCreateManagedTensorBuffer(environment, kHostMemory, &type, kLength * sizeof(float), &output));

  CHECK(LiteRtLockTensorBuffer(input, &data, kReadAndWrite));
  for (int i = 0; i < kLength; ++i) ((float*)data)[i] = (float)i;
  CHECK(LiteRtUnlockTensorBuffer(input));
  CHECK(LiteRtRunCompiledModel(compiled, 0, 1, &input, 1, &output));
  CHECK(LiteRtLockTensorBuffer(output, &data, kReadAndWrite));
  for (int i = 0; i < kLength; ++i) printf("%g\n", ((float*)data)[i]);
  CHECK(LiteRtUnlockTensorBuffer(output));

  LiteRtDestroyTensorBuffer(input);
  LiteRtDestroyTensorBuffer(output);
  LiteRtDestroyCompiledModel(compiled);
  LiteRtDestroyOptions(options);
  LiteRtDestroyModel(model);
  LiteRtDestroyEnvironment(environment);
  return 0;
}
