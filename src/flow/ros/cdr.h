// ROS 2 serializes its messages in CDR: the fields come in order, each aligned to its own size.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace headroom::ros {

static_assert(std::endian::native == std::endian::little);

inline constexpr size_t encapsulation_bytes = 4;

class Writer {
 public:
  template <typename Number>
  void put(Number value) {
    static_assert(std::is_arithmetic_v<Number>);
    align(sizeof value);
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void count(size_t length) { put(static_cast<uint32_t>(length)); }
  void text(std::string_view value) {
    count(value.size() + 1);
    raw(value);
    put('\0');
  }
  void raw(std::string_view value) { bytes_ += value; }
  // Writes a sequence. Its items must be at most as wide as its length is.
  template <typename Number, typename Allocator>
  void sequence(const std::vector<Number, Allocator>& values) {
    static_assert(sizeof(Number) <= sizeof(uint32_t));
    count(values.size());
    raw({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Number)});
  }

  // Returns the message, padded to whole words as a submessage is.
  std::string take() {
    align(4);
    return std::move(bytes_);
  }

 private:
  void align(size_t width) {
    bytes_.append((width - (bytes_.size() - encapsulation_bytes) % width) % width, '\0');
  }

  std::string bytes_{'\0', '\1', '\0', '\0'};
};

// Every method throws InputError if the message does not hold what is asked for.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {
    const std::string_view kind = raw(encapsulation_bytes);
    if (kind[0] != 0 || (kind[1] != 0 && kind[1] != 1)) throw InputError("it is not in plain CDR");
    is_big_endian_ = kind[1] == 0;
  }

  template <typename Number>
  Number get() {
    constexpr size_t width = sizeof(Number);
    raw((width - (at_ - encapsulation_bytes) % width) % width);
    std::array<char, width> bytes;
    std::copy_n(raw(width).data(), width, bytes.begin());
    if (is_big_endian_) std::ranges::reverse(bytes);
    return std::bit_cast<Number>(bytes);
  }
  bool flag() { return get<uint8_t>() != 0; }
  // Reads a sequence's length. Each item takes a byte or more, so a false count cannot make a long
  // loop.
  size_t count(size_t most = SIZE_MAX) {
    const size_t length = get<uint32_t>();
    if (length > bytes_.size() - at_) throw InputError("it is cut short");
    if (length > most) throw InputError("it has {} items, and the limit is {}", length, most);
    return length;
  }
  std::string text() {
    const std::string_view value = raw(count());
    return std::string(value.substr(0, value.find('\0')));
  }
  std::string_view raw(size_t length) {
    if (length > bytes_.size() - at_) throw InputError("it is cut short");
    at_ += length;
    return bytes_.substr(at_ - length, length);
  }
  template <typename Number>
  std::vector<Number> sequence() {
    std::vector<Number> values(count());
    for (Number& value : values) value = get<Number>();
    return values;
  }
  Texts texts(size_t most) {
    Texts values(count(most));
    for (std::string& value : values) value = text();
    return values;
  }

 private:
  std::string_view bytes_;
  size_t at_ = 0;
  bool is_big_endian_ = false;
};

}  // namespace headroom::ros
