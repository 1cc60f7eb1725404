#include <algorithm>

#include "subgraph/api/arguments.h"
#include "subgraph/api/handles.h"

using weft::deliver, weft::guarded, weft::Status;

namespace {

weft::Result<weft::NodeOperands> operands_of(size_t input_count, const weft_tensor* const* inputs, size_t output_count,
                                             const weft_tensor* const* outputs) {
  WEFT_REQUIRE_ARRAY(input_count, inputs);
  WEFT_REQUIRE_ARRAY(output_count, outputs);
  return weft::NodeOperands{{inputs, input_count}, {outputs, output_count}};
}

Status deliver_operator(weft::Result<weft::StandaloneOperator> made, weft_operator** op) {
  if (made.ok()) *op = new weft_operator{std::move(*made)};
  return made.status();
}

}  // namespace

weft_status weft_check_node(const weft_node* node, size_t input_count, const weft_tensor* const* inputs,
                            size_t output_count, const weft_tensor* const* outputs,
                            weft_shape* output_shapes) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(node);
    WEFT_TRY_LET(operands, operands_of(input_count, inputs, output_count, outputs));
    WEFT_TRY_LET(shapes, weft::check_standalone(*node, operands));
    if (output_shapes) std::ranges::copy(shapes, output_shapes);
    return {};
  });
}

weft_status weft_create_operator(const weft_node* node, size_t input_count, const weft_tensor* const* inputs,
                                 size_t output_count, const weft_tensor* const* outputs,
                                 const weft_operator_options* options, weft_operator** op) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(node);
    WEFT_REQUIRE(op);
    WEFT_TRY_LET(operands, operands_of(input_count, inputs, output_count, outputs));
    const weft_operator_options given = weft::or_defaults(options);
    WEFT_TRY(weft::check_allocator(given.allocator));
    if (given.thread_count > WEFT_MAX_THREADS) {
      return weft::unsupported(given.thread_count, " threads are asked for; the limit is ", WEFT_MAX_THREADS);
    }
    WEFT_TRY_LET(target, weft::make_target({.max_isa = given.max_isa,
                                            .disabled_optimizations = given.disabled_optimizations,
                                            .allocator = given.allocator,
                                            .fp16_arithmetic = given.fp16_arithmetic,
                                            .precision = given.precision}));
    const size_t threads = std::max<size_t>(given.thread_count, 1);
    return deliver_operator(weft::StandaloneOperator::create(*node, operands, target, threads), op);
  });
}

void weft_delete_operator(weft_operator* op) noexcept { delete op; }

weft_status weft_reshape_operator(const weft_operator* source, size_t input_count, const weft_tensor* const* inputs,
                                  size_t output_count, const weft_tensor* const* outputs, weft_operator** op) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(source);
    WEFT_REQUIRE(op);
    WEFT_TRY_LET(operands, operands_of(input_count, inputs, output_count, outputs));
    return deliver_operator(source->reshaped(operands), op);
  });
}

weft_status weft_get_operator_shape(const weft_operator* op, size_t output, weft_shape* shape) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(op);
    WEFT_REQUIRE(shape);
    return deliver(op->output_shape(output), shape);
  });
}

weft_status weft_get_operator_info(const weft_operator* op, weft_runtime_info* info) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(op);
    WEFT_REQUIRE(info);
    *info = op->info();
    return {};
  });
}

weft_status weft_run_operator(const weft_operator* op, const weft_operator_call* call) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(op);
    WEFT_REQUIRE(call);
    WEFT_REQUIRE_ARRAY(call->input_count, call->inputs);
    WEFT_REQUIRE_ARRAY(call->output_count, call->outputs);
    return op->run(*call);
  });
}
