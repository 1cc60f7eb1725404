// Reading the fields of a protocol buffer, on top of protozero. A field of the wrong wire type is an unknown field, as
// it is to every protobuf library.
#pragma once

#include <protozero/pbf_reader.hpp>

#include "model/types.h"

namespace weft::onnx {

using Message = protozero::pbf_reader;

// The labels of a switch on Message::tag_and_type().
constexpr uint32_t varint_field(uint32_t tag) { return protozero::tag_and_type(tag, protozero::pbf_wire_type::varint); }
constexpr uint32_t float_field(uint32_t tag) { return protozero::tag_and_type(tag, protozero::pbf_wire_type::fixed32); }
constexpr uint32_t double_field(uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::fixed64);
}
// A string, a message, or packed numbers.
constexpr uint32_t bytes_field(uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::length_delimited);
}

inline model::Bytes get_bytes(Message& message) {
  const protozero::data_view view = message.get_view();
  return {reinterpret_cast<const uint8_t*>(view.data()), view.size()};
}

// A repeated field comes packed, or one number at a time.
inline void append_integers(Message& message, model::Integers& values) {
  if (message.wire_type() == protozero::pbf_wire_type::varint) return values.push_back(message.get_int64());
  for (const int64_t value : message.get_packed_int64()) values.push_back(value);
}

// A StringStringEntryProto.
struct Entry {
  std::string key;
  model::Bytes value;
};

inline Entry read_entry(Message message) {
  Entry entry;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1): entry.key = message.get_string(); break;
      case bytes_field(2): entry.value = get_bytes(message); break;
      default: message.skip();
    }
  }
  return entry;
}

}  // namespace weft::onnx
