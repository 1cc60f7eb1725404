// One ONNX node while its rule translates it: operands by position and attributes by name. Every call checks what it is
// asked for, so a rule states only the sound case.
//
// A float16 tensor may arrive as WEFT_F32, since arithmetic widens it and only Cast and the model's outputs narrow it.
#pragma once

#include "model/nodes.h"
#include "onnx/graph.h"

namespace weft::onnx {

using namespace model;  // Rules are written in its words. Here, Tensor and Graph mean ONNX's.

class Operation {
 public:
  // `version` is that of the node's domain.
  Operation(Site& site, const Node& node, int64_t version, weft_op op)
      : site_(site), node_(node), version_(version), op_(op) {}

  Builder& builder() const { return site_.builder(); }
  const Node& node() const { return node_; }
  int64_t version() const { return version_; }
  weft_op op() const { return op_; }  // From the rule's row.

  size_t input_count() const { return node_.inputs.size(); }
  bool has_input(size_t i) const { return i < input_count() && !node_.inputs[i].empty(); }
  Value input(size_t i) const;                                     // Fails if it is left out.
  Value optional_input(size_t i) const { return site_.input(i); }  // None if it is.
  Values inputs() const;                                           // At least one, and none left out.

  size_t output_count() const { return node_.outputs.size(); }
  bool wants_output(size_t i) const { return i < output_count() && !node_.outputs[i].empty(); }
  void set_output(size_t i, Value value) const { site_.set_output(i, value); }
  void set_outputs(const Values& values) const;
  void finish(Value value) const { set_output(0, value); }

  // Attributes. Without a fallback they are required.
  bool has(std::string_view name) const { return find(name) != nullptr; }
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback) != 0; }
  float real(std::string_view name, std::optional<float> fallback = {}) const;
  std::string text(std::string_view name, const char* fallback = nullptr) const;
  Value tensor(std::string_view name) const;
  // A list that is absent is empty.
  Integers integers(std::string_view name) const;
  std::vector<float> reals(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;

  // The meaning of a word, such as choice<bool>("mode", {{"DCR", false}, {"CRD", true}}). The first is the default.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<const char*, T>> meanings) const {
    const std::string word = text(name, meanings.begin()->first);
    for (const auto& [known, meaning] : meanings) {
      if (word == known) return meaning;
    }
    refuse("its ", name, " is ", quoted_name(word), ", which Weft does not know");
  }

  // Integers that older opsets give as an attribute and newer ones as input `i`. None if there is neither.
  Value attribute_or_input(std::string_view name, size_t i) const;

 private:
  const Attribute* find(std::string_view name) const;

  Site& site_;
  const Node& node_;
  const int64_t version_;
  const weft_op op_;
};

}  // namespace weft::onnx
