// LinearAttention: each head keeps a matrix that maps keys to values, and updates it token by token.
//
//   S = exp(decay) * S              if gated
//   u = beta * (v - transpose(S) k) if delta, else v
//   S = S + k transpose(u)
//   o = scale * transpose(S) q
#include <cmath>
#include <cstring>

#include "onnx/rules/rules.h"

namespace weft::onnx {
namespace {

class LinearAttention {
 public:
  explicit LinearAttention(const Operation& op)
      : query_heads_(head_count(op, "q_num_heads")),
        key_heads_(head_count(op, "kv_num_heads")),
        state_heads_(op.integer("v_num_heads", 0) == 0 ? key_heads_ : head_count(op, "v_num_heads")),
        output_heads_(std::max(query_heads_, state_heads_)),
        scale_(op.real("scale", 0)),
        keeps_states_(op.wants_output(2)) {
    const bool one_side_grouped = query_heads_ == key_heads_ || op.integer("v_num_heads", 0) == 0;
    if (!one_side_grouped || query_heads_ % key_heads_ != 0 || state_heads_ % key_heads_ != 0) {
      invalid("its ", key_heads_, " key heads do not fit ", query_heads_, " query and ", state_heads_, " value heads");
    }
    const auto [gated, delta] = op.choice<std::pair<bool, bool>>("update_rule", {{"gated_delta", {true, true}},
                                                                                 {"gated", {true, false}},
                                                                                 {"delta", {false, true}},
                                                                                 {"linear", {false, false}}});
    if (op.has_input(kDecay) != gated || op.has_input(kBeta) != delta) {
      invalid("its inputs decay and beta do not fit its update rule");
    }
    size_t place = 0;
    for (size_t i = 0; i < kOperandCount; ++i) places_[i] = i <= kValue || op.has_input(i) ? place++ : kLeftOut;
  }

  Values operands(const Operation& op) const {
    Values values;
    for (size_t i = 0; i < kOperandCount; ++i) {
      if (places_[i] != kLeftOut) values.push_back(convert(op.input(i), WEFT_F32));
    }
    return values;
  }

  size_t result_count() const { return keeps_states_ ? 3 : 2; }

  void infer(std::span<const weft_shape> inputs, std::span<weft_shape> outputs) const {
    const auto [batch, tokens, key_size, value_size] = sizes_of(inputs.data());
    const auto expect = [&, batch = batch, tokens = tokens](size_t operand, size_t width, size_t other_width) {
      if (places_[operand] == kLeftOut) return;
      const weft_shape& shape = inputs[places_[operand]];
      const bool fits = shape.rank == 3 && shape.dims[0] == batch && shape.dims[1] == tokens &&
                        (shape.dims[2] == width || shape.dims[2] == other_width);
      if (!fits) invalid("its input ", operand, " has shape ", shape, ", not ", weft_shape{3, {batch, tokens, width}});
    };
    if (key_size == 0 || value_size == 0) invalid("its heads are empty");
    expect(kQuery, query_heads_ * key_size, query_heads_ * key_size);
    expect(kKey, key_heads_ * key_size, key_heads_ * key_size);
    expect(kValue, state_heads_ * value_size, state_heads_ * value_size);
    expect(kDecay, state_heads_, state_heads_ * key_size);
    expect(kBeta, state_heads_, 1);
    outputs[0] = {3, {batch, tokens, output_heads_ * value_size}};
    outputs[1] = {4, {batch, state_heads_, key_size, value_size}};
    if (keeps_states_) outputs[2] = {5, {batch, tokens, state_heads_, key_size, value_size}};
    if (places_[kPast] != kLeftOut && to_integers(inputs[places_[kPast]]) != to_integers(outputs[1])) {
      invalid("its past state has shape ", inputs[places_[kPast]], ", not ", outputs[1]);
    }
  }

  void run(const weft_custom_call& call) const {
    const Sizes sizes = sizes_of(call.input_shapes);
    const size_t state_size = sizes.key_size * sizes.value_size, all_heads = state_heads_ * state_size;
    if (sizes.batch == 0) return;
    auto* present = static_cast<float*>(call.outputs[1]);
    if (places_[kPast] == kLeftOut) {
      std::fill_n(present, sizes.batch * all_heads, 0.0f);
    } else {
      std::memmove(present, call.inputs[places_[kPast]], sizes.batch * all_heads * sizeof(float));
    }
    for (size_t row = 0; row < sizes.batch * sizes.tokens; ++row) {
      float* states = present + row / sizes.tokens * all_heads;
      for (size_t head = 0; head < state_heads_; ++head) advance(call, sizes, row, head, states + head * state_size);
      if (keeps_states_) std::copy_n(states, all_heads, static_cast<float*>(call.outputs[2]) + row * all_heads);
    }
  }

 private:
  enum : size_t { kQuery, kKey, kValue, kPast, kDecay, kBeta, kOperandCount };
  static constexpr size_t kLeftOut = SIZE_MAX;

  struct Sizes {
    size_t batch, tokens, key_size, value_size;
  };

  static size_t head_count(const Operation& op, const char* name) {
    const int64_t count = op.integer(name);
    if (count < 1 || count > INT32_MAX) invalid("its ", name, " is ", count);
    return count;
  }

  Sizes sizes_of(const weft_shape* inputs) const {
    const weft_shape &query = inputs[kQuery], &value = inputs[kValue];
    if (query.rank != 3 || value.rank != 3) invalid("its query and value must have three dimensions");
    return {query.dims[0], query.dims[1], query.dims[2] / query_heads_, value.dims[2] / state_heads_};
  }

  // One token of a sequence input. Empty if that is left out.
  std::span<const float> row_of(const weft_custom_call& call, size_t operand, size_t row) const {
    if (places_[operand] == kLeftOut) return {};
    const size_t width = call.input_shapes[places_[operand]].dims[2];
    return {static_cast<const float*>(call.inputs[places_[operand]]) + row * width, width};
  }

  // result = transpose(state) vector
  static void read_state(const float* state, const float* vector, const Sizes& sizes, float* result) {
    std::fill_n(result, sizes.value_size, 0.0f);
    for (size_t i = 0; i < sizes.key_size; ++i) {
      for (size_t j = 0; j < sizes.value_size; ++j) result[j] += vector[i] * state[i * sizes.value_size + j];
    }
  }

  // One token for one head's state, and for the output heads that read it.
  void advance(const weft_custom_call& call, const Sizes& sizes, size_t row, size_t head, float* state) const {
    const size_t key_size = sizes.key_size, value_size = sizes.value_size, readers = output_heads_ / state_heads_;
    const float* key = &row_of(call, kKey, row)[head / (state_heads_ / key_heads_) * key_size];
    const float* value = &row_of(call, kValue, row)[head * value_size];
    float* outputs = static_cast<float*>(call.outputs[0]) + (row * output_heads_ + head * readers) * value_size;

    if (const std::span decay = row_of(call, kDecay, row); !decay.empty()) {
      for (size_t i = 0; i < key_size; ++i) {
        const float factor = std::exp(decay[decay.size() == state_heads_ ? head : head * key_size + i]);
        for (size_t j = 0; j < value_size; ++j) state[i * value_size + j] *= factor;
      }
    }
    const float* update = value;
    if (const std::span beta = row_of(call, kBeta, row); !beta.empty()) {
      // The output's place is free until the state is complete.
      read_state(state, key, sizes, outputs);
      for (size_t j = 0; j < value_size; ++j) outputs[j] = beta[head % beta.size()] * (value[j] - outputs[j]);
      update = outputs;
    }
    for (size_t i = 0; i < key_size; ++i) {
      for (size_t j = 0; j < value_size; ++j) state[i * value_size + j] += key[i] * update[j];
    }

    const float scale = scale_ != 0 ? scale_ : 1 / std::sqrt(static_cast<float>(key_size));
    for (size_t reader = 0; reader < readers; ++reader) {
      const size_t query_head = (head * readers + reader) / (output_heads_ / query_heads_);
      float* output = outputs + reader * value_size;
      read_state(state, &row_of(call, kQuery, row)[query_head * key_size], sizes, output);
      for (size_t j = 0; j < value_size; ++j) output[j] *= scale;
    }
  }

  size_t query_heads_, key_heads_, state_heads_, output_heads_;
  float scale_;
  bool keeps_states_;
  std::array<size_t, kOperandCount> places_{};  // Among the node's inputs.
};

void translate_linear_attention(const Operation& op) {
  const LinearAttention layer(op);
  const HostFunction function{[layer](auto inputs, auto outputs) { layer.infer(inputs, outputs); },
                              [layer](const weft_custom_call& call) { layer.run(call); }};
  const Values results =
      op.builder().host(function, layer.operands(op), std::vector<Encoding>(layer.result_count(), WEFT_F32));
  for (size_t i = 0; i < results.size(); ++i) {
    if (op.wants_output(i)) op.set_output(i, results[i]);
  }
}

constexpr Rule kLinearAttentionRules[] = {
    {"LinearAttention", translate_linear_attention,
     "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads"},
};

}  // namespace

std::span<const Rule> linear_attention_rules() { return kLinearAttentionRules; }

}  // namespace weft::onnx
