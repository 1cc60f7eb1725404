#include "cli/npy.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "cli/text.h"

namespace weft::cli {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  Element element;
  weft_shape shape{};
  bool big_endian = false, fortran_order = false;
};

// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (1, 3), }
class NpyHeaderParser {
 public:
  explicit NpyHeaderParser(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    std::optional<std::string_view> type;
    std::optional<bool> fortran_order;
    std::optional<weft_shape> shape;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        if (accept("[")) throw Error("it holds records with named fields, but an array of numbers is wanted");
        type = quoted();
      } else if (key == "fortran_order") {
        fortran_order = accept("True");
        if (!*fortran_order) expect("False");
      } else if (key == "shape") {
        shape = dimensions();
      } else {
        fail("descr, fortran_order or shape");
      }
      accept(",");
    }
    if (!type || !fortran_order || !shape) throw Error("its header lacks descr, fortran_order or shape");
    return {element(*type), *shape, type->starts_with('>'), *fortran_order};
  }

 private:
  static Element element(std::string_view type) {
    const std::string_view code = type.substr(type.find_first_of("<>|=") == 0);
    for (const std::string_view known : {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"}) {
      if (code == known) return {static_cast<Element::Kind>(code[0]), static_cast<size_t>(code[1] - '0')};
    }
    throw Error("its type is '" + printable(type.substr(0, 20)) +
                "', but booleans, integers or floats of up to 64 bits are wanted");
  }

  [[noreturn]] static void fail(std::string_view wanted) {
    throw Error("its header is damaged: expected " + std::string(wanted));
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(token);
  }

  std::string_view quoted() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    if (!quote || end == rest_.npos) fail("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  weft_shape dimensions() {
    weft_shape shape{};
    expect("(");
    while (!accept(")")) {
      if (shape.rank == WEFT_MAX_RANK) throw Error(format("it has more than %d dimensions", WEFT_MAX_RANK));
      const auto [end, failure] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), shape.dims[shape.rank++]);
      if (failure != std::errc()) fail("a dimension");
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2 marked long integers.
      accept(",");
    }
    return shape;
  }

  std::string_view rest_;
};

std::string_view take_header_bytes(std::string_view& file, size_t count) {
  if (file.size() < count) throw Error("it ends within its header");
  const std::string_view taken = file.substr(0, count);
  file.remove_prefix(count);
  return taken;
}

// Where the element at a row-major position lies in column-major order.
size_t fortran_position(const weft_shape& shape, size_t index) {
  size_t position = 0;
  for (size_t axis = shape.rank; axis-- > 0; index /= shape.dims[axis]) {
    position = position * shape.dims[axis] + index % shape.dims[axis];
  }
  return position;
}

}  // namespace

bool is_npy(std::string_view file) { return file.starts_with(kNpyMagic); }

Array decode_npy(std::string_view file) {
  if (!is_npy(file)) throw Error("it is not a .npy file");
  const int version = static_cast<unsigned char>(take_header_bytes(file, 8)[6]);
  if (version < 1 || version > 3) throw Error(format("its .npy version is %d, but 1 to 3 are read", version));
  size_t length = 0, shift = 0;
  for (const unsigned char byte : take_header_bytes(file, version == 1 ? 2 : 4)) length |= size_t{byte} << 8 * shift++;
  const NpyHeader header = NpyHeaderParser(take_header_bytes(file, length)).parse();

  const size_t wanted = byte_size(header.element, header.shape), width = header.element.bytes;
  if (file.size() != wanted) {
    throw Error(format("it has %zu bytes of data, but %s %s takes %zu", file.size(), header.element.name().c_str(),
                       shape_text(header.shape).c_str(), wanted));
  }
  Array array{header.element, header.shape, {file.begin(), file.end()}};
  if (!header.fortran_order && !header.big_endian) return array;
  for (size_t index = 0; index < array.size(); ++index) {
    unsigned char* element = &array.bytes[index * width];
    if (header.fortran_order) std::copy_n(&file[fortran_position(header.shape, index) * width], width, element);
    if (header.big_endian) std::reverse(element, element + width);
  }
  return array;
}

std::string encode_npy(const Array& array) {
  const bool widen = array.element.kind == Element::kBrainFloat;
  const Array& stored = widen ? array.converted({Element::kFloat, 4}) : array;
  std::string dims;
  for (size_t axis = 0; axis < stored.shape.rank; ++axis) dims += format("%zu, ", stored.shape.dims[axis]);
  std::string header =
      format("{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (%s), }", stored.element.bytes == 1 ? '|' : '<',
             stored.element.kind, stored.element.bytes, dims.c_str());
  constexpr size_t kPrefixBytes = 10, kDataAlignment = 64;
  header.append(kDataAlignment - 1 - (kPrefixBytes + header.size()) % kDataAlignment, ' ') += '\n';
  std::string file(kNpyMagic);
  file += {1, 0, static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
  return file.append(header).append(stored.bytes.begin(), stored.bytes.end());
}

}  // namespace weft::cli
