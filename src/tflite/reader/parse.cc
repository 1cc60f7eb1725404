#include "tflite/reader/parse.h"

#include <cstring>
#include <map>

#include "model/keys.h"

namespace weft::tflite {
namespace {

constexpr uint32_t kSchemaVersion = 3;

// How many times the file's size its description may take. Each small table becomes a much larger struct.
constexpr uint64_t kSharingFactor = 32;

template <class T>
size_t count_of(const flatbuffers::Vector<T>* vector) {
  return vector ? vector->size() : 0;
}

Bytes bytes_of(const flatbuffers::Vector<uint8_t>* vector) {
  return vector ? Bytes(vector->data(), vector->size()) : Bytes();
}

Bytes part_of(Bytes whole, uint64_t offset, uint64_t size, const char* what) {
  if (offset > whole.size() || size > whole.size() - offset) {
    damaged(what, " ends past the end of its file, which may be truncated");
  }
  return whole.subspan(offset, size);
}

// Finds where each tensor's value comes from: the caller, one operator, or else the file.
void trace_values(Graph& graph) {
  std::vector<bool> written(graph.tensors.size());
  std::vector<bool> read(graph.tensors.size());
  const auto write = [&](int index) {
    if (index == kAbsent) return;
    if (written[index]) damaged(tensor_label(graph, index), " has two sources");
    if (read[index]) damaged(tensor_label(graph, index), " is read before it is written");
    written[index] = true;
  };
  std::ranges::for_each(graph.inputs, write);
  for (const Operator& op : graph.operators) {
    for (const int index : op.inputs) {
      if (index != kAbsent) read[index] = true;
    }
    std::ranges::for_each(op.outputs, write);
  }
  for (size_t i = 0; i < written.size(); ++i) {
    Tensor& tensor = graph.tensors[i];
    if (written[i]) tensor.variable = false;
    if (written[i] || tensor.obstacle || tensor.variable) continue;
    tensor.constant = !tensor.data.empty() || tensor.sparse || std::ranges::count(tensor.dims, 0) != 0;
  }
}

// Turns a verified flatbuffer into a description, checking what the verifier does not: indices, offsets and order.
class Parser {
 public:
  Parser(Bytes file, const schema::Model& model, const ExternalFiles& external)
      : file_(file), model_(model), external_(external), budget_(kSharingFactor * file.size()) {
    for (size_t i = 0; i < count_of(model.external_buffers()); ++i) {
      const schema::ExternalBuffer* buffer = model.external_buffers()->Get(i);
      external_buffers_.emplace(buffer->id(), buffer);
    }
  }

  ParsedModel parse() {
    ParsedModel parsed;
    Description& description = parsed.description;
    for (const schema::Subgraph* stored : *model_.subgraphs()) description.graphs.push_back(graph(*stored));
    // Old files never say that they know a rank, so there a tensor without dimensions is a scalar.
    for (Graph& described : description.graphs) {
      for (Tensor& tensor : described.tensors) tensor.open_rank = tensor.open_rank && marks_ranks_;
    }
    description.signatures = signatures(description.graphs);
    for (size_t i = 0; i < count_of(model_.metadata()); ++i) {
      const schema::Metadata& entry = *model_.metadata()->Get(i);
      parsed.metadata.push_back({budget_.copy(entry.name()), buffer(entry.buffer())});
    }
    return parsed;
  }

 private:
  Graph graph(const schema::Subgraph& stored) {
    budget_.charge(sizeof(Graph));
    tensor_count_ = count_of(stored.tensors());
    Graph graph{.inputs = indices(stored.inputs(), 0), .outputs = indices(stored.outputs(), 0)};
    for (size_t i = 0; i < tensor_count_; ++i) graph.tensors.push_back(tensor(*stored.tensors()->Get(i)));
    for (size_t i = 0; i < count_of(stored.operators()); ++i) {
      graph.operators.push_back(operation(*stored.operators()->Get(i)));
    }
    trace_values(graph);
    return graph;
  }

  void check_index(int index, int lowest) const {
    if (index < lowest || index >= static_cast<int64_t>(tensor_count_)) {
      damaged("it names tensor ", index, " but has ", tensor_count_);
    }
  }

  std::vector<int> indices(const flatbuffers::Vector<int32_t>* vector, int lowest) {
    std::vector<int> values = budget_.copy(vector);
    for (const int index : values) check_index(index, lowest);
    return values;
  }

  Bytes buffer(uint32_t index) const {
    if (index == 0) return {};
    const size_t count = count_of(model_.buffers());
    if (index >= count) damaged("it names buffer ", index, " but has ", count);
    const schema::Buffer& buffer = *model_.buffers()->Get(index);
    return buffer.offset() <= 1 ? bytes_of(buffer.data()) : part_of(file_, buffer.offset(), buffer.size(), "a buffer");
  }

  void read_external_buffer(uint32_t id, Tensor& tensor) {
    const auto found = external_buffers_.find(id);
    if (found == external_buffers_.end() || found->second->group() >= count_of(model_.external_groups())) {
      damaged("it names an external buffer or a group that it does not have");
    }
    const schema::ExternalBuffer& buffer = *found->second;
    const std::string packing = budget_.copy(buffer.packing());
    tensor.data = {};
    if (!external_) {
      tensor.obstacle = "has its value in another file, which needs weft_model.h";
    } else if (!packing.empty() && packing != "unpacked") {
      tensor.obstacle = "is packed for another engine";
    } else {
      const Bytes group = external_(budget_.copy(model_.external_groups()->Get(buffer.group())->name()));
      tensor.data = part_of(group, buffer.offset(), buffer.size(), "an external buffer");
      tensor.key = model::derived_key(uint64_t{buffer.group()} + 2, buffer.offset());
    }
  }

  std::vector<int32_t> positions(schema::Positions kind, const void* table) {
    const auto widen = [](const auto& values) { return std::vector<int32_t>(values.begin(), values.end()); };
    switch (table ? kind : schema::Positions::NONE) {
      case schema::Positions::Ints: return budget_.copy(static_cast<const schema::Ints*>(table)->values());
      case schema::Positions::Shorts: return widen(budget_.copy(static_cast<const schema::Shorts*>(table)->values()));
      case schema::Positions::Bytes: return widen(budget_.copy(static_cast<const schema::Bytes*>(table)->values()));
      default: return {};
    }
  }

  SparseLayout sparse_layout(const schema::Sparsity& sparsity) {
    SparseLayout layout{budget_.copy(sparsity.order()), budget_.copy(sparsity.block_axes()), {}};
    for (size_t i = 0; i < count_of(sparsity.levels()); ++i) {
      const schema::SparseLevel& level = *sparsity.levels()->Get(i);
      budget_.charge(sizeof(SparseLayout::Level));
      layout.levels.push_back({level.format() == 0, level.dense_size(),
                               positions(level.segments_type(), level.segments()),
                               positions(level.indices_type(), level.indices())});
    }
    return layout;
  }

  void read_scales(const schema::Quantization& stored, Tensor& tensor) {
    Scales& scales = tensor.scales;
    const schema::Blockwise* blocks = stored.details_as_Blockwise();
    const schema::MultiAxis* grid = stored.details_as_MultiAxis();
    if (stored.details_type() == schema::QuantizationDetails::NONE) {
      scales = {budget_.copy(stored.scales()), budget_.copy(stored.zero_points()), stored.axis()};
      return;
    }
    const std::vector<int32_t> axes = grid ? budget_.copy(grid->axes()) : std::vector<int32_t>();
    const auto exists = [&](int32_t axis) { return static_cast<size_t>(axis) < tensor.dims.size(); };
    if (blocks) {
      scales = {.scale_tensor = blocks->scale_tensor(), .zero_point_tensor = blocks->zero_point_tensor()};
      scales.block_shape = budget_.copy(blocks->block_shape());
      if (scales.block_shape.empty()) scales.block_shape = {blocks->block_size()};
    } else if (grid && grid->block_size() == 0 && std::ranges::is_sorted(axes) && std::ranges::all_of(axes, exists)) {
      scales = {.scale_tensor = grid->scale_tensor(), .zero_point_tensor = grid->zero_point_tensor()};
      scales.block_shape.assign(tensor.dims.size(), INT32_MAX);
      for (const int32_t axis : axes) scales.block_shape[axis] = 1;
    } else {
      tensor.obstacle = kForeignQuantization;
      return;
    }
    check_index(scales.scale_tensor, 0);
    check_index(scales.zero_point_tensor, kAbsent);
  }

  Tensor tensor(const schema::Tensor& stored) {
    budget_.charge(sizeof(Tensor));
    Tensor tensor{.name = budget_.copy(stored.name()), .type = stored.type(), .dims = budget_.copy(stored.dims())};
    const std::vector<int32_t> signature = budget_.copy(stored.signature());
    if (signature.size() == tensor.dims.size()) tensor.open_axes = open_axes_of(signature);
    tensor.open_rank = tensor.dims.empty() && !stored.has_rank();
    marks_ranks_ = marks_ranks_ || stored.has_rank();
    tensor.variable = stored.variable();
    tensor.data = buffer(stored.buffer());
    if (!tensor.data.empty()) tensor.key = model::derived_key(1, tensor.data.data() - file_.data());
    if (tensor.variable && !tensor.data.empty()) tensor.obstacle = "is a variable with a value in the file";
    if (stored.external_buffer() != 0) read_external_buffer(stored.external_buffer(), tensor);
    if (stored.quantization()) read_scales(*stored.quantization(), tensor);
    if (stored.sparsity()) tensor.sparse = sparse_layout(*stored.sparsity());
    return tensor;
  }

  Operator operation(const schema::Operator& stored) {
    if (stored.code_index() >= count_of(model_.codes())) damaged("an operator has no entry in the list of codes");
    const schema::OperatorCode& code = *model_.codes()->Get(stored.code_index());
    budget_.charge(sizeof(Operator));
    Operator op{.code = std::max(code.code(), static_cast<Builtin>(code.short_code())),
                .version = code.version(),
                .inputs = indices(stored.inputs(), kAbsent),
                .outputs = indices(stored.outputs(), kAbsent),
                .intermediates = indices(stored.intermediates(), kAbsent),
                .options = parse_options(stored, budget_)};
    const schema::StableHLOComposite* composite = stored.later_options_as_StableHLOComposite();
    if (op.code == Builtin::STABLEHLO_COMPOSITE && composite) {
      op.custom_name = budget_.copy(composite->name());
      op.custom_options = bytes_of(composite->attributes());
    } else if (op.code == Builtin::CUSTOM) {
      op.custom_name = budget_.copy(code.custom_name());
      const uint64_t offset = stored.custom_options_offset();
      op.custom_options = offset <= 1 ? bytes_of(stored.custom_options())
                                      : part_of(file_, offset, stored.custom_options_size(), "an operator's options");
    }
    return op;
  }

  // A signature lists names by tensor, in an order of its own. One tensor may have several.
  std::vector<std::string> port_names(const flatbuffers::Vector<flatbuffers::Offset<schema::TensorMap>>* entries,
                                      const std::vector<int>& tensors) {
    std::multimap<int64_t, std::string> by_tensor;
    for (size_t i = 0; i < count_of(entries); ++i) {
      budget_.charge(sizeof(std::string));
      by_tensor.emplace(entries->Get(i)->tensor(), budget_.copy(entries->Get(i)->name()));
    }
    std::vector<std::string> names(tensors.size());
    for (size_t i = 0; i < tensors.size(); ++i) {
      const auto found = by_tensor.lower_bound(tensors[i]);
      if (found != by_tensor.end() && found->first == tensors[i]) names[i] = by_tensor.extract(found).mapped();
    }
    return names;
  }

  // Each port of each signature is described anew, with its tensor's name.
  void charge_ports(const Graph& graph) {
    for (const std::vector<int>* list : {&graph.inputs, &graph.outputs}) {
      for (const int tensor : *list) budget_.charge(sizeof(std::string) + graph.tensors[tensor].name.size());
    }
  }

  std::vector<Signature> signatures(const std::vector<Graph>& graphs) {
    std::vector<Signature> all;
    for (size_t i = 0; i < count_of(model_.signatures()); ++i) {
      const schema::SignatureDef& stored = *model_.signatures()->Get(i);
      if (stored.graph() >= graphs.size()) {
        damaged("a signature names subgraph ", stored.graph(), " but it has ", graphs.size());
      }
      const Graph& graph = graphs[stored.graph()];
      charge_ports(graph);
      all.push_back({budget_.copy(stored.name()), stored.graph(), port_names(stored.inputs(), graph.inputs),
                     port_names(stored.outputs(), graph.outputs)});
    }
    const auto first = std::ranges::find(all, size_t{0}, &Signature::graph);
    if (first != all.end()) {
      std::rotate(all.begin(), first, first + 1);
    } else {
      charge_ports(graphs[0]);
      all.insert(all.begin(), Signature{});
    }
    return all;
  }

  Bytes file_;
  const schema::Model& model_;
  const ExternalFiles& external_;
  CopyBudget budget_;
  std::map<uint32_t, const schema::ExternalBuffer*> external_buffers_;
  size_t tensor_count_ = 0;  // Of the graph at hand.
  bool marks_ranks_ = false;
};

}  // namespace

bool is_model(Bytes file) { return file.size() >= kHeaderBytes && schema::ModelBufferHasIdentifier(file.data()); }

void check_header(Bytes file) {
  if (is_model(file)) return;
  const auto starts_with = [&](std::string_view start) {
    return file.size() >= start.size() && std::memcmp(file.data(), start.data(), start.size()) == 0;
  };
  const char* reason = "it lacks the identifier TFL3";
  if (file.size() < kHeaderBytes) {
    reason = file.empty() ? "it is empty" : "it is too short";
  } else if (file[0] == 0x08 && file[1] < 0x20) {  // The first field of a protocol buffer, and a small IR version.
    reason = "it looks like an ONNX file";
  } else if (starts_with("LITERTLM")) {
    reason = "it is a .litertlm container, which needs weft_model.h";
  } else if (starts_with("PK\3\4") || starts_with("\x1F\x8B") || starts_with("\xFD\x37zXZ")) {
    reason = "it is an archive, which must be unpacked first";
  } else if (starts_with("version ")) {
    reason = "it looks like a Git LFS pointer";
  }
  throw model::Error(WEFT_INVALID_DATA, sentence("this is not a TFLite model: ", reason));
}

ParsedModel parse_model(Bytes file, const ExternalFiles& external) {
  constexpr unsigned kMaxTableDepth = 64, kMaxTables = 1 << 24;
  check_header(file);
  // A larger file keeps its buffers after the flatbuffer. Tables can be shared, so their count bounds the time.
  const size_t size = std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(file.data(), size, kMaxTableDepth, std::min<size_t>(size, kMaxTables));
  if (!schema::VerifyModelBuffer(verifier)) damaged("its structure is not sound; the file may be truncated");
  const schema::Model& model = *schema::GetModel(file.data());
  if (model.version() != kSchemaVersion) refuse("the model has format version ", model.version(), ", not 3");
  if (count_of(model.subgraphs()) == 0) damaged("it has no subgraph");
  return Parser(file, model, external).parse();
}

}  // namespace weft::tflite
