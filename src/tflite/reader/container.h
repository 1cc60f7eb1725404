// Finds the models inside a .litertlm file: a short header, an index, and sections that hold models, their weights, a
// tokenizer and the like.
#pragma once

#include <string>

#include "model/types.h"

namespace weft::tflite {

struct ContainedModel {
  std::string name;
  model::Bytes model;    // Aligned to 8 if the file is.
  model::Bytes weights;  // What its external buffers refer to, if it has any.
};

bool is_container(model::Bytes file);

// At least one. The language model itself comes before helpers such as an embedder.
std::vector<ContainedModel> list_container(model::Bytes file);

}  // namespace weft::tflite
