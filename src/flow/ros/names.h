// These functions resolve ROS 2's names, and tell what DDS calls them.
#pragma once

#include <map>
#include <string>

#include "base/json_fields.h"

namespace headroom::ros {

struct Names {
  std::string node = "headroom";
  std::string space = "/";
  // This maps a topic's or a service's name to the one that is used in its place.
  std::map<std::string, std::string> remaps = {};

  // Refuses a node's name or a namespace that ROS would.
  void check() const;
  // Returns the whole name, such as "/robot/image" for "image". "~" is the node. Refuses what ROS
  // would.
  std::string resolve(const std::string& name) const;
};

HEADROOM_JSON(Names)

// Returns DDS's name, such as "sensor_msgs::msg::dds_::Image_" for "sensor_msgs/msg/Image".
std::string dds_type(const std::string& type);

}  // namespace headroom::ros
