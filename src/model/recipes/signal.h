// Fourier transforms along any axis, and the framing of signals. Complex numbers are a last axis of two floats, and
// real ones a last axis of one.
#pragma once

#include "model/nodes.h"

namespace weft::model {

// Crops an axis to a length, or pads it with zeros. It pins that axis.
Value fit_length(Value x, int64_t axis, int64_t length);

// With `bins`, only so many come out.
Value fourier_transform(Value x, int64_t axis, bool inverse = false, int64_t bins = 0);

// The real signal of this length whose spectrum starts with these bins.
Value inverse_real_transform(Value bins, int64_t axis, int64_t length);

// Replaces an axis by [frames, length]: its whole windows, which start `step` apart.
Value frames_of(Value x, int64_t axis, int64_t length, int64_t step);

// Drops the last axis.
Value squared_magnitude(Value pairs);

// terms[0] - terms[1] cos(t) + terms[2] cos(2t) ..., where t goes round once in `period` cells.
Value cosine_window(Builder& builder, int64_t length, int64_t period, const std::vector<double>& terms);

}  // namespace weft::model
