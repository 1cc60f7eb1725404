// Operators that make a tensor from parameters, or from random numbers.
#include <bit>
#include <random>

#include "onnx/rules/helpers.h"
#include "onnx/rules/rules.h"
#include "onnx/tensors.h"

namespace weft::onnx {
namespace {

void constant_rule(const Operation& op) {
  Builder& builder = op.builder();
  if (op.has("value_float")) return op.finish(builder.scalar(op.real("value_float")));
  if (op.has("value_int")) return op.finish(builder.constant(WEFT_I64, {}, Integers{op.integer("value_int")}));
  if (op.has("value_ints")) return op.finish(builder.integers(op.integers("value_ints")));
  if (!op.has("value_floats")) return op.finish(op.tensor(op.has("sparse_value") ? "sparse_value" : "value"));
  const std::vector<float> floats = op.reals("value_floats");
  op.finish(builder.constant(WEFT_F32, {1, {floats.size()}}, floats));
}

void constant_of_shape(const Operation& op) {
  const Attribute* given = attribute_named(op.node().attributes, "value");
  if (given && given->tensor) require_type(static_cast<int64_t>(given->tensor->type));
  op.finish(broadcast(given ? as_scalar(op.tensor("value")) : op.builder().scalar(0), op.input(0)));
}

void range_rule(const Operation& op) {
  Builder& builder = op.builder();
  const Value start = as_scalar(op.input(0)), limit = as_scalar(op.input(1)), step = as_scalar(op.input(2));
  if (is_index(start.type())) {
    return op.finish(
        builder.node({.op = WEFT_OP_RANGE}, {builder.known(start), builder.known(limit), builder.known(step)}));
  }
  const Value span = cast(limit, WEFT_F32) - cast(start, WEFT_F32);
  const Value count = unary(WEFT_OP_CEIL, span / cast(step, WEFT_F32));
  op.finish(cast(count_to(count), is_float(start.type()) ? WEFT_F32 : start.type()) * step + start);
}

weft_type dtype_of(const Operation& op, weft_type fallback) {
  return op.has("dtype") ? require_type(op.integer("dtype")) : fallback;
}

void eye_like(const Operation& op) {
  const Value x = op.input(0);
  if (x.rank() != 2) invalid("its input has rank ", x.rank(), ", but must be a matrix");
  const Value offsets = positions_along(x, 1) - positions_along(x, 0);
  op.finish(cast(equal(offsets, op.builder().integers({op.integer("k", 0)})), dtype_of(op, x.type())));
}

// Fresh floats in each run, of the shape that the known `dims` give.
template <class Distribution>
Value draw(const Operation& op, Value dims, Distribution distribution) {
  const bool whole_seed = op.node().op_type == "Dropout";
  const auto seed = [&]() -> uint32_t {
    if (!op.has("seed")) return std::random_device()();
    return whole_seed ? op.integer("seed") : std::bit_cast<uint32_t>(op.real("seed"));
  };
  const auto infer = [](std::span<const weft_shape> inputs, std::span<weft_shape> outputs) { outputs[0] = inputs[0]; };
  const auto fill = [distribution, engine = std::mt19937(seed())](const weft_custom_call& call) mutable {
    std::generate_n(static_cast<float*>(call.outputs[0]), element_count(call.output_shapes[0]),
                    [&] { return distribution(engine); });
  };
  const Value shaped = broadcast(op.builder().scalar(0, WEFT_U8), dims);
  return op.builder().host({infer, fill}, {shaped}, {WEFT_F32})[0];
}

// In [0, 1). The standard distribution may round up to 1.
float unit_uniform(std::mt19937& engine) {
  constexpr int kFloatBits = 24;
  return static_cast<float>(engine() >> (32 - kFloatBits)) / (1 << kFloatBits);
}

Value random_dims(const Operation& op) {
  return op.input_count() != 0 ? shape_of(op.input(0)) : op.builder().integers(op.integers("shape"));
}

void finish_random(const Operation& op, Value numbers) {
  if (!is_float(dtype_of(op, WEFT_F32))) invalid("its dtype is no float");
  op.finish(numbers);
}

void random_uniform(const Operation& op) {
  const double low = op.real("low", 0), high = op.real("high", 1);
  finish_random(op, draw(op, random_dims(op), unit_uniform) * (high - low) + low);
}

void random_normal(const Operation& op) {
  finish_random(
      op, draw(op, random_dims(op), std::normal_distribution<float>()) * op.real("scale", 1) + op.real("mean", 0));
}

void bernoulli(const Operation& op) {
  const Value chances = op.input(0);
  op.finish(cast(less(draw(op, shape_of(chances), unit_uniform), chances), dtype_of(op, chances.type())));
}

// A sample is the number of classes whose running share lies at or below a uniform draw.
void multinomial(const Operation& op) {
  Builder& builder = op.builder();
  const Value x = op.input(0);
  if (x.rank() != 2) invalid("its input has rank ", x.rank(), ", but must be a matrix");
  const Value running = builder.node({.op = WEFT_OP_CUMULATIVE_SUM, .axis = 1}, {unary(WEFT_OP_SOFTMAX, x)});
  const Value shares = expand_dims(running / slice(running, 1, -1, INT64_MAX), {1});
  const Value dims =
      concatenate({size_of(x, 0), builder.integers({positive(op.integer("sample_size", 1), "sample size"), 1})}, 0);
  op.finish(
      reduce(WEFT_OP_REDUCE_SUM, cast(less_equal(shares, draw(op, dims, unit_uniform)), dtype_of(op, WEFT_I32)), {2}));
}

void dropout(const Operation& op) {
  const Value x = op.input(0);
  if (op.has_input(2) && op.input(2).integer() != 0) {
    const Value ratio = op.has_input(1) ? as_scalar(op.input(1)) : op.builder().scalar(0.5);
    const Value kept = greater_equal(draw(op, shape_of(x), unit_uniform), ratio);
    return op.set_outputs({select(kept, x / (1 - ratio), 0), kept});
  }
  op.finish(x);
  const weft_type mask_type = op.version() < 10 ? x.type() : WEFT_BOOL;
  if (op.wants_output(1)) op.set_output(1, broadcast(op.builder().scalar(1, mask_type), shape_of(x)));
}

constexpr Rule kGeneratorRules[] = {
    {"Constant", constant_rule, "value sparse_value value_float value_floats value_int value_ints"},
    {"ConstantOfShape", constant_of_shape, "value"},
    {"Range", range_rule, "stash_type"},
    {"EyeLike", eye_like, "dtype k"},
    {.name = "Dropout", .translate = dropout, .attributes = "ratio seed", .is_random = true},
    {.name = "RandomUniform",
     .translate = random_uniform,
     .attributes = "dtype high low seed shape",
     .is_random = true},
    {.name = "RandomUniformLike", .translate = random_uniform, .attributes = "dtype high low seed", .is_random = true},
    {.name = "RandomNormal",
     .translate = random_normal,
     .attributes = "dtype mean scale seed shape",
     .is_random = true},
    {.name = "RandomNormalLike", .translate = random_normal, .attributes = "dtype mean scale seed", .is_random = true},
    {.name = "Bernoulli", .translate = bernoulli, .attributes = "dtype seed", .is_random = true},
    {.name = "Multinomial", .translate = multinomial, .attributes = "dtype sample_size seed", .is_random = true},
};

}  // namespace

std::span<const Rule> generator_rules() { return kGeneratorRules; }

}  // namespace weft::onnx
