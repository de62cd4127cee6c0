// Builds a protobuf message without copying the weights in it, which are only referred to.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

class WireWriter {
 public:
  // Appends fields that are encoded already.
  void add_encoded(std::string_view fields) {
    if (pieces_.empty() || !pieces_.back().borrowed.empty()) pieces_.emplace_back();
    pieces_.back().owned += fields;
    size_ += fields.size();
  }

  void add_integer(uint64_t number, int64_t value) {
    add_varint(number << 3U);
    add_varint(static_cast<uint64_t>(value));
  }

  void add_text(uint64_t number, std::string_view text) {
    add_length(number, text.size());
    add_encoded(text);
  }

  // The bytes must outlive this message, and every message that it is added to.
  void add_borrowed(uint64_t number, std::string_view bytes) {
    add_length(number, bytes.size());
    borrow(bytes);
  }

  void add_message(uint64_t number, const WireWriter& message) {
    add_length(number, message.size_);
    for (const Piece& piece : message.pieces_) {
      add_encoded(piece.owned);
      borrow(piece.borrowed);
    }
  }

  size_t size() const { return size_; }

  template <typename Visit>
  void for_each_piece(const Visit& visit) const {
    for (const Piece& piece : pieces_) {
      visit(std::string_view(piece.owned));
      visit(piece.borrowed);
    }
  }

  std::string encoded() const {
    std::string all;
    for_each_piece([&](std::string_view piece) { all += piece; });
    return all;
  }

 private:
  struct Piece {
    std::string owned;
    std::string_view borrowed;
  };

  void add_varint(uint64_t value) {
    std::string bytes;
    for (; value >= 0x80U; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
    add_encoded(bytes + static_cast<char>(value));
  }

  void add_length(uint64_t number, size_t length) {
    add_varint((number << 3U) | 2U);
    add_varint(length);
  }

  void borrow(std::string_view bytes) {
    pieces_.back().borrowed = bytes;
    size_ += bytes.size();
  }

  std::vector<Piece> pieces_;
  size_t size_ = 0;
};

}  // namespace headroom
