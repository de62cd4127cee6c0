// ROS 2's names, and what DDS calls them.
#pragma once

#include <map>
#include <string>

namespace headroom::ros {

struct Names {
  std::string node = "headroom";
  std::string space = "/";
  // From one topic's or service's name to another.
  std::map<std::string, std::string> remaps = {};

  // Refuses a node's name or a namespace that ROS would.
  void check() const;
  // The whole name, as in "/robot/image" for "image". "~" is the node. Refuses what ROS would.
  std::string resolve(const std::string& name) const;
};

// "sensor_msgs::msg::dds_::Image_" for "sensor_msgs/msg/Image".
std::string dds_type(const std::string& type);

}  // namespace headroom::ros
