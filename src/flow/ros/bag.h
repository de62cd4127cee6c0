// A ROS 2 bag is a folder of files in MCAP or SQLite, or one such file.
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

// Each of these visits the messages in the order of the recording, and returns whether it came to
// the end. MCAP is read from the front, so a file that was never closed works.
bool read_bag(const fs::path& bag, const BagVisitor& visitor);
bool read_mcap(std::string_view bytes, const BagVisitor& visitor);
bool read_sqlite_bag(const fs::path& file, const BagVisitor& visitor);

}  // namespace headroom::ros
