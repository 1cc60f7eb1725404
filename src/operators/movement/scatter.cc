#include "operators/movement/scatter.h"

#include <cstring>
#include <utility>

#include "operators/movement/indices.h"
#include "operators/pacing.h"
#include "operators/walk.h"

namespace weft {
namespace {

constexpr Fault kIndexOutOfRange{WEFT_INVALID_DATA, "an index is out of range"};

// Copies of a fixed size need no call.
void copy_one_element(std::byte* to, const std::byte* from, size_t bytes) {
  switch (bytes) {
    case 1: *to = *from; break;
    case 2: std::memcpy(to, from, 2); break;
    case 4: std::memcpy(to, from, 4); break;
    default: std::memcpy(to, from, 8);
  }
}

void write_update(const ElementwiseFunction& combine, std::byte* to, const std::byte* from, size_t count,
                  size_t bytes) {
  if (combine.kernel) {
    combine({1, count, {{to}, {from}}, to});
  } else if (count == 1) {
    copy_one_element(to, from, bytes);
  } else {
    std::memcpy(to, from, count * bytes);
  }
}

// Finds the element of x that each index names.
class ElementPlaces {
 public:
  ElementPlaces(const IndexedPlaces& places, size_t axis)
      : places_(places),
        strides_(Walk::strides_of(places.x)),
        size_(places.x[axis]),
        stride_(std::exchange(strides_[axis], 0)) {}

  // Calls `body(byte of the index's own element, byte in x)` for a run of the indices.
  template <class Body>
  Fault visit(const void* indices, Range run, Body body) const {
    Walk walk(places_.indices, strides_, run.begin);
    for (size_t i = run.begin; i < run.end; ++i, walk.advance()) {
      const uint64_t index = index_within(indices, places_.index_type, i, size_, places_.negative_indices);
      if (index >= size_) return kIndexOutOfRange;
      body(i * places_.element_bytes, (walk.offset() + index * stride_) * places_.element_bytes);
    }
    return {};
  }

  size_t count() const { return places_.indices.elements(); }
  size_t element_bytes() const { return places_.element_bytes; }

 private:
  IndexedPlaces places_;
  Walk::Strides strides_;  // With 0 for the axis that indices replace.
  size_t size_, stride_;   // Of that axis.
};

// Its rows are the output's elements.
class ElementGather final : public Operator {
 public:
  explicit ElementGather(const ElementPlaces& places) : places_(places) {}

  Work work() const override {
    return {.rows = places_.count(), .row_granule = 64, .cycles = 6 * static_cast<double>(places_.count())};
  }
  std::string kernel_name() const override { return "gather_elements"; }

  Fault run(Region region, const Call& call) const noexcept override {
    return places_.visit(call.input(1), region.rows, [&](size_t own, size_t named) {
      copy_one_element(call.output() + own, call.input(0) + named, places_.element_bytes());
    });
  }

 private:
  ElementPlaces places_;
};

// One piece of work, since updates may meet and their order counts.
class ElementScatter final : public Operator {
 public:
  ElementScatter(const ElementPlaces& places, ElementwiseFunction combine)
      : places_(places), combine_(std::move(combine)) {}

  Work work() const override { return {.cycles = (combine_.kernel ? 40 : 6) * static_cast<double>(places_.count())}; }
  std::string kernel_name() const override { return "scatter_elements"; }

  Fault run(Region /*region*/, const Call& call) const noexcept override {
    Fault fault;
    Pacer(call).for_each_run(places_.count(), [&](Range run) {
      if (fault) return;
      fault = places_.visit(call.input(0), run, [&](size_t own, size_t named) {
        write_update(combine_, call.output() + named, call.input(1) + own, 1, places_.element_bytes());
      });
    });
    return fault;
  }

 private:
  ElementPlaces places_;
  ElementwiseFunction combine_;
};

// Its columns are the elements of a slice. Each region takes all updates in order.
class SliceScatter final : public Operator {
 public:
  SliceScatter(const IndexedPlaces& places, ElementwiseFunction combine)
      : places_(places),
        depth_(places.indices.channels()),
        count_(places.indices.pixels()),
        slice_(places.x.product(depth_, places.x.rank)),
        combine_(std::move(combine)) {}

  Work work() const override {
    const double each = 20 + static_cast<double>(slice_ * places_.element_bytes) / 12;
    return {.columns = slice_, .column_granule = 256, .cycles = static_cast<double>(count_) * each};
  }
  std::string kernel_name() const override { return "scatter_nd"; }

  Fault run(Region region, const Call& call) const noexcept override {
    const size_t bytes = places_.element_bytes, first = region.columns.begin;
    Pacer pacer(call);
    for (size_t update = 0; update < count_ && !pacer.stops_after(region.columns.size()); ++update) {
      size_t slice = 0;
      for (size_t axis = 0; axis < depth_; ++axis) {
        const size_t size = places_.x[axis];
        const uint64_t index =
            index_within(call.input(0), places_.index_type, update * depth_ + axis, size, places_.negative_indices);
        if (index >= size) return kIndexOutOfRange;
        slice = slice * size + index;
      }
      write_update(combine_, call.output() + (slice * slice_ + first) * bytes,
                   call.input(1) + (update * slice_ + first) * bytes, region.columns.size(), bytes);
    }
    return {};
  }

 private:
  IndexedPlaces places_;
  size_t depth_, count_, slice_;
  ElementwiseFunction combine_;
};

}  // namespace

std::unique_ptr<Operator> make_element_gather(const IndexedPlaces& places, size_t axis) {
  return std::make_unique<ElementGather>(ElementPlaces(places, axis));
}

std::unique_ptr<Operator> make_element_scatter(const IndexedPlaces& places, size_t axis, ElementwiseFunction combine) {
  return std::make_unique<ElementScatter>(ElementPlaces(places, axis), std::move(combine));
}

std::unique_ptr<Operator> make_slice_scatter(const IndexedPlaces& places, ElementwiseFunction combine) {
  return std::make_unique<SliceScatter>(places, std::move(combine));
}

}  // namespace weft
