// PyTorch exports a spectrum's phase, atan2(im, re), as
//
//   t = Atan(Div(im, re))
//   phase = Where(Less(re, 0), Where(Greater(im, 0), Add(t, pi), Sub(t, pi)), t)
//
// That is NaN in a bin of 0, and -pi in place of pi in a negative real bin. Such models work elsewhere only because
// rounding leaves noise in those bins. Weft's transform leaves none, so it computes the atan2 that was meant.
#pragma once

#include "onnx/linked.h"

namespace weft::onnx {

// Finds the pattern that ends in a Where of these tensors, on parts of a DFT's or an STFT's result. Returns im and re.
std::optional<std::vector<TensorIndex>> find_phase(const LinkedModel& linked, std::span<const TensorIndex> operands);

// The rule for that pattern: (im, re).
void phase_of_spectrum(const Operation& op);

}  // namespace weft::onnx
