// Reads protobuf messages in place, with protozero. A generated parser would copy every weight into
// memory, which a 4 GB board cannot spare just to learn a model's inputs.
#pragma once

#include <optional>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

// A field may be of any wire type, whatever its number promises. The members that its type lacks
// are 0 or empty.
struct ProtoField {
  uint32_t number = 0;
  bool is_integer = false;
  int64_t integer = 0;
  // These are the contents of a string, a message, a packed list or a float.
  std::string_view bytes;
  // This is the field as it is stored, with its tag.
  std::string_view whole;

  // Writers may store a list of integers packed, or as one field each.
  void append_integers(std::vector<int64_t>& list) const;
};

// These functions throw an InputError if the message is damaged.
std::optional<ProtoField> next_field(protozero::pbf_reader& message);
// Returns the last field of that number, as protobuf's own parsers do.
std::optional<ProtoField> find_field(std::string_view message, uint32_t number);
std::string text_field(std::string_view message, uint32_t number);

template <typename Visit>
void for_each_field(std::string_view message, const Visit& visit) {
  protozero::pbf_reader reader(message.data(), message.size());
  while (const auto field = next_field(reader)) visit(*field);
}

}  // namespace headroom
