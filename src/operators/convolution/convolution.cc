#include "operators/convolution/convolution.h"

#include "operators/gemm/driver.h"

namespace weft {
namespace {

// The grid is output pixels by the panels of all groups.
class Convolution final : public Operator {
 public:
  Convolution(const Kernels& kernels, const Machine& machine, std::shared_ptr<const PackedPanels> weights,
              const Window& window, const TensorInfo& input, Epilogue epilogue)
      : weights_(std::move(weights)),
        window_(window),
        driver_(kernels, machine, weights_->layout, window, input, std::move(epilogue),
                {window.y.output * window.x.output}) {}

  Work work() const override {
    Work work = driver_.work(weights_->layout.groups);
    work.columns *= weights_->layout.groups;
    work.weights = weights_->data.data();
    return work;
  }

  std::string kernel_name() const override { return driver_.kernel_name(); }
  size_t scratch_bytes() const override { return driver_.scratch_bytes(); }

  std::optional<Range> reads(size_t input, Range rows) const override {
    if (input == kPackedInput) return std::nullopt;
    if (input == kRangesInput) return Range{0, window_.batch};
    if (input != kDataInput) return driver_.epilogue().reads(input, rows);
    return driver_.is_pointwise() ? rows : window_.reads_finely(rows);
  }

  Fault run(Region region, const Call& call) const noexcept override {
    driver_.run_groups({.input = call.input(kDataInput),
                        .panels = packed_data(*weights_, call),
                        .headers = weights_->headers.data(),
                        .ranges = call.input<DynamicQuantization>(kRangesInput)},
                       region.rows, region.columns, call);
    return {};
  }

 private:
  std::shared_ptr<const PackedPanels> weights_;
  Window window_;
  GemmDriver driver_;
};

}  // namespace

std::unique_ptr<Operator> make_convolution(const Kernels& kernels, const Machine& machine,
                                           std::shared_ptr<const PackedPanels> weights, const Window& window,
                                           const TensorInfo& input, Epilogue epilogue) {
  return std::make_unique<Convolution>(kernels, machine, std::move(weights), window, input, std::move(epilogue));
}

}  // namespace weft
