#pragma once

#include <deque>

#include "tflite/mapping/translator.h"
#include "tflite/reader/parse.h"
#include "weft_tflite.h"

namespace weft::tflite {

// A model's bytes, aligned for the verifier: borrowed where they can be, and otherwise owned.
class FileBytes {
 public:
  explicit FileBytes(const char* path);
  explicit FileBytes(std::span<const uint8_t> bytes);

  std::span<const uint8_t> bytes() const { return bytes_; }

 private:
  uint8_t* own(size_t size);

  std::unique_ptr<uint8_t[]> owned_;
  std::span<const uint8_t> bytes_;
};

}  // namespace weft::tflite

// Its members point into one another, so it stays where it was made.
struct weft_tflite_model {
  explicit weft_tflite_model(weft::tflite::FileBytes bytes);
  weft_tflite_model(const weft_tflite_model&) = delete;
  weft_tflite_model& operator=(const weft_tflite_model&) = delete;

  // Refuses if any part of the model is unsupported.
  const weft_subgraph* subgraph() const;
  weft_tflite_info info() const;

 private:
  weft_tflite_tensor add_port(int index, bool is_input);
  const char* keep(std::string text) { return strings_.emplace_back(std::move(text)).c_str(); }

  weft::tflite::FileBytes file_;
  weft::tflite::ParsedModel parsed_;
  weft::tflite::Translator translator_;
  std::vector<weft_tflite_tensor> inputs_, outputs_;
  std::vector<weft_tflite_unsupported> unsupported_;
  std::string port_refusal_;
  std::deque<std::string> strings_;
};
