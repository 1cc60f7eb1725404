// Networks whose operators are lambdas, and a short way to run them through weft_model.h.
#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <map>

#include "model/model.h"
#include "model/nodes.h"

namespace weft::model::test {

using Tensors = std::vector<TensorIndex>;
using Rule = std::function<void(Site&)>;

// A tensor's value. Numbers of every type are held as doubles.
struct Array {
  Integers dims;
  std::vector<double> numbers;
  bool operator==(const Array&) const = default;
};
void PrintTo(const Array& array, std::ostream* out);

inline Array scalar(double number) { return {{}, {number}}; }
inline Array list(std::vector<double> numbers) { return {{static_cast<int64_t>(numbers.size())}, std::move(numbers)}; }

class TestNetwork final : public Network {
 public:
  void translate(size_t graph, size_t op, Site& site) const override { rules_.at({graph, op})(site); }
  Value constant(TensorIndex tensor, Builder& builder) const override;

  size_t add_graph();
  TensorIndex add_input(size_t graph);
  TensorIndex add_constant(weft_type type, const Array& value);
  Tensors add(size_t graph, const Tensors& inputs, size_t output_count, Rule rule, bool has_effects = false);
  // One result, from the inputs' values.
  TensorIndex add(size_t graph, const Tensors& inputs, std::function<Value(const Values&)> formula);
  Tensors add_control(size_t graph, Control control, std::array<size_t, 2> called, const Tensors& inputs,
                      size_t output_count);
  // The graph has its inputs already. The ports have no declared shapes.
  void add_signature(size_t graph, const std::vector<weft_type>& inputs, const Tensors& results,
                     const std::vector<weft_type>& outputs);

 private:
  Tensors add_tensors(size_t count);

  struct Constant {
    weft_type type;
    weft_shape shape;
    std::vector<uint64_t> words;
  };
  std::map<std::pair<size_t, size_t>, Rule> rules_;
  std::map<TensorIndex, Constant> constants_;
};

class ModelTest : public ::testing::Test {
 protected:
  ModelTest() { net.add_graph(); }

  // Made at the first call, from `net` and `options`.
  weft_model* model();
  // A failure fails the test.
  std::vector<Array> run(const std::vector<Array>& inputs, size_t signature = 0);
  Array run_one(const std::vector<Array>& inputs, size_t signature = 0) { return run(inputs, signature).at(0); }
  weft_status try_run(const std::vector<Array>& inputs, size_t signature = 0, std::vector<Array>* results = nullptr);
  weft_model_profile profile();

  TestNetwork net;
  weft_model_options options{};
  uint64_t deadline_nanoseconds = 0;

 private:
  ModelHandle model_;
};

inline bool last_error_has(const char* text) { return std::strstr(weft_last_error(), text) != nullptr; }

}  // namespace weft::model::test
