#pragma once

#include "flow/ros/image_messages.h"

namespace headroom::ros {

inline constexpr const char* camera_info_type = "sensor_msgs/msg/CameraInfo";

// All zeros is ROS's way to say that a camera is not calibrated.
struct Calibration {
  Size size;
  std::string distortion_model;
  std::vector<double> distortion;
  std::vector<double> intrinsics = std::vector<double>(9);
  std::vector<double> rectification = std::vector<double>(9);
  std::vector<double> projection = std::vector<double>(12);

  // Reads the YAML that ROS's camera_calibration writes.
  static Calibration load(const fs::path& file);
  // Reads a CameraInfo, and returns nothing if it is not calibrated. The result is for the raw
  // pictures, or for the rectified ones.
  static std::optional<Calibration> read(Reader& in, bool is_rectified);

  // Returns how far to the right and down a pixel lies at a depth of 1, without the distortion.
  std::array<double, 2> ray_through(double x, double y) const;
};

void write_camera_info(Writer& out, const Header& header, const Calibration& calibration);

}  // namespace headroom::ros
