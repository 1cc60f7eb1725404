// Damages one field of an ONNX file and mends the lengths around it. Plain damage to such a file seldom gets past the
// parser, since nearly any change of size breaks every message that holds it.
#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <vector>

#include "fuzz/libfuzzer.h"
#include "support/random.h"

namespace {

using protozero::pbf_wire_type;
using weft::test::Random;

struct Field {
  uint32_t tag;
  pbf_wire_type type;
  uint64_t number = 0;
  std::string bytes;
};

// Empty if the bytes are no message.
std::vector<Field> fields_of(const std::string& bytes) {
  std::vector<Field> fields;
  try {
    for (protozero::pbf_reader message(bytes); message.next();) {
      Field& field = fields.emplace_back(Field{message.tag(), message.wire_type()});
      switch (field.type) {
        case pbf_wire_type::varint: field.number = message.get_uint64(); break;
        case pbf_wire_type::fixed32: field.number = message.get_fixed32(); break;
        case pbf_wire_type::fixed64: field.number = message.get_fixed64(); break;
        default: field.bytes = message.get_bytes();
      }
    }
  } catch (const protozero::exception&) {
    fields.clear();
  }
  return fields;
}

std::string message_of(const std::vector<Field>& fields) {
  std::string bytes;
  protozero::pbf_writer message(bytes);
  for (const Field& field : fields) {
    switch (field.type) {
      case pbf_wire_type::varint: message.add_uint64(field.tag, field.number); break;
      case pbf_wire_type::fixed32: message.add_fixed32(field.tag, field.number); break;
      case pbf_wire_type::fixed64: message.add_fixed64(field.tag, field.number); break;
      default: message.add_bytes(field.tag, field.bytes);
    }
  }
  return bytes;
}

void damage_bytes(std::string& bytes) {
  constexpr size_t kMostGrowth = 32;
  const size_t size = bytes.size();
  bytes.resize(size + kMostGrowth);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
}

uint64_t damaged_number(uint64_t number, Random& random) {
  const uint64_t power = uint64_t{1} << random.between(0, 63);
  return random.pick<uint64_t>(
      {0, 1, random.between(0, 30), number + 1, number - 1, -number, power, power - 1, -power});
}

void damage_message(std::string& bytes, Random& random) {
  std::vector<Field> fields = fields_of(bytes);
  if (fields.empty()) return damage_bytes(bytes);
  const auto any_field = [&] { return fields.begin() + static_cast<ptrdiff_t>(random.bits() % fields.size()); };
  // The longer of two, since that is where the graph is.
  const auto first = any_field(), second = any_field();
  const auto chosen = first->bytes.size() < second->bytes.size() ? second : first;
  if (random.one_in(20)) {
    fields.erase(chosen);
  } else if (random.one_in(20)) {
    fields.insert(any_field(), Field(*chosen));
  } else if (random.one_in(20)) {
    std::swap(first->bytes, second->bytes);
  } else if (chosen->type == pbf_wire_type::length_delimited) {
    damage_message(chosen->bytes, random);
  } else {
    chosen->number = damaged_number(chosen->number, random);
  }
  bytes = message_of(fields);
}

}  // namespace

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  constexpr uint8_t kFirstByteOfOnnx = 0x08;
  Random random(seed);
  if (size == 0 || data[0] != kFirstByteOfOnnx || random.one_in(5)) return LLVMFuzzerMutate(data, size, capacity);
  std::string bytes(data, data + size);
  damage_message(bytes, random);
  const size_t kept = std::min(bytes.size(), capacity);
  std::copy_n(bytes.begin(), kept, data);
  return kept;
}
