// From the bytes of a .tflite file to a Description, with every check that the FlatBuffers verifier leaves out.
#pragma once

#include <cstring>
#include <functional>

#include "model/network.h"
#include "tflite/mapping/description.h"

namespace weft::tflite {

// A file starts with an offset and an identifier.
constexpr size_t kHeaderBytes = 8;

struct ParsedModel {
  Description description;  // The first signature is the first subgraph's, even if the file names none.
  std::vector<model::Metadata> metadata;
};

// Gives the bytes of a group of external buffers, or throws. Without one, their tensors cannot be used.
using ExternalFiles = std::function<Bytes(std::string_view group)>;

bool is_model(Bytes file);

// Refuses a file that does not start as a model does, saying what it looks like instead.
void check_header(Bytes file);

// The bytes are 8-aligned, and the result points into them.
ParsedModel parse_model(Bytes file, const ExternalFiles& external);

// How much the parser may still copy. Any number of tables can point to one long list, so that needs a limit of its
// own.
class CopyBudget {
 public:
  explicit CopyBudget(uint64_t bytes) : bytes_left_(bytes) {}

  void charge(uint64_t bytes) {
    if (bytes > bytes_left_) damaged("its lists and names are far longer than the file");
    bytes_left_ -= bytes;
  }

  std::string copy(const flatbuffers::String* text) {
    charge(text ? text->size() : 0);
    return text ? text->str() : "";
  }

  // By bytes, since the verifier promises a vector an alignment of only 4.
  template <class T>
  std::vector<T> copy(const flatbuffers::Vector<T>* vector) {
    if (!vector || vector->size() == 0) return {};
    charge(vector->size() * sizeof(T));
    std::vector<T> values(vector->size());
    std::memcpy(values.data(), vector->Data(), values.size() * sizeof(T));
    return values;
  }

 private:
  uint64_t bytes_left_;
};

Options parse_options(const schema::Operator& op, CopyBudget& budget);

}  // namespace weft::tflite
