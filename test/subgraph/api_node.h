// One node of an API session: valid at first, then perhaps damaged, and tried as a stand-alone operator.
#pragma once

#include <cstdlib>
#include <deque>

#include "subgraph/api_choices.h"
#include "support/aligned.h"
#include "support/random_node.h"

namespace weft::test {

constexpr size_t kMostOperandBytes = 1 << 17, kMostBlockBytes = 64 * kMostOperandBytes;
constexpr weft_allocator kModestAllocator = {
    [](void*, size_t bytes) { return bytes <= kMostBlockBytes ? allocate_aligned(WEFT_ALIGNMENT, bytes) : nullptr; },
    [](void*, void* block, size_t) { free_aligned(block); }};

inline bool succeeded(weft_status status) {
  if (status != WEFT_OK && !*weft_last_error()) throw std::logic_error("a failure has no message");
  weft_set_last_error("");
  return status == WEFT_OK;
}

// Runs a scheduler's tasks at once, on the caller's thread.
inline void launch_inline(void* /*context*/, weft_task task, void* argument, size_t count) {
  while (--count > 0) task(argument, count);
}

struct ApiOperand : weft_tensor {
  Tensor original;  // With valid contents, and the scales that the description points to.
  bool absent = false;

  // SIZE_MAX for a shape that is unknown or past the limits.
  size_t bytes() const {
    size_t dense = SIZE_MAX;
    if (weft_get_byte_size(type, &shape, &dense) != WEFT_OK || pixel_stride == 0 || dense == 0) return dense;
    const size_t channels = shape.dims[shape.rank - 1], pixels = count_of(to_dims(shape)) / channels;
    return dense + (pixels - 1) * (pixel_stride - channels) * Tensor{type}.element_bytes();
  }

  // Of just that size, against a no-access page, and mostly with the valid contents if they still fit.
  GuardedBuffer buffer(ApiChoices& choose) const {
    const Guard guard = choose.one_in(4) ? Guard::kBefore : Guard::kAfter;
    if (original.bytes.size() == bytes() && !choose.one_in(4)) return {original.bytes, guard};
    GuardedBuffer filled(bytes(), guard);
    choose.fill(type, {filled.data(), filled.size()});
    return filled;
  }
};

struct ApiNode {
  // `subject` is the place of `x` among the inputs. The constants' buffers go to `constants`.
  ApiNode(weft_op op, const Tensor& x, Random& random, ApiChoices& choose, std::deque<GuardedBuffer>& constants) {
    const TestGraph graph = random_node(op, x, random);
    const auto& [valid, in, out] = graph.operations[0];
    node = valid;
    // Damage would make the host's own code leave its buffers.
    node.custom.run = [](void*, const weft_custom_call*) { return WEFT_OK; };
    subject = std::ranges::find(in, 0) - in.begin();
    for (const weft_id id : in) inputs.push_back(id == WEFT_NO_ID ? ApiOperand{.absent = true} : operand_of(graph, id));
    for (const weft_id id : out) outputs.push_back(operand_of(graph, id));
    while (choose.one_in(3)) damage(choose);
    for (ApiOperand* operand : operands()) {
      operand->data = nullptr;
      operand->quantization.scales = operand->original.scales.empty() ? nullptr : operand->original.scales.data();
      if (operand->role != WEFT_CONSTANT || operand->bytes() > kMostOperandBytes) continue;
      operand->data = constants.emplace_back(operand->buffer(choose)).data();
      operand->persistent = choose.one_in(4);
    }
  }

  // Returns whether the node is supported and of modest size, in which case it has run.
  bool try_alone(ApiChoices& choose) const {
    ApiNode alone = *this;
    return alone.infer_and_run(choose);
  }

  weft_node node;
  std::vector<ApiOperand> inputs, outputs;
  size_t subject;

 private:
  using Described = std::vector<const weft_tensor*>;

  static ApiOperand operand_of(const TestGraph& graph, weft_id id) {
    const auto& [tensor, role] = graph.tensors[id];
    return {tensor.describe(role), tensor};
  }

  static Described described(const std::vector<ApiOperand>& operands) {
    Described pointers;
    pointers.reserve(operands.size());
    for (const ApiOperand& operand : operands) pointers.push_back(operand.absent ? nullptr : &operand);
    return pointers;
  }

  std::vector<ApiOperand*> operands() {
    std::vector<ApiOperand*> all;
    for (auto* side : {&inputs, &outputs}) {
      for (ApiOperand& operand : *side) all.push_back(&operand);
    }
    return all;
  }

  void damage(ApiChoices& choose) {
    const std::vector<ApiOperand*> all = operands();
    if (all.empty()) return;
    ApiOperand& operand = *all[choose.below(all.size())];
    std::vector<ApiOperand>& side = choose.one_in(3) ? outputs : inputs;
    switch (choose.below(16)) {
      case 0: return side.push_back(ApiOperand(operand));
      case 1: return side.resize(side.size() - !side.empty());
      case 2: operand.absent = true; return;
      case 3:
      case 4: return resize_together(choose);
      default: return choose.one_in(3) ? choose.damage(operand) : choose.damage(node);
    }
  }

  // One size changes in all operands, so that they may still agree.
  void resize_together(ApiChoices& choose) {
    if (inputs.empty() || inputs[0].shape.rank == 0 || inputs[0].shape.rank > WEFT_MAX_RANK) return;
    const size_t old_size = inputs[0].shape.dims[choose.below(inputs[0].shape.rank)];
    const size_t new_size = choose.pick({0, 0, 1, 2, 33, 130, INT32_MAX});
    for (ApiOperand& input : inputs) std::ranges::replace(input.shape.dims, old_size, new_size);
  }

  bool infer_and_run(ApiChoices& choose) {
    const Described in = described(inputs), out = described(outputs);
    std::vector<weft_shape> shapes(out.size());
    if (!succeeded(weft_check_node(&node, in.size(), in.data(), out.size(), out.data(), shapes.data()))) return false;
    for (size_t i = 0; i < shapes.size(); ++i) outputs[i].shape = shapes[i];
    const bool strided = choose.one_in(4);
    for (ApiOperand* operand : operands()) {
      if (operand->absent) continue;
      if (operand->bytes() > kMostOperandBytes) return false;
      if (strided && operand->role != WEFT_CONSTANT && operand->shape.rank > 0 && operand->bytes() > 0) {
        operand->pixel_stride = operand->shape.dims[operand->shape.rank - 1] + choose.below(3);
      }
    }

    const weft_operator_options options{.thread_count = choose.below(4),
                                        .max_isa = choose.one_in(4) ? "scalar" : nullptr,
                                        .allocator = kModestAllocator};
    weft_operator* op = nullptr;
    const weft_status status = weft_create_operator(&node, in.size(), in.data(), out.size(), out.data(), &options, &op);
    if (status == WEFT_OUT_OF_MEMORY) return false;
    if (status != WEFT_OK) throw std::logic_error(std::string("supported, but then ") + weft_last_error());
    const std::unique_ptr<weft_operator, decltype(&weft_delete_operator)> owner(op, weft_delete_operator);
    return run_twice(op, choose);
  }

  // The results may depend neither on what the workspace and the outputs held, nor on the threads.
  bool run_twice(const weft_operator* op, ApiChoices& choose) {
    weft_runtime_info info;
    require_ok(weft_get_operator_info(op, &info));
    if (info.workspace_bytes > kMostBlockBytes) return false;
    std::vector<GuardedBuffer> buffers;
    std::vector<void*> data;
    for (const ApiOperand* operand : operands()) {
      data.push_back(
          buffers.emplace_back(operand->absent ? GuardedBuffer(0, Guard::kAfter) : operand->buffer(choose)).data());
    }
    const GuardedBuffer workspace(info.workspace_bytes, Guard::kAfter);
    weft_operator_call call{inputs.size(),        data.data(),      outputs.size(),
                            &data[inputs.size()], workspace.size(), workspace.data()};
    const weft_status status = weft_run_operator(op, &call);
    if (status == WEFT_INVALID_DATA || node.op == WEFT_OP_CUSTOM) return true;
    require_ok(status);

    std::vector<std::vector<uint8_t>> first;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const GuardedBuffer& output = buffers[inputs.size() + i];
      first.push_back(output.contents());
      if (outputs[i].pixel_stride == 0) std::fill_n(output.data(), output.size(), 0x5A);
    }
    std::fill_n(workspace.data(), workspace.size(), 0);
    call.scheduler = {launch_inline, nullptr, info.thread_count};
    require_ok(weft_run_operator(op, &call));
    for (size_t i = 0; i < first.size(); ++i) {
      if (buffers[inputs.size() + i].contents() == first[i]) continue;
      throw std::logic_error(std::string(weft_op_name(node.op)).append(" gave other bits in a second run"));
    }
    return true;
  }
};

}  // namespace weft::test
