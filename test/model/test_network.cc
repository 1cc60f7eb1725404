#include "model/test_network.h"

namespace weft::model::test {
namespace {

template <class Visit>
void with_element_type(weft_type type, Visit visit) {
  switch (type) {
    case WEFT_F32: return visit(float{});
    case WEFT_I32: return visit(int32_t{});
    case WEFT_I64: return visit(int64_t{});
    default: return visit(uint8_t{});
  }
}

std::vector<uint64_t> encode(weft_type type, const Array& array) {
  std::vector<uint64_t> words(array.numbers.size() + 1);
  with_element_type(type, [&]<class T>(T) {
    const std::vector<T> elements(array.numbers.begin(), array.numbers.end());
    if (!elements.empty()) std::memcpy(words.data(), elements.data(), elements.size() * sizeof(T));
  });
  return words;
}

Array decode(weft_type type, const weft_shape& shape, const void* data) {
  Array array{to_integers(shape)};
  with_element_type(type, [&]<class T>(T) {
    const auto* first = static_cast<const T*>(data);
    array.numbers.assign(first, first + element_count(shape));
  });
  return array;
}

}  // namespace

void PrintTo(const Array& array, std::ostream* out) {
  *out << ::testing::PrintToString(array.dims) << " " << ::testing::PrintToString(array.numbers);
}

Value TestNetwork::constant(TensorIndex tensor, Builder& builder) const {
  const Constant& stored = constants_.at(tensor);
  return builder.constant({.type = stored.type,
                           .shape = stored.shape,
                           .data = stored.words.data(),
                           .persistent = true,
                           .key = static_cast<uint64_t>(tensor) + 1});
}

size_t TestNetwork::add_graph() {
  graphs.emplace_back();
  return graphs.size() - 1;
}

Tensors TestNetwork::add_tensors(size_t count) {
  Tensors added(count);
  for (TensorIndex& index : added) {
    index = static_cast<TensorIndex>(tensors.size());
    tensors.emplace_back();
  }
  return added;
}

TensorIndex TestNetwork::add_input(size_t graph) { return graphs[graph].inputs.emplace_back(add_tensors(1)[0]); }

TensorIndex TestNetwork::add_constant(weft_type type, const Array& value) {
  const TensorIndex index = add_tensors(1)[0];
  tensors[index].constant = true;
  constants_[index] = {type, to_shape(value.dims), encode(type, value)};
  return index;
}

Tensors TestNetwork::add(size_t graph, const Tensors& inputs, size_t output_count, Rule rule, bool has_effects) {
  rules_[{graph, graphs[graph].operators.size()}] = std::move(rule);
  Tensors outputs = add_tensors(output_count);
  graphs[graph].operators.push_back({.name = "Test", .inputs = inputs, .outputs = outputs, .has_effects = has_effects});
  return outputs;
}

TensorIndex TestNetwork::add(size_t graph, const Tensors& inputs, std::function<Value(const Values&)> formula) {
  return add(graph, inputs, 1, [count = inputs.size(), formula = std::move(formula)](Site& site) {
    Values values(count);
    for (size_t i = 0; i < count; ++i) values[i] = site.input(i);
    site.set_output(0, formula(values));
  })[0];
}

Tensors TestNetwork::add_control(size_t graph, Control control, std::array<size_t, 2> called, const Tensors& inputs,
                                 size_t output_count) {
  Tensors outputs = add(graph, inputs, output_count, [](Site&) { refuse("it has no rule"); });
  graphs[graph].operators.back().control = control;
  graphs[graph].operators.back().graphs = called;
  return outputs;
}

void TestNetwork::add_signature(size_t graph, const std::vector<weft_type>& inputs, const Tensors& results,
                                const std::vector<weft_type>& outputs) {
  graphs[graph].outputs = results;
  Signature& signature = signatures.emplace_back(Signature{.graph = graph});
  for (const weft_type type : inputs) {
    signature.inputs.push_back({.name = sentence("in", signature.inputs.size()), .type = {type}});
  }
  for (const weft_type type : outputs) {
    signature.outputs.push_back({.name = sentence("out", signature.outputs.size()), .type = {type}});
  }
}

weft_model* ModelTest::model() {
  if (!model_) model_ = make_model(std::shared_ptr<const Network>(&net, [](const Network*) {}), options);
  return model_.get();
}

weft_status ModelTest::try_run(const std::vector<Array>& inputs, size_t index, std::vector<Array>* results) {
  const Signature& signature = net.signatures.at(index);
  std::vector<std::vector<uint64_t>> buffers;
  std::vector<weft_model_input> given;
  for (size_t i = 0; i < inputs.size(); ++i) {
    buffers.push_back(encode(signature.inputs.at(i).type.encoding.type, inputs[i]));
    given.push_back({to_shape(inputs[i].dims), buffers.back().data()});
  }
  std::vector<weft_model_output> outputs(signature.outputs.size());
  const weft_model_call call{.signature = index,
                             .input_count = given.size(),
                             .inputs = given.data(),
                             .output_count = outputs.size(),
                             .outputs = outputs.data(),
                             .deadline_nanoseconds = deadline_nanoseconds};
  const weft_status status = weft_run_model(model(), &call);
  buffers.clear();
  for (size_t i = 0; results && status == WEFT_OK && i < outputs.size(); ++i) {
    results->push_back(decode(signature.outputs[i].type.encoding.type, outputs[i].shape, outputs[i].result));
  }
  return status;
}

std::vector<Array> ModelTest::run(const std::vector<Array>& inputs, size_t signature) {
  std::vector<Array> results;
  EXPECT_EQ(try_run(inputs, signature, &results), WEFT_OK) << weft_last_error();
  return results;
}

weft_model_profile ModelTest::profile() {
  weft_model_profile latest{};
  EXPECT_EQ(weft_get_model_profile(model(), &latest), WEFT_OK) << weft_last_error();
  return latest;
}

}  // namespace weft::model::test
