// An ONNX model as plain data. The file reader and the provider for ONNX Runtime each fill one in, and network.h turns
// it into something that runs. Nothing here is checked yet.
#pragma once

#include <map>
#include <string>

#include "model/network.h"

namespace weft::onnx {

using model::Bytes;
using model::Integers;

// With ONNX's numbers. Others may occur, and are refused where they are used.
enum class DataType : int32_t {
  kUndefined = 0,
  kFloat = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kFloat16 = 10,
  kDouble = 11,
  kUint32 = 12,
  kUint64 = 13,
  kBfloat16 = 16,
  kUint4 = 21,
  kInt4 = 22,
  kUint2 = 25,
  kInt2 = 26,
};

// A constant: an initialiser, or the value of an attribute.
struct Tensor {
  std::string name;
  DataType type = DataType::kUndefined;
  Integers dims;
  Bytes data;  // As in raw_data: dense and little-endian, and perhaps not aligned. It lasts as long as the Model.
};

struct Dimension {
  int64_t size = -1;  // Negative if it is open.
  std::string name;
};

struct ValueInfo {
  std::string name;
  DataType type = DataType::kUndefined;        // Also for what is no tensor, such as a sequence.
  std::optional<std::vector<Dimension>> dims;  // None if even the rank is open.
};

struct Graph;

// One field is filled. A single number or string is a list of one.
struct Attribute {
  std::string name;
  Integers integers;
  std::vector<float> reals;
  std::vector<std::string> strings;
  std::optional<Tensor> tensor;
  std::shared_ptr<const Graph> graph;
  std::string reference;  // Within a function: the attribute of the call that stands in for this one.
};

struct Node {
  std::string op_type;
  std::string domain;  // "" and "ai.onnx" are the same.
  std::string name;
  std::vector<std::string> inputs, outputs;  // "" for an operand that is left out.
  std::vector<Attribute> attributes;
  std::string overload;  // Tells functions of one name apart.
};

// Null if there is none.
const Attribute* attribute_named(const std::vector<Attribute>& attributes, std::string_view name);

bool casts_to_float(const Node& node);

// Writers come before readers. The body of a branch or a loop may read the names of the graphs around it.
struct Graph {
  std::string name;
  std::vector<Node> nodes;
  std::vector<Tensor> initializers;
  std::vector<ValueInfo> inputs;  // One that is also an initialiser is a constant.
  std::vector<ValueInfo> outputs;
  std::vector<ValueInfo> value_infos;  // Optional. They let a survey go on past a node that fails.
};

// The version of each domain's operators.
using Opsets = std::map<std::string, int64_t, std::less<>>;

struct Function {
  std::string name, domain, overload;
  Graph body;  // Its inputs and outputs have names alone.
  std::vector<Attribute> defaults;
  Opsets opsets;
};

struct Model {
  Opsets opsets;
  std::vector<Graph> graphs;  // A file has one. A provider has one for each part that it took.
  std::vector<Function> functions;
  std::vector<model::Metadata> metadata;
  std::vector<Bytes> sources;   // See model::Network.
  std::shared_ptr<void> owner;  // Keeps alive whatever the spans point into.
};

}  // namespace weft::onnx
