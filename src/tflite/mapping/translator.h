#pragma once

#include <memory>

#include "tflite/mapping/refusal.h"
#include "tflite/mapping/tensors.h"

namespace weft::tflite {

// Builds a Weft subgraph from some or all of a network's operators, and keeps its constants alive. Any tensor that is
// read, but is neither constant nor written here, becomes an input.
class Translator {
 public:
  Translator(const Network& network, std::span<const int> outputs);

  // Declares an input before its first reader, with a shape that may differ from the network's.
  weft_id add_input(int tensor, std::span<const int32_t> dims);

  // Returns the reason if the operator is refused. The subgraph is then good only for judging later operators, which
  // see this one's results as inputs. Throws if the model is damaged.
  std::optional<std::string> add_operator(size_t index);

  // After the last operator: an output that holds this tensor. Each call gives a new one.
  weft_id add_output(int tensor);

  const weft_subgraph* subgraph() const { return subgraph_.get(); }

  // The type and quantisation of a tensor of the subgraph.
  const weft_tensor& encoding(weft_id id) const { return encodings_[id]; }
  weft_shape shape(weft_id id) const;

 private:
  friend class Site;

  struct Slot {
    weft_id id = WEFT_NO_ID;
    weft_id positions = WEFT_NO_ID;  // The integers behind indices that the network declares as floats.
    bool wanted_as_output = false;
  };

  weft_id define(const weft_tensor& tensor);
  weft_id define_for(int tensor, weft_tensor described);
  void define_node(const weft_node& node, std::span<const weft_id> inputs, std::span<const weft_id> outputs);
  weft_id read_stored(int tensor);
  weft_id read(int tensor);
  weft_id write(int tensor);

  const Network& network_;
  Tensors tensors_;
  std::unique_ptr<weft_subgraph, decltype(&weft_delete_subgraph)> subgraph_{nullptr, weft_delete_subgraph};
  std::map<int, Slot> slots_;  // Not a vector, since a translator may cover a small part of a large network.
  std::vector<weft_tensor> encodings_;
};

}  // namespace weft::tflite
