#include "operators/sequence/fourier.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "operators/pacing.h"

namespace weft {
namespace {

// Signals go through the transform four at a time, one in each lane, so every length and radix is vectorised alike.
constexpr size_t kSignalsAtOnce = 4;
using SignalLanes = float __attribute__((vector_size(kSignalsAtOnce * sizeof(float))));

// A pass of radix r takes r steps for each element. Lengths with a larger prime factor go by Bluestein's method.
constexpr size_t kLargestRadix = 31;

struct Twiddle {
  float real, imaginary;
};

// e^(-2 pi i numerator / denominator)
Twiddle root_of_unity(uint64_t numerator, uint64_t denominator) {
  const double angle =
      -2 * std::numbers::pi * static_cast<double>(numerator % denominator) / static_cast<double>(denominator);
  return {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
}

struct Phasors {
  SignalLanes real, imaginary;

  Phasors operator+(const Phasors& z) const { return {real + z.real, imaginary + z.imaginary}; }
  Phasors operator-(const Phasors& z) const { return {real - z.real, imaginary - z.imaginary}; }
  Phasors operator*(Twiddle w) const {
    return {real * w.real - imaginary * w.imaginary, real * w.imaginary + imaginary * w.real};
  }
  Phasors conjugate() const { return {real, -imaginary}; }
  Phasors over_i() const { return {imaginary, -real}; }
};

// The factors of a length, fours first. Empty if one would be too large.
std::vector<size_t> radices_of(size_t length) {
  std::vector<size_t> radices;
  for (; length % 4 == 0; length /= 4) radices.push_back(4);
  for (size_t radix = 2; radix <= kLargestRadix; ++radix) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  if (length != 1) radices.clear();
  return radices;
}

// Stockham's form, which goes back and forth between two arrays and needs no reordering.
class StockhamTransform {
 public:
  StockhamTransform(size_t length, const Allocator& allocator)
      : length_(length), radices_(radices_of(length)), roots_(allocator.allocate(length * sizeof(Twiddle))) {
    for (size_t i = 0; i < length; ++i) roots_.as<Twiddle>()[i] = root_of_unity(i, length);
  }

  size_t length() const { return length_; }

  // Leaves the result in `x`, and may swap the two arrays.
  void run(Phasors*& x, Phasors*& spare, Pacer& pacer) const {
    size_t stride = 1;
    for (const size_t radix : radices_) {
      if (radix == 4) {
        pass_of_four(x, spare, stride);
      } else {
        pass(radix, x, spare, stride, pacer);
      }
      if (pacer.stops_after(length_)) return;
      std::swap(x, spare);
      stride *= radix;
    }
  }

 private:
  Twiddle root(size_t i) const { return roots_.as<Twiddle>()[i]; }

  void pass_of_four(const Phasors* x, Phasors* y, size_t stride) const {
    const size_t quarter = length_ / 4;
    for (size_t first = 0; first < quarter; first += stride) {
      const Twiddle w1 = root(first), w2 = root(2 * first), w3 = root(3 * first);
      for (size_t i = 0; i < stride; ++i) {
        const Phasors* from = x + first + i;
        const Phasors even_sum = from[0] + from[2 * quarter], even_gap = from[0] - from[2 * quarter];
        const Phasors odd_sum = from[quarter] + from[3 * quarter],
                      odd_gap = (from[quarter] - from[3 * quarter]).over_i();
        Phasors* to = y + 4 * first + i;
        to[0] = even_sum + odd_sum;
        to[stride] = (even_gap + odd_gap) * w1;
        to[2 * stride] = (even_sum - odd_sum) * w2;
        to[3 * stride] = (even_gap - odd_gap) * w3;
      }
    }
  }

  void pass(size_t radix, const Phasors* x, Phasors* y, size_t stride, Pacer& pacer) const {
    const size_t part = length_ / radix;
    for (size_t j = 0; j < radix && !pacer.stops_after(length_); ++j) {
      Twiddle weights[kLargestRadix];
      for (size_t k = 0; k < radix; ++k) weights[k] = root(j * k % radix * part);
      for (size_t first = 0; first < part; first += stride) {
        const Twiddle turn = root(j * first);
        for (size_t i = 0; i < stride; ++i) {
          Phasors sum = x[first + i];
          for (size_t k = 1; k < radix; ++k) sum = sum + x[first + i + k * part] * weights[k];
          y[radix * first + j * stride + i] = sum * turn;
        }
      }
    }
  }

  size_t length_;
  std::vector<size_t> radices_;
  Buffer roots_;
};

// Its rows are the signals. An inverse transform is the forward one between two conjugations.
class FourierTransform final : public Operator {
 public:
  FourierTransform(const FourierProblem& problem, const Allocator& allocator)
      : problem_(problem), transform_(inner_length(problem.length), allocator) {
    if (transform_.length() != problem.length) make_chirps(allocator);
  }

  Work work() const override {
    const auto length = static_cast<double>(transform_.length());
    const double each = (chirp_.data() ? 2 : 1) * length * (4 + std::log2(length));
    return {.rows = problem_.signals,
            .row_granule = kSignalsAtOnce,
            .cycles = each * static_cast<double>(problem_.signals)};
  }
  std::string kernel_name() const override { return chirp_.data() ? "bluestein" : "stockham"; }
  size_t scratch_bytes() const override { return 2 * transform_.length() * sizeof(Phasors); }

  Fault run(Region region, const Call& call) const noexcept override {
    Pacer pacer(call);
    auto* x = reinterpret_cast<Phasors*>(call.scratch);
    Phasors* spare = x + transform_.length();
    for (size_t first = region.rows.begin; first < region.rows.end && !pacer.stopped(); first += kSignalsAtOnce) {
      const size_t count = std::min(kSignalsAtOnce, region.rows.end - first);
      read_signals(call.input<float>(0) + first * problem_.length * problem_.parts, count, x);
      if (chirp_.data()) {
        convolve_with_chirp(x, spare, pacer);
      } else {
        transform_.run(x, spare, pacer);
      }
      write_bins(x, count, call.output<float>() + first * problem_.bins * 2);
    }
    return {};
  }

 private:
  static size_t inner_length(size_t length) {
    return length == 1 || !radices_of(length).empty() ? length : std::bit_ceil(2 * length - 1);
  }

  // Since jk = (j^2 + k^2 - (k - j)^2) / 2, a transform is a convolution between two multiplications by a chirp.
  void make_chirps(const Allocator& allocator) {
    const size_t length = problem_.length, padded = transform_.length();
    chirp_ = allocator.allocate(length * sizeof(Twiddle));
    chirp_spectrum_ = allocator.allocate(padded * sizeof(Twiddle));
    const Buffer arrays = allocator.allocate(2 * padded * sizeof(Phasors));
    Phasors *x = arrays.as<Phasors>(), *spare = x + padded;
    std::fill_n(x, padded, Phasors{});
    for (size_t k = 0; k < length; ++k) {
      const Twiddle w = chirp_.as<Twiddle>()[k] = root_of_unity(uint64_t{k} * k, 2 * length);
      x[k] = x[(padded - k) % padded] = {SignalLanes{w.real}, SignalLanes{-w.imaginary}};
    }
    const Call unstoppable{};
    Pacer pacer(unstoppable);
    transform_.run(x, spare, pacer);
    const float scale = 1 / static_cast<float>(padded);
    for (size_t k = 0; k < padded; ++k) {
      chirp_spectrum_.as<Twiddle>()[k] = {x[k].real[0] * scale, x[k].imaginary[0] * scale};
    }
  }

  void convolve_with_chirp(Phasors*& x, Phasors*& spare, Pacer& pacer) const {
    const Twiddle *chirp = chirp_.as<Twiddle>(), *spectrum = chirp_spectrum_.as<Twiddle>();
    pacer.for_each(transform_.length(), [&](size_t k) { x[k] = k < problem_.length ? x[k] * chirp[k] : Phasors{}; });
    transform_.run(x, spare, pacer);
    pacer.for_each(transform_.length(), [&](size_t k) { x[k] = (x[k] * spectrum[k]).conjugate(); });
    transform_.run(x, spare, pacer);
    pacer.for_each(problem_.bins, [&](size_t k) { x[k] = x[k].conjugate() * chirp[k]; });
  }

  void read_signals(const float* signals, size_t count, Phasors* x) const {
    const size_t parts = problem_.parts, stride = problem_.length * parts;
    // Unused lanes repeat the last signal.
    const size_t second = std::min<size_t>(1, count - 1) * stride, third = std::min<size_t>(2, count - 1) * stride;
    const size_t fourth = (count - 1) * stride;
    const auto lanes = [&](const float* at) { return SignalLanes{at[0], at[second], at[third], at[fourth]}; };
    const float sign = problem_.inverse ? -1 : 1;
    for (size_t k = 0; k < problem_.length; ++k) {
      x[k] = {lanes(signals + k * parts), parts == 2 ? lanes(signals + k * parts + 1) * sign : SignalLanes{}};
    }
  }

  void write_bins(const Phasors* x, size_t count, float* bins) const {
    const float scale = problem_.inverse ? 1 / static_cast<float>(problem_.length) : 1;
    const float imaginary_scale = problem_.inverse ? -scale : scale;
    for (size_t lane = 0; lane < count; ++lane) {
      for (size_t k = 0; k < problem_.bins; ++k) {
        // A phase is taken from these bins too, so rounding must not give their imaginary parts a sign.
        const bool is_real = problem_.parts == 1 && (k == 0 || 2 * k == problem_.length);
        *bins++ = x[k].real[lane] * scale;
        *bins++ = is_real ? 0 : x[k].imaginary[lane] * imaginary_scale;
      }
    }
  }

  FourierProblem problem_;
  StockhamTransform transform_;
  Buffer chirp_, chirp_spectrum_;  // For Bluestein's method only.
};

}  // namespace

std::unique_ptr<Operator> make_fourier_transform(const FourierProblem& problem, const Allocator& allocator) {
  return std::make_unique<FourierTransform>(problem, allocator);
}

}  // namespace weft
