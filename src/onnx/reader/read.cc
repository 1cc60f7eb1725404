// From the messages of onnx.proto to the plain data of graph.h. Fields that do not bear on results are skipped.
#include "onnx/reader/read.h"

#include "onnx/network.h"
#include "onnx/reader/constants.h"
#include "onnx/reader/order.h"

namespace weft::onnx {
namespace {

constexpr size_t kMaxNestedBodies = 32;
// Each takes as little as two bytes of a file, and a few hundred of memory. Large models have some 100,000.
constexpr size_t kMaxEntries = size_t{1} << 21;

namespace model_field {
enum : uint32_t { kIrVersion = 1, kGraph = 7, kOpsetImport = 8, kMetadata = 14, kFunction = 25 };
}
namespace opset_field {
enum : uint32_t { kDomain = 1, kVersion = 2 };
}
namespace function_field {
enum : uint32_t {
  kName = 1,
  kInput = 4,
  kOutput = 5,
  kNode = 7,
  kOpsetImport = 9,
  kDomain = 10,
  kDefault = 11,
  kOverload = 13
};
}
namespace graph_field {
enum : uint32_t { kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12, kValueInfo = 13, kSparse = 15 };
}
namespace node_field {
enum : uint32_t { kInput = 1, kOutput = 2, kName = 3, kOpType = 4, kAttribute = 5, kDomain = 7, kOverload = 8 };
}
namespace attribute_field {
enum : uint32_t {
  kName = 1,
  kFloat = 2,
  kInt = 3,
  kString = 4,
  kTensor = 5,
  kGraph = 6,
  kFloats = 7,
  kInts = 8,
  kStrings = 9,
  kType = 20,
  kReference = 21,
  kSparseTensor = 22
};
}
namespace value_field {
enum : uint32_t { kName = 1, kType = 2 };
enum : uint32_t { kTensorType = 1 };               // Of a TypeProto.
enum : uint32_t { kElementType = 1, kShape = 2 };  // Of its tensor type.
enum : uint32_t { kDimension = 1 };                // Of a shape.
enum : uint32_t { kSize = 1, kSymbol = 2 };        // Of a dimension.
}  // namespace value_field

Dimension read_dimension(Message message) {
  Dimension dimension;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint_field(value_field::kSize): dimension.size = message.get_int64(); break;
      case bytes_field(value_field::kSymbol): dimension.name = message.get_string(); break;
      default: message.skip();
    }
  }
  return dimension;
}

void read_tensor_type(Message message, ValueInfo& info) {
  using namespace value_field;
  while (message.next()) {
    if (message.tag_and_type() == varint_field(kElementType)) {
      info.type = static_cast<DataType>(message.get_int32());
    } else if (message.tag_and_type() == bytes_field(kShape)) {
      std::vector<Dimension>& dims = info.dims.emplace();
      Message shape = message.get_message();
      while (shape.next(kDimension, protozero::pbf_wire_type::length_delimited)) {
        dims.push_back(read_dimension(shape.get_message()));
      }
    } else {
      message.skip();
    }
  }
}

ValueInfo read_value_info(Message message) {
  using namespace value_field;
  ValueInfo info;
  while (message.next()) {
    if (message.tag_and_type() == bytes_field(kName)) {
      info.name = message.get_string();
    } else if (message.tag_and_type() == bytes_field(kType)) {
      Message type = message.get_message();
      while (type.next(kTensorType, protozero::pbf_wire_type::length_delimited)) {
        read_tensor_type(type.get_message(), info);
      }
    } else {
      message.skip();
    }
  }
  return info;
}

void read_opset(Message message, Opsets& opsets) {
  std::string domain;
  int64_t version = 0;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(opset_field::kDomain): domain = message.get_string(); break;
      case varint_field(opset_field::kVersion): version = message.get_int64(); break;
      default: message.skip();
    }
  }
  opsets[domain] = version;
}

// A writer of proto3 leaves out a value that is zero or empty, and gives only its type.
void add_omitted_value(Attribute& attribute, int32_t type) {
  enum : int32_t { kOneFloat = 1, kOneInteger = 2, kOneString = 3 };
  if (type == kOneFloat && attribute.reals.empty()) attribute.reals.push_back(0);
  if (type == kOneInteger && attribute.integers.empty()) attribute.integers.push_back(0);
  if (type == kOneString && attribute.strings.empty()) attribute.strings.emplace_back();
}

class FileReader {
 public:
  explicit FileReader(const std::shared_ptr<model::ModelFiles>& files)
      : constants_(std::make_shared<ConstantReader>(files)) {}

  Model read_model(Message message) {
    using namespace model_field;
    Model read{.owner = constants_};
    while (message.next()) {
      switch (message.tag_and_type()) {
        case bytes_field(kGraph): read.graphs.push_back(read_graph(take_entry(message), 0)); break;
        case bytes_field(kOpsetImport): read_opset(message.get_message(), read.opsets); break;
        case bytes_field(kFunction): read.functions.push_back(read_function(take_entry(message))); break;
        case bytes_field(kMetadata): {
          Entry entry = read_entry(take_entry(message));
          read.metadata.push_back({std::move(entry.key), entry.value});
          break;
        }
        default: message.skip();
      }
    }
    if (read.graphs.size() != 1) model::damaged("it has ", read.graphs.size(), " main graphs");
    // It is the last field of most files, so this finds a download that was cut off there.
    if (read.opsets.empty()) model::damaged("it names no opset");
    return read;
  }

 private:
  // The next message of a list.
  Message take_entry(Message& message) {
    if (++entry_count_ > kMaxEntries) model::refuse("it has over ", kMaxEntries, " nodes, attributes and tensors");
    return message.get_message();
  }

  Function read_function(Message message) {
    using namespace function_field;
    Function function;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case bytes_field(kName): function.name = message.get_string(); break;
        case bytes_field(kDomain): function.domain = message.get_string(); break;
        case bytes_field(kOverload): function.overload = message.get_string(); break;
        case bytes_field(kInput): function.body.inputs.push_back({message.get_string()}); break;
        case bytes_field(kOutput): function.body.outputs.push_back({message.get_string()}); break;
        case bytes_field(kNode): function.body.nodes.push_back(read_node(take_entry(message), 0)); break;
        case bytes_field(kDefault): function.defaults.push_back(read_attribute(take_entry(message), 0)); break;
        case bytes_field(kOpsetImport): read_opset(message.get_message(), function.opsets); break;
        default: message.skip();
      }
    }
    put_in_order(function.body);
    return function;
  }

  Graph read_graph(Message message, size_t depth) {
    using namespace graph_field;
    if (depth > kMaxNestedBodies) model::refuse("branches and loops are nested over ", kMaxNestedBodies, " deep");
    Graph graph;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case bytes_field(kName): graph.name = message.get_string(); break;
        case bytes_field(kNode): graph.nodes.push_back(read_node(take_entry(message), depth)); break;
        case bytes_field(kInitializer):
          graph.initializers.push_back(constants_->read_tensor(take_entry(message)));
          break;
        case bytes_field(kSparse):
          graph.initializers.push_back(constants_->read_sparse_tensor(take_entry(message)));
          break;
        case bytes_field(kInput): graph.inputs.push_back(read_value_info(take_entry(message))); break;
        case bytes_field(kOutput): graph.outputs.push_back(read_value_info(take_entry(message))); break;
        case bytes_field(kValueInfo): graph.value_infos.push_back(read_value_info(take_entry(message))); break;
        default: message.skip();
      }
    }
    put_in_order(graph);
    return graph;
  }

  Node read_node(Message message, size_t depth) {
    using namespace node_field;
    Node node;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case bytes_field(kInput): node.inputs.push_back(message.get_string()); break;
        case bytes_field(kOutput): node.outputs.push_back(message.get_string()); break;
        case bytes_field(kName): node.name = message.get_string(); break;
        case bytes_field(kOpType): node.op_type = message.get_string(); break;
        case bytes_field(kDomain): node.domain = message.get_string(); break;
        case bytes_field(kOverload): node.overload = message.get_string(); break;
        case bytes_field(kAttribute): node.attributes.push_back(read_attribute(take_entry(message), depth)); break;
        default: message.skip();
      }
    }
    return node;
  }

  Attribute read_attribute(Message message, size_t depth) {
    using namespace attribute_field;
    Attribute attribute;
    int32_t type = 0;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case bytes_field(kName): attribute.name = message.get_string(); break;
        case bytes_field(kReference): attribute.reference = message.get_string(); break;
        case varint_field(kType): type = message.get_int32(); break;
        case varint_field(kInt):
        case varint_field(kInts):
        case bytes_field(kInts): append_integers(message, attribute.integers); break;
        case float_field(kFloat):
        case float_field(kFloats): attribute.reals.push_back(message.get_float()); break;
        case bytes_field(kFloats):
          for (const float value : message.get_packed_float()) attribute.reals.push_back(value);
          break;
        case bytes_field(kString):
        case bytes_field(kStrings): attribute.strings.push_back(message.get_string()); break;
        case bytes_field(kTensor): attribute.tensor = constants_->read_tensor(take_entry(message)); break;
        case bytes_field(kSparseTensor): attribute.tensor = constants_->read_sparse_tensor(take_entry(message)); break;
        case bytes_field(kGraph):
          attribute.graph = std::make_shared<Graph>(read_graph(take_entry(message), depth + 1));
          break;
        default: message.skip();
      }
    }
    add_omitted_value(attribute, type);
    return attribute;
  }

  std::shared_ptr<ConstantReader> constants_;
  size_t entry_count_ = 0;
};

Model parse_file(const std::shared_ptr<model::ModelFiles>& files) {
  const Bytes bytes = files->bytes();
  if (bytes.size() > INT32_MAX) model::refuse("an ONNX file holds at most 2 GiB; a larger model needs external data");
  try {
    return FileReader(files).read_model(Message(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
  } catch (const protozero::end_of_buffer_exception&) {
    model::damaged("it ends in the middle of a field");
  } catch (const protozero::exception& error) {
    model::damaged("it is no protocol buffer (", error.what(), ")");
  }
}

}  // namespace

bool recognizes(model::Bytes bytes) { return !bytes.empty() && bytes[0] == varint_field(model_field::kIrVersion); }

std::shared_ptr<const model::Network> read_network(const std::shared_ptr<model::ModelFiles>& files) {
  Model source = parse_file(files);
  source.sources = files->all();
  return make_network(std::move(source));
}

}  // namespace weft::onnx
