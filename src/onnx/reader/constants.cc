#include "onnx/reader/constants.h"

#include <charconv>
#include <cstring>

#include "onnx/tensors.h"

namespace weft::onnx {
namespace {

using model::damaged, model::quoted_name, model::refuse;

namespace tensor_field {
enum : uint32_t {
  kDims = 1,
  kDataType = 2,
  kSegment = 3,
  kFloatData = 4,
  kInt32Data = 5,
  kInt64Data = 7,
  kName = 8,
  kRawData = 9,
  kDoubleData = 10,
  kUint64Data = 11,
  kExternalData = 13,
  kDataLocation = 14
};
}

namespace sparse_field {
enum : uint32_t { kValues = 1, kIndices = 2, kDims = 3 };
}

void append_bytes(std::vector<uint8_t>& bytes, const void* data, size_t size) {
  const auto* first = static_cast<const uint8_t*>(data);
  bytes.insert(bytes.end(), first, first + size);
}

// Each integer holds one element's bits, or a whole byte of narrow ones.
std::vector<uint8_t> low_bytes(const Integers& values, DataType type) {
  const size_t width = std::clamp<size_t>(bits_of(type) / 8, 1, sizeof(int64_t));
  std::vector<uint8_t> bytes(values.size() * width);
  for (size_t i = 0; i < values.size(); ++i) std::memcpy(&bytes[i * width], &values[i], width);
  return bytes;
}

std::string_view text_of(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

uint64_t decimal_number(const Entry& entry) {
  const std::string_view text = text_of(entry.value);
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    damaged("the ", entry.key, " of external data is ", quoted_name(text));
  }
  return number;
}

}  // namespace

ConstantReader::ConstantReader(std::shared_ptr<model::ModelFiles> files)
    : files_(std::move(files)), allowance_(model::Allowance::for_files(files_->bytes().size())) {}

Tensor ConstantReader::read_tensor(Message message) {
  using namespace tensor_field;
  constexpr int32_t kExternal = 1;
  Tensor tensor;
  Integers integers;
  std::vector<uint8_t> joined;  // Floats that do not come as one packed run.
  std::vector<Entry> entries;
  bool external = false;
  const auto append_number = [&](auto number) { append_bytes(joined, &number, sizeof number); };
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint_field(kDims):
      case bytes_field(kDims): append_integers(message, tensor.dims); break;
      case varint_field(kDataType): tensor.type = static_cast<DataType>(message.get_int32()); break;
      case bytes_field(kName): tensor.name = message.get_string(); break;
      case bytes_field(kRawData): tensor.data = get_bytes(message); break;
      case bytes_field(kFloatData):
      case bytes_field(kDoubleData):
        if (const Bytes run = get_bytes(message); tensor.data.empty() && joined.empty()) {
          tensor.data = run;
        } else {
          append_bytes(joined, run.data(), run.size());
        }
        break;
      case float_field(kFloatData): append_number(message.get_float()); break;
      case double_field(kDoubleData): append_number(message.get_double()); break;
      case varint_field(kInt32Data):
      case bytes_field(kInt32Data):
      case varint_field(kInt64Data):
      case bytes_field(kInt64Data):
      case varint_field(kUint64Data):
      case bytes_field(kUint64Data): append_integers(message, integers); break;
      case bytes_field(kExternalData): entries.push_back(read_entry(message.get_message())); break;
      case varint_field(kDataLocation): external = message.get_int32() == kExternal; break;
      case bytes_field(kSegment): refuse("a constant is stored in segments");
      default: message.skip();
    }
  }
  if (external) {
    tensor.data = external_data(tensor.name, entries);
  } else if (!joined.empty()) {
    joined.insert(joined.begin(), tensor.data.begin(), tensor.data.end());
    tensor.data = keep(std::move(joined));
  } else if (tensor.data.empty() && !integers.empty()) {
    tensor.data = keep(low_bytes(integers, tensor.type));
  }
  if (external && std::ranges::count(entries, "length", &Entry::key) == 0) {
    const uint64_t bits = uint64_t{model::element_count(model::to_shape(tensor.dims))} * bits_of(tensor.type);
    tensor.data = tensor.data.first(std::min<uint64_t>(tensor.data.size(), (bits + 7) / 8));
  }
  return tensor;
}

// Without a length, it is all the rest of the file.
Bytes ConstantReader::external_data(const std::string& name, const std::vector<Entry>& entries) {
  std::string_view location;
  uint64_t offset = 0;
  std::optional<uint64_t> length;
  for (const Entry& entry : entries) {
    if (entry.key == "location") location = text_of(entry.value);
    if (entry.key == "offset") offset = decimal_number(entry);
    if (entry.key == "length") length = decimal_number(entry);
  }
  const Bytes file = files_->beside(location);
  if (offset > file.size() || length.value_or(0) > file.size() - offset) {
    damaged("the constant ", quoted_name(name), " reaches past the end of ", quoted_name(location));
  }
  return file.subspan(offset, length.value_or(file.size() - offset));
}

Tensor ConstantReader::read_sparse_tensor(Message message) {
  using namespace sparse_field;
  Tensor values, indices;
  Integers dims;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(kValues): values = read_tensor(message.get_message()); break;
      case bytes_field(kIndices): indices = read_tensor(message.get_message()); break;
      case varint_field(kDims):
      case bytes_field(kDims): append_integers(message, dims); break;
      default: message.skip();
    }
  }
  const std::string subject = "the sparse constant " + quoted_name(values.name);
  const size_t width = bits_of(values.type) / 8, total = model::element_count(model::to_shape(dims));
  if (width == 0) refuse(subject, " has the type ", type_name(values.type));
  allowance_.take_bytes(uint64_t{total} * width);

  // An index is a position in row-major order, or a row of coordinates.
  const Integers extents = indices.dims.size() == 2 ? dims : Integers{static_cast<int64_t>(total)};
  const size_t count = values.data.size() / width;
  if (count != 0 &&
      (indices.type != DataType::kInt64 || indices.data.size() != count * extents.size() * sizeof(int64_t))) {
    damaged("the indices of ", subject, " do not fit its values");
  }
  std::vector<uint8_t> dense(total * width);
  for (size_t i = 0; i < count; ++i) {
    size_t position = 0;
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      int64_t index = 0;
      std::memcpy(&index, &indices.data[(i * extents.size() + axis) * sizeof index], sizeof index);
      if (index < 0 || index >= extents[axis]) damaged(subject, " has the index ", index);
      position = position * extents[axis] + index;
    }
    std::memcpy(&dense[position * width], &values.data[i * width], width);
  }
  return {values.name, values.type, dims, keep(std::move(dense))};
}

}  // namespace weft::onnx
