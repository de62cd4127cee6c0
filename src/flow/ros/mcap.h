// The reader and the writer of MCAP share these constants of the format.
#pragma once

#include <cstdint>
#include <string_view>

namespace headroom::ros {

inline constexpr std::string_view mcap_magic = "\x89MCAP0\r\n";

enum McapOpcode : uint8_t {
  header_record = 1,
  footer_record = 2,
  schema_record = 3,
  channel_record = 4,
  message_record = 5,
  chunk_record = 6,
  message_index_record = 7,
  chunk_index_record = 8,
  statistics_record = 11,
  summary_offset_record = 14,
  data_end_record = 15,
};

}  // namespace headroom::ros
