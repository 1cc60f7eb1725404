// Fourier transforms, complex numbers, and the audio features of TensorFlow's speech examples.
#include <bit>
#include <cmath>
#include <numbers>

#include "model/recipes/signal.h"
#include "tflite/mapping/attributes.h"
#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

// Of the tables that these rules build, in entries. Real ones have a few thousand.
constexpr int64_t kLargestAudioTable = int64_t{1} << 24;

void map_real_transform(Site& site) {
  const Integers lengths = site.integers(1, "length");
  if (lengths.size() != 2) invalid("the length must have two entries");
  const Value fitted = fit_length(fit_length(site.real_input(0), -2, lengths[0]), -1, lengths[1]);
  const Value by_row = fourier_transform(expand_dims(fitted, {-1}), -2, false, lengths[1] / 2 + 1);
  site.set_complex_output(0, lengths[0] == 1 ? by_row : fourier_transform(by_row, -3));
}

template <int64_t kPart>
void map_complex_part(Site& site) {
  site.set_output(0, part_of_last_axis(site.complex_input(0), kPart));
}

// The parts are scaled by the larger one first, so that their squares stay in range.
void map_complex_magnitude(Site& site) {
  const Values parts = split(unary(WEFT_OP_ABS, site.complex_input(0)), -1, 2);
  const Value larger = maximum(parts[0], parts[1]), smaller = minimum(parts[0], parts[1]);
  const Value ratio = select(equal(larger, smaller), 1, smaller / larger);
  site.set_output(0, squeeze(larger * unary(WEFT_OP_SQRT, ratio * ratio + 1), {-1}));
}

// [samples, channels] -> [channels, frames, bins], with a periodic Hann window.
void map_spectrogram(Site& site) {
  const Attributes attributes(site.source().custom_options);
  const int64_t length = positive(attributes.integer("window_size"), "size of the window");
  const Value window = model::cosine_window(site.builder(), length, length, {0.5, 0.5});
  const Value frames =
      frames_of(transpose(site.real_input(0), {1, 0}), 1, length, attributes.integer("stride")) * window;
  const auto padded = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(length)));
  const Value power =
      squared_magnitude(fourier_transform(expand_dims(fit_length(frames, 2, padded), {-1}), 2, false, padded / 2 + 1));
  site.set_output(0, attributes.integer("magnitude_squared", 0) ? power : unary(WEFT_OP_SQRT, power));
}

template <class Entry>
Value audio_table(Builder& builder, int64_t rows, int64_t columns, Entry entry) {
  if (rows * columns > kLargestAudioTable) refuse("it needs a table of over ", kLargestAudioTable, " entries");
  std::vector<float> table;
  table.reserve(rows * columns);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      table.push_back(static_cast<float>(entry(static_cast<double>(row), static_cast<double>(column))));
    }
  }
  return builder.constant(WEFT_F32, model::to_shape({rows, columns}), table);
}

// [bins, bands]: triangles that are evenly spaced on the mel scale.
Value mel_bands(Site& site, const Attributes& attributes, int64_t bands) {
  const auto mel = [](double hertz) { return std::log1p(hertz / 700); };
  // LiteRT reads these as whole numbers.
  const double lowest = std::trunc(attributes.real("lower_frequency_limit"));
  const double highest = std::trunc(attributes.real("upper_frequency_limit"));
  const int64_t bins = site.input(0).size(-1);
  const double bin_width =
      0.5 * positive(site.integer(1, "sample rate"), "sample rate") / static_cast<double>(bins - 1);
  if (!(lowest >= 0 && lowest < highest && bins > 1 && highest / bin_width < static_cast<double>(bins))) {
    invalid("its frequencies do not fit the spectrogram");
  }
  const double spacing = (mel(highest) - mel(lowest)) / static_cast<double>(bands + 1);
  return audio_table(site.builder(), bins, bands, [&](double bin, double band) {
    if (bin < std::floor(1.5 + lowest / bin_width)) return 0.0;
    return std::max(0.0, 1 - std::abs((mel(bin * bin_width) - mel(lowest)) / spacing - (band + 1)));
  });
}

// (squared magnitudes, sample rate) -> cepstral coefficients
void map_cepstrum(Site& site) {
  constexpr double kLeastEnergy = 1e-12;
  const Attributes attributes(site.source().custom_options);
  const int64_t bands = positive(attributes.integer("filterbank_channel_count"), "number of bands");
  const int64_t count = positive(attributes.integer("dct_coefficient_count"), "number of coefficients");
  if (count > bands) invalid("it takes ", count, " coefficients from ", bands, " bands");
  const Value energies = matrix_multiply(unary(WEFT_OP_SQRT, site.real_input(0)), mel_bands(site, attributes, bands));
  const Value cosines =
      audio_table(site.builder(), bands, count, [length = static_cast<double>(bands)](double band, double k) {
        return std::sqrt(2 / length) * std::cos(std::numbers::pi / length * k * (band + 0.5));
      });
  site.set_output(0, matrix_multiply(unary(WEFT_OP_LOG, maximum(energies, kLeastEnergy)), cosines));
}

constexpr Rule kSignalRules[] = {
    {Builtin::RFFT2D, 1, map_real_transform},
    {Builtin::REAL, 1, map_complex_part<0>},
    {Builtin::IMAG, 1, map_complex_part<1>},
    {Builtin::COMPLEX_ABS, 1, map_complex_magnitude},
    {.code = Builtin::CUSTOM, .max_version = 1, .map = map_spectrogram, .custom_name = "AudioSpectrogram"},
    {.code = Builtin::CUSTOM, .max_version = 1, .map = map_cepstrum, .custom_name = "Mfcc"},
};

}  // namespace

std::span<const Rule> signal_rules() { return kSignalRules; }

}  // namespace weft::tflite
