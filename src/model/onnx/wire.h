// Walks protobuf's wire format in place. A generated parser would copy every weight into memory,
// which a 4 GB board cannot spare just to learn a model's inputs.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

struct WireError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct WireField {
  uint64_t number = 0;
  bool is_integer = false;
  int64_t integer = 0;
  std::string_view bytes;  // Of a string, a message, a packed list or a float.
  std::string_view whole;  // The field as it is stored, with its tag.
};

class WireReader {
 public:
  explicit WireReader(std::string_view message) : rest_(message) {}

  std::optional<WireField> next() {
    if (rest_.empty()) return {};
    const std::string_view start = rest_;
    const uint64_t tag = varint();
    WireField field;
    field.number = tag >> 3U;
    if (field.number == 0) throw WireError("it is not in ONNX's format");
    switch (tag & 7U) {
      case 0:
        field.is_integer = true;
        field.integer = static_cast<int64_t>(varint());
        break;
      case 1: field.bytes = take(8); break;
      case 2: field.bytes = take(varint()); break;
      case 5: field.bytes = take(4); break;
      default: throw WireError("it is not in ONNX's format");
    }
    field.whole = start.substr(0, start.size() - rest_.size());
    return field;
  }

  // Writers may store a list of integers packed, or as one field each.
  static void append_integers(const WireField& field, std::vector<int64_t>& list) {
    if (field.is_integer) list.push_back(field.integer);
    for (WireReader packed(field.bytes); !packed.rest_.empty();) {
      list.push_back(static_cast<int64_t>(packed.varint()));
    }
  }

 private:
  uint64_t varint() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(take(1)[0]);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80U) return value;
    }
    throw WireError("it is not in ONNX's format");
  }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) throw WireError("it is cut short, or not in ONNX's format");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
};

template <typename Visit>
void for_each_field(std::string_view message, const Visit& visit) {
  WireReader reader(message);
  while (const auto field = reader.next()) visit(*field);
}

inline std::optional<WireField> find_field(std::string_view message, uint64_t number) {
  std::optional<WireField> found;
  for_each_field(message, [&](const WireField& field) {
    if (field.number == number) found = field;
  });
  return found;
}

inline std::string text_field(std::string_view message, uint64_t number) {
  return std::string(find_field(message, number).value_or(WireField()).bytes);
}

}  // namespace headroom
