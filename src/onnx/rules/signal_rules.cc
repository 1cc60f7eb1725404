// Fourier transforms, their windows, and mel filter banks.
#include <cmath>

#include "model/recipes/signal.h"
#include "onnx/rules/rules.h"
#include "onnx/tensors.h"

namespace weft::onnx {
namespace {

constexpr int64_t kLargestMelMatrix = int64_t{1} << 24;

void translate_dft(const Operation& op) {
  const Value x = op.input(0);
  const int64_t given_axis = op.version() < 20 ? op.integer("axis", 1) : op.has_input(2) ? op.input(2).integer() : -2;
  const auto axis = static_cast<int64_t>(x.axis(given_axis));
  const bool inverse = op.flag("inverse"), one_sided = op.flag("onesided");
  if (!op.has_input(1) && !one_sided) return op.finish(fourier_transform(x, axis, inverse));
  const int64_t length = op.has_input(1) ? positive(op.input(1).integer(), "length")
                         : inverse       ? 2 * (x.size(axis) - 1)
                                         : x.size(axis);
  if (inverse && one_sided) return op.finish(inverse_real_transform(x, axis, length));
  op.finish(fourier_transform(fit_length(x, axis, length), axis, inverse, one_sided ? length / 2 + 1 : 0));
}

// (signal [batch, samples, 1 or 2], step, window?, length?). PyTorch writes real signals without their last axis.
void translate_stft(const Operation& op) {
  const Value signal = op.input(0).rank() == 2 ? expand_dims(op.input(0), {2}) : op.input(0);
  const Value window = op.optional_input(2);
  const int64_t length = op.has_input(3) ? op.input(3).integer() : window ? window.size(0) : signal.size(1);
  Value frames = frames_of(signal, 1, length, op.input(1).integer());
  if (window) frames = frames * expand_dims(window, {1});
  op.finish(fourier_transform(frames, 2, false, op.flag("onesided", true) ? length / 2 + 1 : 0));
}

void finish_as_declared(const Operation& op, Value table) {
  op.finish(cast(table, require_type(op.integer("output_datatype", static_cast<int64_t>(DataType::kFloat)))));
}

void finish_window(const Operation& op, const std::vector<double>& terms) {
  const int64_t length = op.input(0).integer();
  finish_as_declared(
      op, cosine_window(op.builder(), length, op.flag("periodic", true) || length < 1 ? length : length - 1, terms));
}

void translate_hann(const Operation& op) { finish_window(op, {0.5, 0.5}); }
void translate_blackman(const Operation& op) { finish_window(op, {0.42, 0.5, 0.08}); }

void translate_hamming(const Operation& op) {
  if (op.version() < 29) return finish_window(op, {25.0 / 46, 21.0 / 46});
  finish_window(op, {op.real("alpha", 0.54F), op.real("beta", 0.46F)});
}

// [bins, bands]: triangles whose corners lie on whole bins.
void translate_mel_matrix(const Operation& op) {
  const int64_t bands = positive(op.input(0).integer(), "number of bands"),
                length = positive(op.input(1).integer(), "length");
  const int64_t bins = length / 2 + 1;
  if (bins * bands > kLargestMelMatrix) refuse("it has over ", kLargestMelMatrix, " entries");
  const double rate = positive(op.input(2).integer(), "sample rate");
  constexpr double kCornerHertz = 700;
  const double lowest = std::log1p(op.input(3).real() / kCornerHertz),
               highest = std::log1p(op.input(4).real() / kCornerHertz);
  const auto corner = [&](int64_t number) {
    const double hertz = kCornerHertz * std::expm1(lowest + (highest - lowest) * static_cast<double>(number) /
                                                                static_cast<double>(bands + 2));
    const double bin = std::floor(static_cast<double>(length + 1) * hertz / rate);
    if (!(bin >= 0 && bin < static_cast<double>(bins))) invalid("its frequencies do not fit the spectrum");
    return static_cast<int64_t>(bin);
  };
  std::vector<float> weights(bins * bands);
  for (int64_t band = 0; band < bands; ++band) {
    const int64_t left = corner(band), centre = corner(band + 1), right = corner(band + 2);
    const auto weigh = [&](int64_t bin, int64_t foot) {
      weights[bin * bands + band] = static_cast<float>(bin - foot) / static_cast<float>(centre - foot);
    };
    for (int64_t bin = left + 1; bin < centre; ++bin) weigh(bin, left);
    for (int64_t bin = centre + 1; bin < right; ++bin) weigh(bin, right);
    weights[centre * bands + band] = 1;
  }
  finish_as_declared(op, op.builder().constant(WEFT_F32, to_shape({bins, bands}), weights));
}

constexpr Rule kSignalRules[] = {
    {"BlackmanWindow", translate_blackman, "output_datatype periodic"},
    {"DFT", translate_dft, "axis inverse onesided"},
    {"HammingWindow", translate_hamming, "alpha beta output_datatype periodic"},
    {"HannWindow", translate_hann, "output_datatype periodic"},
    {"MelWeightMatrix", translate_mel_matrix, "output_datatype"},
    {"STFT", translate_stft, "onesided"},
};

}  // namespace

std::span<const Rule> signal_rules() { return kSignalRules; }

}  // namespace weft::onnx
