/* The reader links from C, and its failures reach weft_last_error() across libraries. */
#include <weft_tflite.h>

int main(void) {
  const char bytes[] = "This is not a model.";
  weft_tflite_model* model = NULL;
  const weft_status status = weft_tflite_open_memory(sizeof bytes, bytes, &model);
  return status == WEFT_INVALID_DATA && weft_last_error()[0] != '\0' ? 0 : 1;
}
