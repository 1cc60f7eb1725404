// Turns any bytes into a sequence of API calls, valid and not. A seeded test and a fuzzer share it. Buffers are always
// as large as the API says, and end at no-access pages. A broken promise is thrown as std::logic_error.
#pragma once

#include <optional>
#include <set>

#include "subgraph/api_node.h"

namespace weft::test {

class ApiSession {
 public:
  explicit ApiSession(std::span<const uint8_t> bytes) : choose_(bytes) {
    require_ok(weft_create_workspace(&kModestAllocator, &workspace_));
  }
  ~ApiSession() { weft_delete_workspace(workspace_); }
  ApiSession(const ApiSession&) = delete;
  ApiSession& operator=(const ApiSession&) = delete;

  void play() {
    while (!choose_.exhausted()) {
      const size_t action = choose_.below(16);
      if (action < 11) add_node();
      if (action == 11) create();
      if (action == 12) reshape_input();
      if (action == 13) disturb();
      if (action > 13) reshape_and_invoke();
    }
    create();
    reshape_and_invoke();
  }

  std::set<weft_op> run_alone, defined;
  size_t invokes = 0;

 private:
  weft_id define(const ApiOperand& operand) {
    weft_id id = WEFT_NO_ID;
    if (!operand.absent && succeeded(weft_define_tensor(defined_.subgraph.get(), &operand, &id))) {
      tensors_.push_back(operand);
    }
    return id;
  }

  // An earlier tensor as it is now, if a node of this operation can be made around it.
  std::optional<Tensor> as_subject(weft_id id, weft_op op) const {
    ApiOperand now = tensors_[id];
    require_ok(weft_get_subgraph_shape(defined_.subgraph.get(), id, &now.shape));
    if (now.bytes() > kMostOperandBytes / 8 || shares_bytes(now.type) || now.quantization.scales) return std::nullopt;
    Tensor x{now.type, to_dims(now.shape)};
    Dims filled = x.dims;
    std::ranges::replace(filled, 0, 1);
    if (count_of(filled) > kMostOperandBytes / 8) return std::nullopt;
    if (x.is_quantized()) {
      x.scale = now.quantization.scale;
      x.zero_point = now.quantization.zero_point;
    }
    return suits(op, x) ? std::optional(x) : std::nullopt;
  }

  void add_node() {
    const weft_op op = choose_.operation();
    Random random(choose_.below(1 << 16));
    const size_t age = choose_.below(choose_.one_in(2) ? 2 : 16);
    const auto earlier = static_cast<weft_id>(tensors_.size() - 1 - age);
    const std::optional<Tensor> x = age < tensors_.size() ? as_subject(earlier, op) : std::nullopt;
    ApiNode made(op, x ? *x : random_subject(op, random), random, choose_, constants_);
    // Whatever is refused alone is offered to the subgraph only now and then, as an unwritten output spoils it.
    if (made.try_alone(choose_)) {
      run_alone.insert(made.node.op);
    } else if (!choose_.one_in(16)) {
      return;
    }
    std::vector<weft_id> in, out;
    for (ApiOperand& input : made.inputs) {
      if (input.role == WEFT_INPUT) input.role = choose_.pick({WEFT_INPUT, WEFT_INPUT, WEFT_INPUT_OUTPUT, WEFT_STATE});
      in.push_back(x && in.size() == made.subject ? earlier : any_or_new(input));
    }
    for (ApiOperand& output : made.outputs) {
      if (choose_.one_in(2)) output.role = WEFT_INTERNAL;
      out.push_back(any_or_new(output));
    }
    if (succeeded(
            weft_define_node(defined_.subgraph.get(), &made.node, in.size(), in.data(), out.size(), out.data()))) {
      defined.insert(made.node.op);
    }
  }

  weft_id any_or_new(const ApiOperand& operand) {
    return choose_.one_in(64) ? choose_.below(tensors_.size() + 1) : define(operand);
  }

  weft_runtime_options options() {
    return {.max_isa = choose_.one_in(4) ? "scalar" : nullptr,
            .disabled_optimizations = choose_.one_in(4) ? choose_.below(2 * WEFT_OPTIMIZE_ALGEBRA) : 0,
            .profile = choose_.one_in(2),
            .scheduler = {launch_inline, nullptr, 1 + choose_.below(3)},
            .allocator = kModestAllocator,
            .workspace = choose_.one_in(2) ? workspace_ : nullptr,
            .fp16_arithmetic = choose_.one_in(4),
            .precision = choose_.pick({WEFT_PRECISION_FP32, WEFT_PRECISION_BF16, WEFT_PRECISION_BF16X3})};
  }

  void create() {
    const weft_runtime_options chosen = options();
    weft_runtime* made = nullptr;
    if (succeeded(weft_create_runtime(defined_.subgraph.get(), &chosen, &made))) runtime_.reset(made);
  }

  void reshape_input() {
    const weft_id id = choose_.below(tensors_.size() + 1);
    const weft_shape shape = choose_.shape_like(id < tensors_.size() ? tensors_[id].shape : weft_shape{});
    succeeded(weft_reshape_input(runtime_.get(), id, &shape));
  }

  void pin() {
    const weft_id id = choose_.below(tensors_.size() + 1);
    const void* data = nullptr;
    succeeded(choose_.one_in(2) ? weft_pin_shape(defined_.subgraph.get(), id, choose_.below(16))
                                : weft_pin_values(defined_.subgraph.get(), id, &data, nullptr));
  }

  void disturb() {
    const weft_runtime_options chosen = options();
    weft_runtime* made = nullptr;
    switch (choose_.below(10)) {
      case 0: succeeded(weft_release_workspace(workspace_)); break;
      case 1: succeeded(weft_acquire_workspace(workspace_)); break;
      case 2: succeeded(weft_cancel_runtime(runtime_.get())); break;
      case 3: succeeded(weft_reset_runtime_state(runtime_.get())); break;
      case 4: succeeded(weft_invoke_runtime(runtime_.get())); break;
      case 5:
        succeeded(weft_start_runtime(runtime_.get(), nullptr, nullptr));
        succeeded(weft_wait_runtime(runtime_.get(), WEFT_WAIT_FOREVER));
        break;
      case 6: runtime_.reset(); break;
      case 7:
      case 8: pin(); break;
      default:
        if (succeeded(weft_clone_runtime(runtime_.get(), &chosen, &made))) runtime_.reset(made);
    }
  }

  void reshape_and_invoke() {
    if (!succeeded(weft_reshape_runtime(runtime_.get()))) return;
    for (weft_id id = 0; id < tensors_.size(); ++id) {
      ApiOperand now = tensors_[id];
      if (!succeeded(weft_get_runtime_shape(runtime_.get(), id, &now.shape))) continue;
      const bool modest = now.bytes() <= kMostOperandBytes;
      const weft_binding binding{id, modest ? buffers_.emplace_back(now.buffer(choose_)).data() : nullptr};
      succeeded(weft_setup_runtime(runtime_.get(), 1, &binding));
    }
    invokes += succeeded(weft_invoke_runtime(runtime_.get()));
  }

  ApiChoices choose_;
  std::deque<GuardedBuffer> constants_, buffers_;
  std::vector<ApiOperand> tensors_;  // By id.
  DefinedGraph defined_{TestGraph{}};
  weft_workspace* workspace_ = nullptr;
  RuntimeHandle runtime_{nullptr, weft_delete_runtime};
};

}  // namespace weft::test
