// MCAP is the format of ROS 2's bags. It is read from the front, so a bag that was never closed
// works.
#pragma once

#include <functional>

#include "base/files.h"

namespace headroom::ros {

struct BagTopic {
  std::string name;
  // This is a name such as "sensor_msgs/msg/Image", or empty if the topic is not in CDR.
  std::string type;
};

struct BagMessage {
  const BagTopic& topic;
  int64_t logged_ns = 0;
  std::string_view bytes;
};

struct BagVisitor {
  // This gets each message, and returns whether to go on.
  std::function<bool(const BagMessage&)> message;
  // This is told of each damaged part that is passed over.
  std::function<void(const std::string&)> damage;
};

// Returns the files of a bag's folder, or the file itself if `bag` is one.
std::vector<fs::path> bag_files(const fs::path& bag);

// Visits the messages in the order of the file. Returns whether it came to the end.
bool read_mcap(std::string_view bytes, const BagVisitor& visitor);

}  // namespace headroom::ros
