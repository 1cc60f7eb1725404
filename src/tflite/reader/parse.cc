#include "tflite/reader/parse.h"

#include <algorithm>
#include <cstring>

#include "tflite/mapping/refusal.h"

namespace weft::tflite {
namespace {

constexpr uint32_t kSchemaVersion = 3;

template <class T>
size_t count_of(const flatbuffers::Vector<T>* vector) {
  return vector ? vector->size() : 0;
}

// Turns a verified flatbuffer into a network, checking what the verifier does not: indices, offsets and order.
class Parser {
 public:
  Parser(std::span<const uint8_t> file, const schema::Model& model)
      : file_(file), model_(model), graph_(*model.subgraphs()->Get(0)), bytes_left_(kSharingFactor * file.size()) {}

  ParsedModel parse() {
    ParsedModel parsed{{.stored_bytes = file_.size()}, indices(graph_.inputs(), 0), indices(graph_.outputs(), 0)};
    for (size_t i = 0; i < count_of(graph_.tensors()); ++i) parsed.network.tensors.push_back(tensor(i));
    for (size_t i = 0; i < count_of(graph_.operators()); ++i) parsed.network.operators.push_back(operation(i));
    return parsed;
  }

 private:
  // Any number of tables can point to one long list, so the total that is copied needs a limit of its own.
  static constexpr uint64_t kSharingFactor = 16;

  void charge(uint64_t bytes) {
    if (bytes > bytes_left_) damaged("its lists and names are far longer than the file");
    bytes_left_ -= bytes;
  }

  std::string string(const flatbuffers::String* text) {
    charge(count_of(text));
    return text ? text->str() : "";
  }

  // By bytes, since the verifier promises a vector an alignment of only 4.
  template <class T>
  std::vector<T> copy(const flatbuffers::Vector<T>* vector) {
    charge(count_of(vector) * sizeof(T));
    std::vector<T> values(count_of(vector));
    if (!values.empty()) std::memcpy(values.data(), vector->Data(), values.size() * sizeof(T));
    return values;
  }

  void check_index(int index, int lowest) const {
    const size_t count = count_of(graph_.tensors());
    if (index < lowest || index >= static_cast<int64_t>(count)) damaged("it names tensor ", index, " but has ", count);
  }

  std::vector<int> indices(const flatbuffers::Vector<int32_t>* vector, int lowest) {
    std::vector<int> values = copy(vector);
    for (const int index : values) check_index(index, lowest);
    return values;
  }

  std::span<const uint8_t> buffer(uint32_t index) const {
    if (index == 0) return {};
    if (index >= count_of(model_.buffers()))
      damaged("it names buffer ", index, " but has ", count_of(model_.buffers()));
    const schema::Buffer& buffer = *model_.buffers()->Get(index);
    if (buffer.offset() <= 1) return {buffer.data() ? buffer.data()->data() : nullptr, count_of(buffer.data())};
    if (buffer.offset() > file_.size() || buffer.size() > file_.size() - buffer.offset()) {
      damaged("buffer ", index, " ends past the end of the file, which may be truncated");
    }
    return file_.subspan(buffer.offset(), buffer.size());
  }

  std::vector<int32_t> positions(schema::Positions kind, const void* table) {
    const auto widen = [](const auto& values) { return std::vector<int32_t>(values.begin(), values.end()); };
    switch (table ? kind : schema::Positions::NONE) {
      case schema::Positions::Ints: return copy(static_cast<const schema::Ints*>(table)->values());
      case schema::Positions::Shorts: return widen(copy(static_cast<const schema::Shorts*>(table)->values()));
      case schema::Positions::Bytes: return widen(copy(static_cast<const schema::Bytes*>(table)->values()));
      default: return {};
    }
  }

  SparseLayout sparse_layout(const schema::Sparsity& sparsity) {
    SparseLayout layout{copy(sparsity.order()), copy(sparsity.block_axes()), {}};
    for (size_t i = 0; i < count_of(sparsity.levels()); ++i) {
      const schema::SparseLevel& level = *sparsity.levels()->Get(i);
      charge(sizeof(SparseLayout::Level));
      layout.levels.push_back({level.format() == 0, level.dense_size(),
                               positions(level.segments_type(), level.segments()),
                               positions(level.indices_type(), level.indices())});
    }
    return layout;
  }

  void read_scales(const schema::Quantization& quantization, Tensor& tensor) {
    if (const schema::Blockwise* blocks = quantization.details_as_Blockwise()) {
      check_index(blocks->scale_tensor(), 0);
      check_index(blocks->zero_point_tensor(), kAbsent);
      tensor.scales = {.scale_tensor = blocks->scale_tensor(),
                       .zero_point_tensor = blocks->zero_point_tensor(),
                       .block_shape = copy(blocks->block_shape())};
      if (tensor.scales.block_shape.empty()) tensor.scales.block_shape = {blocks->block_size()};
    } else if (quantization.details_type() == schema::QuantizationDetails::NONE) {
      tensor.scales = {copy(quantization.scales()), copy(quantization.zero_points()), quantization.axis()};
    } else {
      tensor.obstacle = kForeignQuantization;
    }
  }

  Tensor tensor(size_t index) {
    const schema::Tensor& stored = *graph_.tensors()->Get(index);
    charge(sizeof(Tensor));
    Tensor tensor{.name = string(stored.name()), .type = stored.type(), .dims = copy(stored.dims())};
    tensor.open_axes = open_axes_of(copy(stored.signature()));
    tensor.data = buffer(stored.buffer());
    if (stored.quantization()) read_scales(*stored.quantization(), tensor);
    if (stored.sparsity()) tensor.sparse = sparse_layout(*stored.sparsity());
    if (stored.variable()) tensor.obstacle = kVariable;
    if (stored.external_buffer() != 0) tensor.obstacle = "has its value in another file";
    return tensor;
  }

  Operator operation(size_t index) {
    const schema::Operator& stored = *graph_.operators()->Get(index);
    if (stored.code_index() >= count_of(model_.codes()))
      damaged("operator ", index, " has no entry in the list of codes");
    const schema::OperatorCode& code = *model_.codes()->Get(stored.code_index());
    const auto* custom = stored.custom_options();
    charge(sizeof(Operator));
    return {.code = std::max(code.code(), static_cast<Builtin>(code.short_code())),
            .custom_name = string(code.custom_name()),
            .version = code.version(),
            .inputs = indices(stored.inputs(), kAbsent),
            .outputs = indices(stored.outputs(), kAbsent),
            .options = parse_options(stored),
            .custom_options = {custom ? custom->data() : nullptr, count_of(custom)}};
  }

  std::span<const uint8_t> file_;
  const schema::Model& model_;
  const schema::Subgraph& graph_;
  uint64_t bytes_left_;
};

// Finds where each tensor's value comes from: the caller, one operator, or else the file.
void trace_values(ParsedModel& model) {
  Network& network = model.network;
  std::vector<bool> written(network.tensors.size()), read(network.tensors.size());
  const auto write = [&](int index) {
    if (index == kAbsent) return;
    if (written[index]) damaged(tensor_label(network, index), " has two sources");
    if (read[index]) damaged(tensor_label(network, index), " is read before it is written");
    written[index] = true;
  };
  std::ranges::for_each(model.inputs, write);
  for (const Operator& op : network.operators) {
    for (const int index : op.inputs) {
      if (index != kAbsent) read[index] = true;
    }
    std::ranges::for_each(op.outputs, write);
  }
  for (size_t i = 0; i < written.size(); ++i) {
    Tensor& tensor = network.tensors[i];
    if (written[i] || tensor.obstacle) continue;
    tensor.constant = !tensor.data.empty() || tensor.sparse || std::ranges::count(tensor.dims, 0) != 0;
    if (!tensor.constant) tensor.obstacle = "has no value in the file";
  }
}

}  // namespace

void check_header(std::span<const uint8_t> file) {
  if (file.size() >= kHeaderBytes && schema::ModelBufferHasIdentifier(file.data())) return;
  const auto starts_with = [&](std::string_view start) {
    return file.size() >= start.size() && std::memcmp(file.data(), start.data(), start.size()) == 0;
  };
  const char* reason = "it lacks the identifier TFL3";
  if (file.size() < kHeaderBytes) {
    reason = file.empty() ? "it is empty" : "it is too short";
  } else if (file[0] == 0x08 && file[1] < 0x20) {  // The first field of a protocol buffer, and a small IR version.
    reason = "it looks like an ONNX file, which must be converted first";
  } else if (starts_with("PK\3\4") || starts_with("\x1F\x8B") || starts_with("\xFD\x37zXZ")) {
    reason = "it is an archive, which must be unpacked first";
  } else if (starts_with("version ")) {
    reason = "it looks like a Git LFS pointer";
  }
  throw Refusal(WEFT_INVALID_DATA, sentence("this is not a TFLite model: ", reason));
}

ParsedModel parse_model(std::span<const uint8_t> file) {
  check_header(file);
  // A larger file keeps its buffers after the flatbuffer.
  flatbuffers::Verifier verifier(file.data(), std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  if (!schema::VerifyModelBuffer(verifier)) damaged("its structure is not sound; the file may be truncated");
  const schema::Model& model = *schema::GetModel(file.data());
  if (model.version() != kSchemaVersion) refuse("the model has format version ", model.version(), ", not 3");
  if (count_of(model.subgraphs()) == 0) damaged("it has no subgraph");
  ParsedModel parsed = Parser(file, model).parse();
  trace_values(parsed);
  mark_folded_constants(parsed.network);
  return parsed;
}

}  // namespace weft::tflite
