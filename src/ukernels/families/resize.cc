#include "ukernels/resize.h"

#include "ukernels/families/resampling.h"

namespace weft {
namespace {

static_assert(kVectorBytes <= kStretchedSlack);

// Codes must round alike at every level, so only floats may fuse the multiply and the add.
template <class Element>
WEFT_INLINE Floats interpolate(Floats first, Floats second, Floats weight) {
  return sizeof(Element) == 1 ? (second - first) * weight + first : multiply_add(second - first, weight, first);
}

template <class Element>
void stretch(const StretchRun& given_run, const Rescaling& given_rescaling) {
  const StretchRun run = given_run;  // Copies, which stores cannot alias.
  const Rescaling rescaling = given_rescaling;
  for (size_t pixel = 0; pixel < run.pixels; ++pixel) {
    const Sample& sample = run.samples[pixel];
    const Element* first = advance<Element>(run.input, sample.first * run.input_stride);
    const Element* second = advance<Element>(run.input, sample.second * run.input_stride);
    const Floats weight = splat(sample.weight);
    float* to = run.stretched + pixel * run.channels;
    // A whole vector is stored, and read if that is allowed. The next pixel overwrites the excess.
    const bool spills =
        run.channels <= kLanes && sample.second * run.input_stride + kLanes * sizeof(Element) <= run.gapless_bytes;
    const auto step = [&](size_t c, size_t count) WEFT_INLINE_LAMBDA {
      if constexpr (sizeof(Element) == 1) {
        const auto read = [&](const Element* from) WEFT_INLINE_LAMBDA {
          return to_floats(load_codes(from + c, count, rescaling) - rescaling.input_zero);
        };
        store(to + c, interpolate<Element>(read(first), read(second), weight) * rescaling.ratio);
      } else {
        store(to + c, interpolate<Element>(load(first + c, count), load(second + c, count), weight));
      }
    };
    if (spills) {
      step(0, kLanes);
    } else {
      for_each_overlapping<kLanes>(run.channels, step);
    }
  }
}

template <class Element>
void blend(const BlendRun& given_run, const Rescaling& given_rescaling) {
  const BlendRun run = given_run;
  const Rescaling rescaling = given_rescaling;
  const Floats weight = splat(run.weight);
  for (size_t pixel = 0; pixel < run.pixels; ++pixel) {
    const float *top = run.top + pixel * run.channels, *bottom = run.bottom + pixel * run.channels;
    const auto at = [&](size_t i)
                        WEFT_INLINE_LAMBDA { return interpolate<Element>(load(top + i), load(bottom + i), weight); };
    Element* to = advance<Element>(run.output, pixel * run.output_stride);
    for_each_vector<kVectorBytes / sizeof(Element)>(run.channels, [&](size_t c, size_t count) WEFT_INLINE_LAMBDA {
      if constexpr (sizeof(Element) == 1) {
        const Bytes codes = round_to_codes({at(c), at(c + kLanes), at(c + 2 * kLanes), at(c + 3 * kLanes)}, rescaling);
        store_codes<kVectorBytes>(to + c, codes, count, rescaling);
      } else {
        store(to + c, clamp(at(c), splat(rescaling.min), splat(rescaling.max)), count);
      }
    });
  }
}

}  // namespace

extern const ResizeKernels WEFT_EXPORTED(resize) = {.floats = {stretch<float>, blend<float>},
                                                    .codes = {stretch<uint8_t>, blend<uint8_t>}};

}  // namespace weft
