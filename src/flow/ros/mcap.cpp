#include "flow/ros/mcap.h"

#include <archive.h>
#include <zlib.h>

#include <cstring>
#include <map>
#include <memory>

#include "base/text.h"
#include "flow/ros/bag.h"

namespace headroom::ros {
namespace {

constexpr size_t max_chunk_bytes = 1024 * mebibyte;

// Fields are little-endian, with no padding.
struct Fields {
  std::string_view rest;

  std::string_view bytes(uint64_t count) {
    if (count > rest.size()) throw InputError("a record is cut short");
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }
  template <typename Number>
  Number get() {
    Number value{};
    bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  std::string_view text() { return bytes(get<uint32_t>()); }
};

// It grows with what really comes out, whatever size the chunk claims.
std::string decompress(std::string_view packed, std::string_view method, size_t size) {
  if (method != "zstd" && method != "lz4")
    throw InputError("a chunk is compressed with '{:.20}'", method);
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  const auto support =
      method == "zstd" ? archive_read_support_filter_zstd : archive_read_support_filter_lz4;
  if (support(reader.get()) != ARCHIVE_OK) throw MachineError("this libarchive has no {}", method);
  archive_read_support_format_raw(reader.get());
  archive_entry* entry = nullptr;
  std::string bytes;
  if (archive_read_open_memory(reader.get(), packed.data(), packed.size()) == ARCHIVE_OK &&
      archive_read_next_header(reader.get(), &entry) == ARCHIVE_OK) {
    const void* block = nullptr;
    size_t length = 0;
    la_int64_t offset = 0;
    while (bytes.size() <= size &&
           archive_read_data_block(reader.get(), &block, &length, &offset) == ARCHIVE_OK)
      bytes.append(static_cast<const char*>(block), length);
  }
  if (bytes.size() != size) throw InputError("a chunk does not decompress");
  return bytes;
}

class McapReader {
 public:
  explicit McapReader(const BagVisitor& visitor) : visitor_(visitor) {}

  bool read(Fields records, bool in_chunk) {
    while (!records.rest.empty()) {
      uint8_t opcode = 0;
      try {
        opcode = records.get<uint8_t>();
        content_ = {records.bytes(records.get<uint64_t>())};
      } catch (const InputError&) {
        visitor_.damage(in_chunk ? "a chunk is cut short" : "the file is cut short");
        return true;
      }
      if (opcode == data_end_record || opcode == footer_record) return true;
      if (!take(opcode, in_chunk)) return false;
    }
    return true;
  }

 private:
  bool take(uint8_t opcode, bool in_chunk) {
    std::optional<BagMessage> message;
    std::string unpacked;
    std::string_view inner;
    try {
      if (opcode == schema_record) read_schema();
      if (opcode == channel_record) read_channel();
      if (opcode == message_record) message.emplace(read_message());
      if (opcode == chunk_record && !in_chunk) inner = read_chunk(unpacked);
    } catch (const InputError& error) {
      visitor_.damage(error.what());
    }
    return message ? visitor_.message(*message) : read({inner}, true);
  }

  void read_schema() {
    const auto id = content_.get<uint16_t>();
    schemas_[id] = content_.text();
  }

  void read_channel() {
    const auto id = content_.get<uint16_t>();
    const auto schema = content_.get<uint16_t>();
    const std::string name(content_.text());
    channels_[id] = {name, content_.text() == "cdr" ? schemas_[schema] : ""};
  }

  BagMessage read_message() {
    const auto* channel = find_value(channels_, content_.get<uint16_t>());
    if (channel == nullptr) throw InputError("a message is of no known topic");
    content_.get<uint32_t>();
    const auto logged_ns = content_.get<int64_t>();
    content_.get<uint64_t>();
    return {*channel, logged_ns, content_.rest};
  }

  std::string_view read_chunk(std::string& unpacked) {
    content_.bytes(2 * sizeof(uint64_t));
    const auto size = content_.get<uint64_t>();
    const auto checksum = content_.get<uint32_t>();
    const std::string_view method = content_.text();
    std::string_view records = content_.bytes(content_.get<uint64_t>());
    if (size > max_chunk_bytes) throw InputError("a chunk is past the limit of 1 GiB");
    if (size == 0) return {};
    if (!method.empty()) records = unpacked = decompress(records, method, size);
    if (checksum != 0 &&
        checksum != crc32_z(0, reinterpret_cast<const Bytef*>(records.data()), records.size()))
      throw InputError("a chunk fails its checksum");
    return records;
  }

  const BagVisitor& visitor_;
  Fields content_;
  std::map<uint16_t, std::string> schemas_;
  std::map<uint16_t, BagTopic> channels_;
};

}  // namespace

bool read_mcap(std::string_view bytes, const BagVisitor& visitor) {
  if (!bytes.starts_with(mcap_magic)) throw InputError("it is not an MCAP file");
  return McapReader(visitor).read({bytes.substr(mcap_magic.size())}, false);
}

}  // namespace headroom::ros
