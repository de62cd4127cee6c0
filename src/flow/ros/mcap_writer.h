// Lays out an indexed MCAP file for ROS 2. It gives the bytes in pieces, each of which ends at a
// record, so a file that is cut after any piece can be read.
#pragma once

#include <map>

#include "flow/ros/bag.h"

namespace headroom::ros {

class McapWriter {
 public:
  // This takes a piece whole, or throws and takes nothing. The writer then still holds it.
  using Append = std::function<void(std::string_view)>;

  McapWriter(const std::vector<BagTopic>& topics, Append append);

  // `topic` is a position among those given.
  void add(size_t topic, int64_t logged_ns, std::string_view message);
  size_t waiting_bytes() const { return chunk_.size(); }
  // Writes the messages that wait.
  void flush();
  void finish();

 private:
  struct Extent {
    uint64_t first_ns = UINT64_MAX;
    uint64_t last_ns = 0;
  };

  void write(const std::string& piece);

  Append append_;
  uint64_t size_ = 0;
  // These are whole records, which the summary repeats.
  std::string schemas_;
  std::string channels_;
  std::string chunk_indexes_;
  uint16_t schema_count_ = 0;
  uint32_t chunk_count_ = 0;
  std::vector<uint64_t> counts_;
  Extent whole_;

  std::string chunk_;
  Extent extent_;
  // Each channel's index has a time and an offset in the chunk for each message.
  std::map<uint16_t, std::string> indexes_;
};

}  // namespace headroom::ros
