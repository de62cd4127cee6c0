// MCAP, the format of ROS 2's bags. It is read from the front, so a bag that was never closed
// works.
#pragma once

#include <functional>

#include "base/files.h"

namespace headroom::ros {

struct BagTopic {
  std::string name;
  // As in "sensor_msgs/msg/Image". Empty if it is not in CDR.
  std::string type;
};

struct BagMessage {
  const BagTopic& topic;
  int64_t logged_ns = 0;
  std::string_view bytes;
};

struct BagVisitor {
  // Returns whether to go on.
  std::function<bool(const BagMessage&)> message;
  // Is told of each part that is passed over.
  std::function<void(const std::string&)> damage;
};

// A bag's folder has one file or several, and a file is itself.
std::vector<fs::path> bag_files(const fs::path& bag);

// In the order of the file. Returns whether it came to the end.
bool read_mcap(std::string_view bytes, const BagVisitor& visitor);

}  // namespace headroom::ros
