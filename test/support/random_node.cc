#include "support/random_node.h"

#include <algorithm>
#include <numeric>

#include "reference/reference.h"
#include "support/layers.h"
#include "support/parameters.h"

namespace weft::test {
namespace {

// The custom node reverses the order of its input's floats.
weft_status infer_reversal(void* /*context*/, size_t input_count, const weft_shape* inputs, size_t output_count,
                           weft_shape* outputs) {
  if (input_count != 1 || output_count != 1) return WEFT_INVALID_ARGUMENT;
  outputs[0] = inputs[0];
  return WEFT_OK;
}

weft_status run_reversal(void* /*context*/, const weft_custom_call* call) {
  const auto* x = static_cast<const float*>(call->inputs[0]);
  size_t bytes = 0;
  const weft_status status = weft_get_byte_size(WEFT_F32, call->input_shapes, &bytes);
  std::reverse_copy(x, x + bytes / sizeof(float), static_cast<float*>(call->outputs[0]));
  return status;
}

const ReferenceFor kReversalReference({WEFT_OP_CUSTOM}, [](const Evaluation& e) {
  const std::vector<double> values = e.input(0).values();
  e.output() = make_tensor(e.input(0).dims, {values.rbegin(), values.rend()});
});

class NodeMaker {
 public:
  NodeMaker(weft_op op, const Tensor& x, Random& random)
      : op_(op),
        x_(x),
        dims_(x.dims),
        rank_(x.dims.size()),
        random_(random),
        node_{.op = op},
        inputs_{graph_.input(x)} {}

  TestGraph make() {
    switch (family_of(op_)) {
      case Family::kUnary: unary(); break;
      case Family::kBinary: binary(); break;
      case Family::kReduction: reduction_or_scan(); break;
      case Family::kNormalization: normalization(); break;
      case Family::kProduct: multiplying(); break;
      case Family::kResampling: resampling(); break;
      case Family::kMovement: movement(); break;
      case Family::kDetection: detection(); break;
      case Family::kCustom: node_.custom = {infer_reversal, run_reversal};
    }
    if (!graph_.operations.empty()) return graph_;
    if (outputs_.empty()) outputs_ = {x_};
    graph_.operations = {{node_, inputs_}};
    for (const Tensor& y : outputs_) {
      graph_.operations[0].outputs.push_back(graph_.define({y.type, {}, y.scale, y.zero_point}, WEFT_OUTPUT));
    }
    return graph_;
  }

 private:
  void operand(const Tensor& tensor) {
    inputs_.push_back(graph_.define(tensor, random_.one_in(3) ? WEFT_CONSTANT : WEFT_INPUT));
  }
  void operand_or_none(const Tensor& tensor) {
    if (random_.one_in(3)) {
      inputs_.push_back(WEFT_NO_ID);
    } else {
      operand(tensor);
    }
  }
  void known(const std::vector<double>& values) {
    inputs_.push_back(graph_.constant(make_tensor({values.size()}, values, {random_.pick({WEFT_I32, WEFT_I64})})));
  }
  Tensor related_encoding() { return random_.one_in(2) ? x_ : random_.encoding(related_type(x_.type, random_), 4); }
  Tensor related(const Dims& dims, double spread = 2) { return random_.fill(related_encoding(), dims, spread); }
  Tensor one_index(size_t most) { return make_tensor({}, {1.0 * random_.between(0, most)}, {WEFT_I32}); }
  void bounded_output(const Tensor& encoding) {
    outputs_ = {encoding};
    if (encoding.type != WEFT_BOOL) node_.bounds = random_.bounds();
  }
  size_t any_axis() { return random_.one_in(2) ? rank_ - 1 : random_.between(0, rank_ - 1); }
  uint32_t divisor_of(size_t size) {
    uint32_t divisor = random_.between(1, 4);
    while (size % divisor != 0) --divisor;
    return divisor;
  }
  Dims broadcasting_to(Dims dims) {
    if (random_.one_in(2)) return dims;
    dims.erase(dims.begin(), dims.begin() + random_.between(0, dims.size()));
    for (size_t& size : dims) size = random_.one_in(3) ? 1 : size;
    return dims;
  }
  Dims widened(Dims dims) {
    for (size_t& size : dims) size = size == 1 && random_.one_in(5) ? 3 : size;
    return dims;
  }

  void unary() {
    node_.alpha = random_.pick({0.0F, 0.2F, 1.7F});
    weft_type to = any_type(random_);
    if (op_ == WEFT_OP_CONVERT && to == WEFT_BOOL) to = WEFT_F32;
    node_.wrap = random_.one_in(2);
    bounded_output(is_among(op_, {WEFT_OP_CONVERT, WEFT_OP_CAST}) ? random_.encoding(to, 4) : related_encoding());
    if (op_ == WEFT_OP_CLAMP) node_.bounds = {true, random_.pick({0.0F, -1.0F}), random_.pick({1.0F, 6.0F})};
  }

  void binary() {
    if (op_ == WEFT_OP_SELECT) {
      operand(random_.tensor(broadcasting_to(dims_), WEFT_BOOL));
      std::swap(inputs_[0], inputs_[1]);
    }
    operand(related(broadcasting_to(widened(dims_))));
    if (random_.one_in(3)) std::swap(inputs_.back(), inputs_[inputs_.size() - 2]);
    bounded_output(gives_bools(op_) ? Tensor{WEFT_BOOL} : related_encoding());
  }

  void reduction_or_scan() {
    if (is_among(op_, {WEFT_OP_CUMULATIVE_SUM, WEFT_OP_CUMULATIVE_PRODUCT, WEFT_OP_TOP_K, WEFT_OP_NONZERO,
                       WEFT_OP_FOURIER_TRANSFORM})) {
      return scan();
    }
    reduction();
  }

  void multiplying() {
    if (is_among(op_, {WEFT_OP_RNN, WEFT_OP_GRU, WEFT_OP_LSTM})) return recurrent();
    if (is_among(op_, {WEFT_OP_MATRIX_MULTIPLY, WEFT_OP_ATTENTION, WEFT_OP_ROTARY_EMBEDDING, WEFT_OP_ROTATE_PAIRS})) {
      return product();
    }
    weighted();
  }

  void reduction() {
    node_ = random_reduction(op_, rank_, random_);
    if (!is_among(op_, {WEFT_OP_ARG_MIN, WEFT_OP_ARG_MAX})) return bounded_output(related_encoding());
    outputs_ = {{random_.pick({WEFT_I32, WEFT_I64})}};
  }

  void scan() {
    node_.reverse = random_.one_in(2);
    node_.exclusive = random_.one_in(2);
    const Tensor indices{random_.pick({WEFT_I32, WEFT_I64})};
    if (op_ == WEFT_OP_NONZERO) {
      outputs_ = {indices, {WEFT_I32}};
      return;
    }
    const size_t axis = op_ == WEFT_OP_FOURIER_TRANSFORM ? rank_ - 2 : any_axis();
    node_.axis = signed_axis(random_, axis, rank_);
    node_.count = random_.between(0, dims_[axis]);
    if (op_ != WEFT_OP_TOP_K) return;
    if (random_.one_in(3)) known({1});
    outputs_ = {x_, indices};
  }

  // x is the hidden state.
  void recurrent() {
    const size_t batch = dims_[0], units = dims_[1], steps = random_.between(1, 5);
    const size_t width = units * (op_ == WEFT_OP_LSTM ? 4 : op_ == WEFT_OP_GRU ? 3 : 1);
    node_.reverse = random_.one_in(2);
    node_.reset_first = random_.one_in(2);
    if (op_ != WEFT_OP_GRU) node_.bounds = random_.bounds();
    inputs_.clear();
    operand(related({steps, batch, width}));
    operand(related({width, units}, 0.2));
    inputs_.push_back(0);
    if (op_ == WEFT_OP_LSTM) {
      operand(related(dims_));
    } else if (op_ == WEFT_OP_GRU && !node_.reset_first) {
      operand_or_none(related({units}));
    } else {
      inputs_.push_back(WEFT_NO_ID);
    }
    const Tensor lengths = indices_below(random_, {batch}, {steps + 1});
    operand_or_none(make_tensor({batch}, lengths.values(), {WEFT_I32}));
    outputs_.assign(op_ == WEFT_OP_LSTM ? 3 : 2, x_);
  }

  void movement() {
    if (op_ == WEFT_OP_RANGE) {
      inputs_.clear();
      for (const double number :
           {random_.pick({-3.0, 7.0}), random_.pick({-9.0, 7.0, 90.0}), random_.pick({-2.0, 1.0, 3.0})}) {
        known({number});
      }
      outputs_ = {{random_.pick({WEFT_I32, WEFT_I64})}};
    } else if (op_ == WEFT_OP_BITCAST) {
      outputs_ = {{x_.element_bytes() >= 4 && random_.one_in(2) ? WEFT_I32 : WEFT_U8}};
    } else if (is_among(op_, {WEFT_OP_GATHER_ELEMENTS, WEFT_OP_SCATTER_ELEMENTS, WEFT_OP_SCATTER_ND})) {
      addressing();
    } else if (is_among(op_, {WEFT_OP_GATHER, WEFT_OP_GATHER_ND, WEFT_OP_UPDATE_SLICE})) {
      indexing();
    } else if (is_among(op_, {WEFT_OP_CONCATENATE, WEFT_OP_STACK})) {
      join();
    } else if (is_among(op_, {WEFT_OP_SPLIT, WEFT_OP_UNSTACK})) {
      divide();
    } else if (op_ == WEFT_OP_PAD) {
      pad();
    } else {
      rearrangement();
    }
  }

  // Element i is within limits[i % limits.size()], and may count from the end if the node allows that.
  Tensor indices_within(const Dims& dims, const Dims& limits) {
    Tensor indices = indices_below(random_, dims, limits);
    node_.negative_indices = random_.one_in(2);
    for (size_t i = 0; i < indices.size() && node_.negative_indices; ++i) {
      if (random_.one_in(2)) indices.set_code(i, indices.code(i) - static_cast<int64_t>(limits[i % limits.size()]));
    }
    return indices;
  }

  void addressing() {
    Dims updates = dims_;
    if (op_ == WEFT_OP_SCATTER_ND) {
      const size_t depth = random_.between(1, rank_), count = random_.between(1, 6);
      operand(indices_within({count, depth}, {dims_.data(), dims_.data() + depth}));
      updates.erase(updates.begin() + 1, updates.begin() + static_cast<ptrdiff_t>(depth));
      updates[0] = count;
    } else {
      const size_t axis = any_axis();
      node_.axis = signed_axis(random_, axis, rank_);
      for (size_t& size : updates) size = random_.one_in(2) ? size : random_.between(1, size);
      updates[axis] = random_.between(1, 5);
      operand(indices_within(updates, {dims_[axis]}));
    }
    if (op_ == WEFT_OP_GATHER_ELEMENTS) return;
    if (x_.is_float() || x_.is_integer()) {
      node_.combine = static_cast<weft_combine>(random_.between(0, WEFT_COMBINE_MAXIMUM));
    }
    operand(random_.fill(x_, updates));
  }

  void normalization() {
    if (op_ == WEFT_OP_GROUP_NORM) node_.groups = random_.one_in(4) ? dims_.back() : divisor_of(dims_.back());
    node_.beta = random_.pick({0.0F, 0.3F, -1.5F});
    node_.epsilon = random_.pick({1e-2F, 3.0F});
    if (random_.one_in(2)) node_.axes = {1, {signed_axis(random_, any_axis(), rank_)}};
    for (int i = 0; i < 2 && is_among(op_, {WEFT_OP_LAYER_NORM, WEFT_OP_RMS_NORM, WEFT_OP_GROUP_NORM}); ++i) {
      operand_or_none(random_.tensor({dims_.back()}, random_.pick({WEFT_F32, WEFT_F16, WEFT_QI8})));
    }
    outputs_ = {related_encoding()};
  }

  weft_type filter_type() {
    if (x_.is_quantized()) return random_.pick({WEFT_QI8, x_.type});
    return random_.one_in(2) ? WEFT_F32 : random_.pick({WEFT_F16, WEFT_BF16, WEFT_QI8, WEFT_QU8});
  }

  void weighted() {
    node_.bounds = random_.bounds();
    node_.dequantize_filter = random_.one_in(3);
    const size_t channels = dims_.back(), outputs = random_.one_in(2) ? 16 : random_.between(1, 24);
    weft_type type = filter_type();
    Dims filter{outputs, channels};
    if (op_ == WEFT_OP_FULLY_CONNECTED) {
      if ((node_.transpose_b = random_.one_in(3))) std::swap(filter[0], filter[1]);
      if (random_.one_in(4)) type = random_.pick({WEFT_QI4, WEFT_QU4, WEFT_QI2, WEFT_QU2});
    } else {
      weft_window& window = node_.window = pooling_window_for(random_, dims_);
      if (random_.one_in(2)) {
        const uint32_t side = random_.pick({1, 3});
        window = {.size = {side, side}, .padding = WEFT_PADDING_SAME};
      }
      window.ceil_mode = false;
      if (op_ == WEFT_OP_TRANSPOSED_CONVOLUTION_2D) {
        window.pad_before[0] = window.pad_after[0] = window.pad_before[1] = window.pad_after[1] = 0;
      }
      const bool depthwise = op_ == WEFT_OP_DEPTHWISE_CONVOLUTION_2D;
      const size_t groups = !depthwise && random_.one_in(4) ? node_.groups = divisor_of(channels) : 1;
      filter = {depthwise ? 1 : (outputs + groups - 1) / groups * groups, window.size[0], window.size[1],
                depthwise ? channels * random_.pick({1, 1, 1, 2}) : channels / groups};
    }
    graph_.output(add_weighted(graph_, random_, node_, 0, filter, type));
  }

  void product() {
    outputs_ = {related_encoding()};
    const size_t last = rank_ - 1;
    if (op_ == WEFT_OP_MATRIX_MULTIPLY) {
      node_ = {
          .op = op_, .bounds = random_.bounds(), .transpose_a = random_.one_in(3), .transpose_b = random_.one_in(2)};
      Dims right = broadcasting_to(widened({dims_.begin(), dims_.end() - 2}));
      right.insert(right.end(), {dims_[last - node_.transpose_a], random_.between(1, 20)});
      if (node_.transpose_b) std::swap(right.back(), right[right.size() - 2]);
      operand(random_.tensor(right, filter_type(), 0.3));
    } else if (op_ == WEFT_OP_ROTATE_PAIRS) {
      node_.interleaved = random_.one_in(2);
      Dims angles = broadcasting_to({dims_.begin(), dims_.end() - 1});
      angles.push_back(dims_[last] / random_.pick({1, 2}));
      operand(related(angles, 1));
      operand(related(angles, 1));
    } else if (op_ == WEFT_OP_ROTARY_EMBEDDING) {
      node_.interleaved = random_.one_in(2);
      operand(related({dims_[last - 2] + 3, dims_[last]}, 1));
      operand_or_none(one_index(3));
    } else {
      node_.attention = {random_.pick({0.0F, 0.4F}), random_.one_in(2), random_.one_in(2)};
      if (node_.attention.causal && random_.one_in(3)) node_.attention.window = random_.between(1, 8);
      Dims keys = dims_, scores = dims_;
      keys[last - 2] /= divisor_of(keys[last - 2]);
      scores[last] = keys[last - 1] = random_.between(1, 14);
      operand(related(keys, 0.5));
      keys[last] = random_.between(1, 20);
      operand(related(keys));
      operand_or_none(random_.tensor(broadcasting_to(scores), random_.pick({WEFT_F32, WEFT_BOOL})));
      operand_or_none(one_index(scores[last]));
    }
  }

  void resampling() {
    if (op_ == WEFT_OP_UNPOOLING_2D) {
      node_ = random_unpooling(random_, dims_);
      return operand(random_positions(random_, dims_, node_.window));
    }
    node_.window = pooling_window_for(random_, dims_);
    node_.resize = random_resize(random_);
    for (size_t i = 0; i < 2; ++i) node_.resize.size[i] += dims_[1 + i] * 2 / 3;
    if (is_among(op_, {WEFT_OP_RESIZE_BILINEAR_2D, WEFT_OP_RESIZE_NEAREST_2D}) && random_.one_in(4)) known({5, 4});
    if (op_ == WEFT_OP_ARGMAX_POOLING_2D) {
      outputs_ = {resampled_encoding(random_, x_), {WEFT_I32}};
    } else if (op_ != WEFT_OP_RESIZE_NEAREST_2D) {
      bounded_output(resampled_encoding(random_, x_));
    }
  }

  void new_dims(const std::vector<double>& dims) {
    if (random_.one_in(3)) return known(dims);
    for (const double size : dims) node_.dims.values[node_.dims.count++] = static_cast<int64_t>(size);
  }

  void rearrangement() {
    node_.groups = divisor_of(rank_ ? dims_.back() : 1);
    if (op_ == WEFT_OP_RESHAPE) {
      std::vector<double> dims{-1};
      for (size_t left = x_.size(), more = random_.between(0, 4); more > 0; --more) {
        const uint32_t size = divisor_of(left);
        dims.insert(dims.begin() + random_.between(0, dims.size()), size);
        left /= size;
      }
      new_dims(dims);
    }
    if (op_ == WEFT_OP_BROADCAST) {
      const Dims dims = widened(dims_);
      std::vector<double> given(rank_ < WEFT_MAX_RANK && random_.one_in(2), 2);
      for (size_t a = 0; a < rank_; ++a) given.push_back(dims[a] == dims_[a] ? -1 : static_cast<double>(dims[a]));
      new_dims(given);
    }
    if (op_ == WEFT_OP_EXPAND_DIMS) node_.axes = {1, {signed_axis(random_, random_.between(0, rank_), rank_ + 1)}};
    if (op_ == WEFT_OP_SHAPE) outputs_ = {{random_.pick({WEFT_I32, WEFT_I64})}};
    if (op_ == WEFT_OP_TRANSPOSE) node_ = random_transposition(random_, rank_);
    if (op_ == WEFT_OP_SLICE) node_ = random_slice(random_, dims_);
    if (op_ == WEFT_OP_DEPTH_TO_SPACE) node_.block_size = dims_[3] % 4 == 0 ? 2 : dims_[3] % 9 == 0 ? 3 : 1;
    if (op_ == WEFT_OP_SPACE_TO_DEPTH) node_.block_size = divisor_of(std::gcd(dims_[1], dims_[2]));
  }

  void pad() {
    node_ = random_pad(random_, dims_);
    // As before a convolution.
    if (rank_ == 4 && random_.one_in(2)) node_.pad = {{0, random_.between(0, 2), 1}, {0, 1, random_.between(0, 2)}};
    if (random_.one_in(4)) operand(random_.fill(x_, {}));
  }

  void join() {
    const bool stacks = op_ == WEFT_OP_STACK;
    const size_t axis = stacks ? random_.between(0, rank_) : any_axis();
    node_ = {.op = op_, .axis = signed_axis(random_, axis, rank_ + stacks)};
    for (uint32_t more = random_.between(0, 2); more > 0; --more) {
      Dims dims = dims_;
      if (!stacks && random_.one_in(2)) dims[axis] = random_.between(0, 17);
      operand(random_.fill(x_, dims));
    }
    std::swap(inputs_[0], inputs_[random_.between(0, inputs_.size() - 1)]);
    if (!stacks && x_.is_float()) bounded_output(related_encoding());
  }

  void divide() {
    const size_t axis = op_ == WEFT_OP_SPLIT ? any_axis() : std::ranges::min_element(dims_) - dims_.begin();
    node_.axis = signed_axis(random_, axis, rank_);
    outputs_.assign(op_ == WEFT_OP_SPLIT ? divisor_of(dims_[axis]) : dims_[axis], x_);
    if (op_ == WEFT_OP_UNSTACK || random_.one_in(2)) return;
    outputs_.assign(2, x_);
    known({1.0 * random_.between(0, dims_[axis]), -1});
  }

  void indexing() {
    if (op_ == WEFT_OP_GATHER) {
      const size_t axis = any_axis();
      node_.axis = signed_axis(random_, axis, rank_);
      node_.batch_dims = random_.between(0, axis);
      Dims dims(dims_.begin(), dims_.begin() + node_.batch_dims);
      if (!random_.one_in(4)) dims.push_back(random_.between(1, 5));
      operand(indices_within(dims, {dims_[axis]}));
    } else if (op_ == WEFT_OP_GATHER_ND) {
      const size_t batch = node_.batch_dims = rank_ > 1 && random_.one_in(3),
                   depth = random_.between(rank_ > 0, rank_ - batch);
      Dims dims(dims_.data(), dims_.data() + batch);
      dims.insert(dims.end(), {random_.between(1, 4), depth});
      operand(indices_within(dims, {dims_.data() + batch, dims_.data() + batch + depth}));
    } else {
      Dims update = dims_, starts;
      for (size_t& size : update) {
        starts.push_back(random_.one_in(2) ? 1 : random_.between(1, size));
        size -= starts.back() - 1;
      }
      operand(random_.fill(x_, update));
      operand(indices_below(random_, {rank_}, starts));
    }
  }

  void detection() {
    if (op_ == WEFT_OP_NON_MAX_SUPPRESSION) {
      node_.suppression = random_suppression(random_);
      operand(related({dims_[0], 4}));
      std::swap(inputs_[0], inputs_[1]);
      outputs_ = {{WEFT_I32}, {WEFT_I32}};
      return;
    }
    node_ = random_proposals(random_);
    const size_t axis = node_.proposals.nchw ? 1 : 3;
    Dims deltas = dims_;
    deltas[axis] *= 4;
    operand(random_.tensor(deltas, x_.type, 0.5));
    operand(random_anchors(random_, dims_[axis]));
    outputs_ = {{}, x_, {WEFT_I32}};
  }

  const weft_op op_;
  const Tensor& x_;
  const Dims dims_;
  const size_t rank_;
  Random& random_;
  TestGraph graph_;
  weft_node node_;
  std::vector<weft_id> inputs_;
  std::vector<Tensor> outputs_;  // Their encodings. None stands for one like x.
};

}  // namespace

TestGraph random_node(weft_op op, const Tensor& x, Random& random) { return NodeMaker(op, x, random).make(); }

}  // namespace weft::test
