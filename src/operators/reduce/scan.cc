#include "operators/reduce/scan.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>

#include "operators/elementwise/code_encoder.h"
#include "operators/movement/indices.h"
#include "operators/pacing.h"
#include "operators/walk.h"

namespace weft {
namespace {

// Integers are given as unsigned, so that they wrap around.
template <class T, class Combine, int kIdentity>
class Cumulation final : public Operator {
 public:
  Cumulation(const weft_node& params, Lines lines)
      : lines_(lines), reverse_(params.reverse), exclusive_(params.exclusive) {}

  Work work() const override {
    const auto elements = static_cast<double>(lines_.outer * lines_.length * lines_.inner);
    return {.rows = lines_.outer, .columns = lines_.inner, .column_granule = kMostLines, .cycles = 2 * elements};
  }
  std::string kernel_name() const override { return "cumulation"; }
  bool runs_in_place(size_t /*input*/) const override { return true; }

  Fault run(Region region, const Call& call) const noexcept override {
    Pacer pacer(call);
    for (size_t row = region.rows.begin; row < region.rows.end; ++row) {
      for (size_t column = region.columns.begin; column < region.columns.end; column += kMostLines) {
        const size_t first = row * lines_.length * lines_.inner + column;
        const size_t count = std::min(kMostLines, region.columns.end - column);
        if (count == 1) {
          run_lines<1>(call.input<T>(0) + first, call.output<T>() + first, 1, pacer);
        } else {
          run_lines<kMostLines>(call.input<T>(0) + first, call.output<T>() + first, count, pacer);
        }
      }
    }
    return {};
  }

 private:
  // Neighbouring lines go together, so that each cache line is visited once.
  static constexpr size_t kMostLines = 16;

  template <size_t kMost>
  void run_lines(const T* x, T* y, size_t count, Pacer& pacer) const {
    T totals[kMost];
    std::fill_n(totals, kMost, T{kIdentity});
    pacer.for_each(lines_.length, [&](size_t step) {
      const size_t first = (reverse_ ? lines_.length - 1 - step : step) * lines_.inner;
      for (size_t i = 0; i < kMost && i < count; ++i) {
        const T before = totals[i];
        totals[i] = Combine{}(before, x[first + i]);
        y[first + i] = exclusive_ ? before : totals[i];
      }
    });
  }

  Lines lines_;
  bool reverse_, exclusive_;
};

template <class T>
std::unique_ptr<Operator> make_cumulation_of(const weft_node& params, Lines lines) {
  if (params.op == WEFT_OP_CUMULATIVE_SUM) return std::make_unique<Cumulation<T, std::plus<T>, 0>>(params, lines);
  return std::make_unique<Cumulation<T, std::multiplies<T>, 1>>(params, lines);
}

// Rises with the element. The two zeros are equal, and NaN is above all.
template <class T>
int64_t rank_of_element(T x) {
  if constexpr (std::is_same_v<T, float>) {
    const auto bits = std::bit_cast<int32_t>(x + 0.0F);
    return std::isnan(x) ? INT32_MAX : bits ^ (bits >> 31 & INT32_MAX);
  } else {
    return x;
  }
}

struct RankedElement {
  int64_t rank;
  size_t position;
};

// The best elements so far, in a heap whose top is the worst of them.
class Shortlist {
 public:
  Shortlist(std::byte* scratch, size_t capacity)
      : heap_(reinterpret_cast<RankedElement*>(scratch)), capacity_(capacity) {}

  // Positions must come in rising order.
  void offer(RankedElement element) {
    if (size_ < capacity_ || element.rank > heap_[0].rank) insert(element);
  }

  RankedElement take_worst() {
    std::pop_heap(heap_, heap_ + size_, kBetter);
    return heap_[--size_];
  }

 private:
  static constexpr auto kBetter = [](const RankedElement& a, const RankedElement& b) {
    return a.rank > b.rank || (a.rank == b.rank && a.position < b.position);
  };

  [[gnu::noinline]] void insert(RankedElement element) {
    if (size_ == capacity_) take_worst();
    heap_[size_++] = element;
    std::push_heap(heap_, heap_ + size_, kBetter);
  }

  RankedElement* heap_;
  size_t capacity_, size_ = 0;
};

template <class T>
class TopK final : public Operator {
 public:
  TopK(Lines lines, size_t count, bool smallest, weft_type position_type)
      : lines_(lines), count_(count), flip_(smallest ? -1 : 0), position_type_(position_type) {}

  Work work() const override {
    const double each = 3 * static_cast<double>(lines_.length) + 300 * static_cast<double>(count_);
    return {.rows = lines_.outer,
            .columns = lines_.inner,
            .cycles = static_cast<double>(lines_.outer * lines_.inner) * each};
  }
  std::string kernel_name() const override { return "top_k"; }
  size_t scratch_bytes() const override { return count_ * sizeof(RankedElement); }

  Fault run(Region region, const Call& call) const noexcept override {
    Pacer pacer(call);
    for (size_t row = region.rows.begin; row < region.rows.end; ++row) {
      for (size_t column = region.columns.begin; column < region.columns.end; ++column) {
        run_line(row, column, call, pacer);
      }
    }
    return {};
  }

 private:
  void run_line(size_t row, size_t column, const Call& call, Pacer& pacer) const {
    const size_t stride = lines_.inner;
    const T* x = call.input<T>(0) + row * lines_.length * stride + column;
    Shortlist best(call.scratch, count_);
    pacer.for_each(lines_.length, [&](size_t i) { best.offer({rank_of_element(x[i * stride]) ^ flip_, i}); });
    pacer.for_each(count_, [&](size_t taken) {
      const size_t position = best.take_worst().position, place = ((row + 1) * count_ - 1 - taken) * stride + column;
      call.output<T>(0)[place] = x[position * stride];
      set_index(call.outputs[1], position_type_, place, position);
    });
  }

  Lines lines_;
  size_t count_;
  int64_t flip_;
  weft_type position_type_;
};

// One piece of work, since each row's place depends on all elements before it.
class Nonzero final : public Operator {
 public:
  Nonzero(const Shape& shape, weft_type type) : shape_(shape), type_(type) {}

  Work work() const override { return {.cycles = static_cast<double>(shape_.elements() * (3 + shape_.rank))}; }
  std::string kernel_name() const override { return "nonzero"; }

  Fault run(Region /*region*/, const Call& call) const noexcept override {
    const size_t elements = shape_.elements(), rank = shape_.rank;
    size_t found = 0;
    Pacer pacer(call);
    if (elements != 0) {
      const Walk::Strides none{};
      Walk walk(shape_, none, 0);
      pacer.for_each(elements, [&](size_t i) {
        if (call.input<uint8_t>(0)[i]) {
          for (size_t axis = 0; axis < rank; ++axis) {
            set_index(call.outputs[0], type_, found * rank + axis, walk.index(axis));
          }
          ++found;
        }
        walk.advance();
      });
    }
    pacer.for_each((elements - found) * rank,
                   [&](size_t i) { set_index(call.outputs[0], type_, found * rank + i, 0); });
    *call.output<int32_t>(1) = static_cast<int32_t>(found);
    return {};
  }

 private:
  Shape shape_;
  weft_type type_;
};

}  // namespace

std::unique_ptr<Operator> make_cumulation(const weft_node& params, weft_type type, Lines lines) {
  if (type == WEFT_F32) return make_cumulation_of<float>(params, lines);
  return type == WEFT_I32 ? make_cumulation_of<uint32_t>(params, lines) : make_cumulation_of<uint64_t>(params, lines);
}

std::unique_ptr<Operator> make_top_k(weft_type type, Lines lines, size_t count, bool smallest,
                                     weft_type position_type) {
  const auto make = [&]<class T>(T /*tag*/) -> std::unique_ptr<Operator> {
    return std::make_unique<TopK<T>>(lines, count, smallest, position_type);
  };
  switch (element_size(type)) {
    case 8: return make(int64_t{});
    case 4: return type == WEFT_F32 ? make(float{}) : make(int32_t{});
    case 2: return make(int16_t{});
    default: return is_unsigned_byte(type) ? make(uint8_t{}) : make(int8_t{});
  }
}

std::unique_ptr<Operator> make_nonzero(const Shape& shape, weft_type coordinate_type) {
  return std::make_unique<Nonzero>(shape, coordinate_type);
}

}  // namespace weft
