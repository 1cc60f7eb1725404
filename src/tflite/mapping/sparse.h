// TFLite's sparse constants, which are made dense while the model is translated.
#pragma once

#include "tflite/mapping/description.h"

namespace weft::tflite {

// Writes the stored elements of a sparse constant to their places in `dense`, which has room for the whole shape.
// Returns false if the layout contradicts itself, the shape or the number of stored elements.
bool scatter_sparse(const Tensor& tensor, size_t element_bytes, uint8_t* dense);

}  // namespace weft::tflite
