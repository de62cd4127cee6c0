#include "flow/ros/mcap_writer.h"

#include <zlib.h>

#include "base/document.h"
#include "base/embedded.h"
#include "flow/ros/mcap.h"

namespace headroom::ros {
namespace {

// Numbers are little-endian, and a text or a map follows its length in four bytes.
template <typename... Parts>
std::string mcap_fields(const Parts&... parts) {
  std::string bytes;
  const auto put = [&]<typename Part>(const Part& part) {
    if constexpr (std::is_arithmetic_v<Part>) {
      bytes.append(reinterpret_cast<const char*>(&part), sizeof part);
    } else {
      const std::string_view text = part;
      const auto length = static_cast<uint32_t>(text.size());
      bytes.append(reinterpret_cast<const char*>(&length), sizeof length).append(text);
    }
  };
  (put(parts), ...);
  return bytes;
}

std::string mcap_record(uint8_t opcode, const std::string& fields, std::string_view rest = {}) {
  return mcap_fields(opcode, uint64_t{fields.size() + rest.size()}).append(fields).append(rest);
}

// Returns the type's fields, followed by those of each type that it uses.
std::string message_definition(const std::string& type) {
  constexpr const char* path = "src/flow/ros/definitions.yml";
  static const headroom::Node definitions = parse_document(embedded_file(path), path);
  Texts names = {replace_all(type, "/msg/", "/")};
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    const headroom::Node* fields = definitions.find(names[i]);
    ensure(fields != nullptr, "a definition of " + names[i]);
    if (i > 0) text += fmt::format("{}\nMSG: {}\n", std::string(80, '='), names[i]);
    for (const headroom::Node& field : fields->children) {
      text += field.text + '\n';
      const std::string used = field.text.substr(0, field.text.find_first_of("[ "));
      if (contains(used, "/") && !contains(names, used)) names.push_back(used);
    }
  }
  return text;
}

}  // namespace

McapWriter::McapWriter(const std::vector<BagTopic>& topics, Append append)
    : append_(std::move(append)), counts_(topics.size()) {
  Texts types;
  uint16_t channel = 0;
  for (const auto& [name, type] : topics) {
    const auto schema = static_cast<uint16_t>(index_in(types, type) + 1);
    if (schema > schema_count_) {
      types.push_back(type);
      schemas_ += mcap_record(
          schema_record, mcap_fields(++schema_count_, type, "ros2msg", message_definition(type)));
    }
    channels_ += mcap_record(channel_record, mcap_fields(++channel, schema, name, "cdr",
                                                         mcap_fields("offered_qos_profiles", "")));
  }
  write(std::string(mcap_magic) +
        mcap_record(header_record, mcap_fields("ros2", "Headroom " HEADROOM_VERSION)) + schemas_ +
        channels_);
}

void McapWriter::write(const std::string& piece) {
  append_(piece);
  size_ += piece.size();
}

void McapWriter::add(size_t topic, int64_t logged_ns, std::string_view message) {
  const auto channel = static_cast<uint16_t>(topic + 1);
  const auto at_ns = static_cast<uint64_t>(logged_ns);
  indexes_[channel] += mcap_fields(at_ns, uint64_t{chunk_.size()});
  chunk_ += mcap_record(
      message_record,
      mcap_fields(channel, static_cast<uint32_t>(++counts_.at(topic)), at_ns, at_ns), message);
  for (Extent* extent : {&extent_, &whole_})
    *extent = {std::min(extent->first_ns, at_ns), std::max(extent->last_ns, at_ns)};
}

void McapWriter::flush() {
  if (chunk_.empty()) return;
  const uint64_t length = chunk_.size();
  const auto checksum =
      static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(chunk_.data()), length));
  std::string piece = mcap_record(
      chunk_record, mcap_fields(extent_.first_ns, extent_.last_ns, length, checksum, "", length),
      chunk_);
  const uint64_t chunk_bytes = piece.size();
  std::string offsets;
  for (const auto& [channel, entries] : indexes_) {
    offsets += mcap_fields(channel, uint64_t{size_ + piece.size()});
    piece += mcap_record(message_index_record, mcap_fields(channel, entries));
  }
  const std::string index =
      mcap_record(chunk_index_record,
                  mcap_fields(extent_.first_ns, extent_.last_ns, size_, chunk_bytes, offsets,
                              uint64_t{piece.size() - chunk_bytes}, "", length, length));
  write(piece);
  chunk_indexes_ += index;
  ++chunk_count_;
  chunk_.clear();
  indexes_.clear();
  extent_ = {};
}

void McapWriter::finish() {
  flush();
  std::string counts;
  for (size_t topic = 0; topic < counts_.size(); ++topic)
    counts += mcap_fields(static_cast<uint16_t>(topic + 1), counts_[topic]);
  const std::string statistics = mcap_record(
      statistics_record,
      mcap_fields(sum_of<uint64_t>(counts_), schema_count_, static_cast<uint32_t>(counts_.size()),
                  uint32_t{0}, uint32_t{0}, chunk_count_, std::min(whole_.first_ns, whole_.last_ns),
                  whole_.last_ns, counts));
  // A checksum of 0 means that there is none.
  std::string piece = mcap_record(data_end_record, mcap_fields(uint32_t{0}));
  const uint64_t summary_at = size_ + piece.size();
  std::string offsets;
  for (const std::string* group :
       std::array<const std::string*, 4>{&schemas_, &channels_, &statistics, &chunk_indexes_}) {
    if (group->empty()) continue;
    offsets += mcap_record(
        summary_offset_record,
        mcap_fields(group->front(), uint64_t{size_ + piece.size()}, uint64_t{group->size()}));
    piece += *group;
  }
  write(piece + offsets +
        mcap_record(footer_record,
                    mcap_fields(summary_at, uint64_t{size_ + piece.size()}, uint32_t{0})) +
        std::string(mcap_magic));
}

}  // namespace headroom::ros
