#include "model/onnx/protobuf.h"

#include "base/error.h"

namespace headroom {

void ProtoField::append_integers(std::vector<int64_t>& list) const try {
  if (is_integer) list.push_back(integer);
  for (const char *at = bytes.data(), *end = at + bytes.size(); at != end;)
    list.push_back(static_cast<int64_t>(protozero::decode_varint(&at, end)));
} catch (const protozero::exception&) {
  throw InputError("a list of integers is not in ONNX's format");
}

std::optional<ProtoField> next_field(protozero::pbf_reader& message) try {
  const protozero::data_view start = message.data();
  if (!message.next()) return {};
  ProtoField field{.number = message.tag()};
  size_t size = 0;
  if (message.has_wire_type(protozero::pbf_wire_type::varint)) {
    field.is_integer = true;
    field.integer = message.get_int64();
  } else if (message.has_wire_type(protozero::pbf_wire_type::length_delimited)) {
    size = message.get_view().size();
  } else {
    size = message.has_wire_type(protozero::pbf_wire_type::fixed32) ? 4 : 8;
    message.skip();
  }
  field.whole = {start.data(), start.size() - message.length()};
  field.bytes = field.whole.substr(field.whole.size() - size);
  return field;
} catch (const protozero::end_of_buffer_exception&) {
  throw InputError("it is cut short, or not in ONNX's format");
} catch (const protozero::exception&) {
  throw InputError("it is not in ONNX's format");
}

std::optional<ProtoField> find_field(std::string_view message, uint32_t number) {
  std::optional<ProtoField> found;
  for_each_field(message, [&](const ProtoField& field) {
    if (field.number == number) found = field;
  });
  return found;
}

std::string text_field(std::string_view message, uint32_t number) {
  return std::string(find_field(message, number).value_or(ProtoField()).bytes);
}

}  // namespace headroom
