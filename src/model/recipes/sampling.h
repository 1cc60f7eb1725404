// Reading an image between its pixels, at places that are computed when the model runs.
#pragma once

#include "model/nodes.h"

namespace weft::model {

enum class Interpolation { kNearest, kLinear, kCubic };

// What lies outside the image.
enum class Border {
  kZeros,
  kEdge,
  kMirrorAtCentres,  // Of the outermost pixels: cb|abc|ba.
  kMirrorAtEdges,    // ba|abc|cb
};

// `image` is floats [batch, ..., channels]. Each of `places` is floats [batch, points] for one of its inner axes, with
// pixel i at i. Gives [batch, points, channels], and pins the image's sides. Nearest rounds ties to even.
Value sample(Value image, const Values& places, Interpolation interpolation, Border border);

// The weights of Keys's cubic with parameter `a`, for a distance of up to 1, and from 1 to 2. T is a number or a Value.
template <class T>
T near_cubic_weight(T distance, double a) {
  return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
}
template <class T>
T far_cubic_weight(T distance, double a) {
  return ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a;
}

// first, first + step, ... as `count` floats.
Value steps_from(Builder& builder, double first, double step, int64_t count);

}  // namespace weft::model
