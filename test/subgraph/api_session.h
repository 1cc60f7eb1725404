#pragma once

// Turns any bytes into a sequence of API calls, valid and not. A seeded test and a fuzzer share it. Buffers are always
// as large as the API says, and end at no-access pages. A broken promise is thrown as std::logic_error.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <deque>
#include <span>

#include "subgraph/api_choices.h"
#include "support/test_graph.h"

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

  size_t operators_run = 0, invokes = 0;

 private:
  static constexpr size_t kMostBytes = 1 << 18;
  static constexpr weft_allocator kModestAllocator = {
      [](void*, size_t bytes) {
        void* block = nullptr;
        return bytes <= 64 * kMostBytes && posix_memalign(&block, WEFT_ALIGNMENT, bytes) == 0 ? block : nullptr;
      },
      [](void*, void* block, size_t) { std::free(block); }};

  static bool succeeded(weft_status status) {
    if (status != WEFT_OK && !*weft_last_error()) throw std::logic_error("a failure has no message");
    weft_set_last_error("");
    return status == WEFT_OK;
  }

  // SIZE_MAX for a shape that is unknown or past the limits.
  static size_t bytes_of(weft_type type, const weft_shape& shape) {
    size_t bytes = SIZE_MAX;
    weft_get_byte_size(type, &shape, &bytes);
    return bytes;
  }

  void* new_buffer(weft_type type, size_t bytes) {
    const GuardedBuffer& buffer = buffers_.emplace_back(bytes, choose_.one_in(4) ? Guard::kBefore : Guard::kAfter);
    choose_.fill(type, {buffer.data(), bytes});
    return buffer.data();
  }

  weft_tensor new_input(weft_type type, const weft_shape& like, bool constant) {
    weft_tensor tensor = choose_.tensor(type, like);
    const size_t bytes = bytes_of(tensor.type, tensor.shape);
    tensor.role = choose_.pick({WEFT_INPUT, WEFT_INPUT, WEFT_INPUT, WEFT_INPUT_OUTPUT, WEFT_STATE});
    if (constant && bytes <= kMostBytes) {
      tensor.role = WEFT_CONSTANT;
      tensor.data = new_buffer(tensor.type, bytes);
    }
    return tensor;
  }

  weft_id define(const weft_tensor& tensor) {
    weft_id id = WEFT_NO_ID;
    if (succeeded(weft_define_tensor(defined_.subgraph.get(), &tensor, &id))) tensors_.push_back(tensor);
    return id;
  }

  void add_node() {
    const weft_node node = choose_.node();
    const weft_id earlier = choose_.below(2 * tensors_.size() + 1);
    std::vector<weft_tensor> operands{earlier < tensors_.size() ? tensors_[earlier]
                                                                : new_input(choose_.type(), choose_.shape(), false)};
    weft_get_subgraph_shape(defined_.subgraph.get(), earlier, &operands[0].shape);
    const weft_tensor first = operands[0];
    const size_t input_count = choose_.input_count(node.op), output_count = choose_.output_count(node.op);
    while (operands.size() < input_count) operands.push_back(new_input(first.type, first.shape, !choose_.one_in(4)));
    while (operands.size() < input_count + output_count) {
      weft_tensor& output = operands.emplace_back(choose_.tensor(first.type, {}));
      if (output.type == first.type && !choose_.one_in(4)) output.quantization = first.quantization;
      output.role = choose_.pick({WEFT_OUTPUT, WEFT_INTERNAL});
    }
    // Whatever is refused alone is offered to the subgraph only now and then, as an unwritten output spoils it.
    if (!try_alone(node, operands, input_count) && !choose_.one_in(32)) return;
    std::vector<weft_id> ids;
    for (const weft_tensor& operand : operands) {
      const weft_id reused = ids.empty() ? earlier : choose_.below(16 * tensors_.size() + 1);
      ids.push_back(reused < tensors_.size() && (ids.size() < input_count || choose_.one_in(4)) ? reused
                                                                                                : define(operand));
    }
    succeeded(
        weft_define_node(defined_.subgraph.get(), &node, input_count, ids.data(), output_count, &ids[input_count]));
  }

  // Returns whether the node is supported and of modest size.
  bool try_alone(const weft_node& node, std::vector<weft_tensor> operands, size_t input_count) {
    const size_t output_count = operands.size() - input_count;
    std::vector<const weft_tensor*> described(operands.size());
    std::ranges::transform(operands, described.begin(), [](const weft_tensor& tensor) { return &tensor; });
    std::vector<weft_shape> shapes(output_count);
    const weft_tensor* const* outputs = &described[input_count];
    if (!succeeded(weft_check_node(&node, input_count, described.data(), output_count, outputs, shapes.data()))) {
      return false;
    }
    for (size_t i = 0; i < output_count; ++i) operands[input_count + i].shape = shapes[i];
    if (std::ranges::any_of(operands, [](const weft_tensor& t) { return bytes_of(t.type, t.shape) > kMostBytes; })) {
      return false;
    }

    const weft_operator_options options{.thread_count = choose_.below(4), .allocator = kModestAllocator};
    weft_operator* op = nullptr;
    const weft_status status =
        weft_create_operator(&node, input_count, described.data(), output_count, outputs, &options, &op);
    if (status == WEFT_OUT_OF_MEMORY) return false;
    if (status != WEFT_OK) throw std::logic_error(std::string("supported, but then ") + weft_last_error());
    const std::unique_ptr<weft_operator, decltype(&weft_delete_operator)> owner(op, weft_delete_operator);
    weft_runtime_info info;
    require_ok(weft_get_operator_info(op, &info));
    if (info.workspace_bytes > 64 * kMostBytes) return false;
    std::vector<void*> data(operands.size());
    std::ranges::transform(operands, data.begin(),
                           [&](const weft_tensor& t) { return new_buffer(t.type, bytes_of(t.type, t.shape)); });
    const GuardedBuffer workspace(info.workspace_bytes, Guard::kAfter);
    const weft_operator_call call{input_count,        data.data(),      output_count,
                                  &data[input_count], workspace.size(), workspace.data()};
    const weft_status ran = weft_run_operator(op, &call);
    if (ran != WEFT_OK && ran != WEFT_INVALID_DATA) throw std::logic_error(weft_last_error());
    ++operators_run;
    return true;
  }

  weft_runtime_options options() {
    const auto launch = [](void*, weft_task task, void* argument, size_t count) {
      while (--count > 0) task(argument, count);
    };
    return {.max_isa = choose_.one_in(4) ? "scalar" : nullptr,
            .disabled_optimizations = choose_.one_in(4) ? static_cast<uint32_t>(choose_.below(8)) : 0,
            .profile = choose_.one_in(2),
            .scheduler = {launch, nullptr, 1 + choose_.below(3)},
            .allocator = kModestAllocator,
            .workspace = choose_.one_in(2) ? workspace_ : nullptr};
  }

  void create() {
    const weft_runtime_options chosen = options();
    weft_runtime* made = nullptr;
    if (succeeded(weft_create_runtime(defined_.subgraph.get(), &chosen, &made))) runtime_.reset(made);
  }

  void reshape_input() {
    const weft_id id = choose_.below(tensors_.size() + 1);
    const weft_shape shape = choose_.shape_like(id < tensors_.size() ? tensors_[id].shape : weft_shape{});
    if (bytes_of(WEFT_I64, shape) <= kMostBytes || bytes_of(WEFT_I64, shape) == SIZE_MAX) {
      succeeded(weft_reshape_input(runtime_.get(), id, &shape));
    }
  }

  void disturb() {
    const weft_runtime_options chosen = options();
    weft_runtime* made = nullptr;
    switch (choose_.below(8)) {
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
      default:
        if (succeeded(weft_clone_runtime(runtime_.get(), &chosen, &made))) runtime_.reset(made);
    }
  }

  void reshape_and_invoke() {
    if (!succeeded(weft_reshape_runtime(runtime_.get()))) return;
    for (weft_id id = 0; id < tensors_.size(); ++id) {
      weft_shape shape;
      if (!succeeded(weft_get_runtime_shape(runtime_.get(), id, &shape))) continue;
      const size_t bytes = bytes_of(tensors_[id].type, shape);
      const weft_binding binding{id, bytes <= kMostBytes ? new_buffer(tensors_[id].type, bytes) : nullptr};
      succeeded(weft_setup_runtime(runtime_.get(), 1, &binding));
    }
    invokes += succeeded(weft_invoke_runtime(runtime_.get()));
  }

  ApiChoices choose_;
  std::deque<GuardedBuffer> buffers_;
  std::vector<weft_tensor> tensors_;  // By id.
  DefinedGraph defined_{TestGraph{}};
  weft_workspace* workspace_ = nullptr;
  RuntimeHandle runtime_{nullptr, weft_delete_runtime};
};

}  // namespace weft::test
