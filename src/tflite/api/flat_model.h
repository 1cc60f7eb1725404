// What weft_tflite.h calls a model: a file's first subgraph as one Weft subgraph, translated when it is opened.
#pragma once

#include <deque>

#include "tflite/api/flattener.h"
#include "tflite/mapping/network.h"
#include "weft_tflite.h"

namespace weft::tflite {

// A model's bytes, aligned for the verifier: borrowed where they can be, and otherwise owned.
class FileBytes {
 public:
  explicit FileBytes(const char* path);
  explicit FileBytes(Bytes bytes);

  Bytes bytes() const { return bytes_; }

 private:
  uint8_t* own(size_t size);

  std::unique_ptr<uint8_t[]> owned_;
  Bytes bytes_;
};

// One attempt at translating, with one guess for the open dimensions. Its members point into one another.
class FlatTranslation {
 public:
  // A guess of 0 keeps the declared sizes.
  FlatTranslation(const Network& network, size_t file_size, size_t guess);
  FlatTranslation(const FlatTranslation&) = delete;
  FlatTranslation& operator=(const FlatTranslation&) = delete;

  bool is_whole() const { return finished_.subgraph != nullptr; }
  // Refuses if any part of the model is unsupported.
  const weft_subgraph* subgraph() const;
  weft_tflite_info info() const;

 private:
  model::Value add_port(int tensor, std::optional<size_t> guess, std::vector<weft_tflite_tensor>& ports);
  const char* keep(std::string text) { return strings_.emplace_back(std::move(text)).c_str(); }

  const Network& network_;
  Flattener flattener_;
  model::Builder::Finished finished_;
  std::vector<weft_tflite_tensor> inputs_, outputs_;
  std::vector<weft_tflite_unsupported> unsupported_;
  std::string other_refusal_;
  std::deque<std::string> strings_;
};

}  // namespace weft::tflite

struct weft_tflite_model {
  explicit weft_tflite_model(weft::tflite::FileBytes bytes);

  weft::tflite::FileBytes file;
  weft::tflite::Network network;
  std::unique_ptr<weft::tflite::FlatTranslation> translation;
};
