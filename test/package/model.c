/* weft_model.h links from C, with its readers, and plans the file that is named on the command line. */
#include <stdio.h>
#include <weft_model.h>

int main(int count, char** words) {
  weft_model* model = NULL;
  weft_model_profile profile;
  const bool planned = count == 2 && weft_open_model_file(words[1], NULL, &model) == WEFT_OK &&
                       weft_prepare_model(model, 0, 0, NULL, 0, NULL) == WEFT_OK &&
                       weft_get_model_profile(model, &profile) == WEFT_OK && profile.totals.operator_count > 0;
  if (!planned) fprintf(stderr, "%s\n", weft_last_error());
  weft_delete_model(model);
  return planned ? 0 : 1;
}
