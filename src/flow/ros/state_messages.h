// These messages carry plain numbers, and a flow's own state.
#pragma once

#include "flow/ros/image_messages.h"

namespace headroom::ros {

inline constexpr const char* joint_state_type = "sensor_msgs/msg/JointState";
inline constexpr const char* array_type = "std_msgs/msg/Float32MultiArray";
inline constexpr const char* text_type = "std_msgs/msg/String";
inline constexpr const char* diagnostics_type = "diagnostic_msgs/msg/DiagnosticArray";

inline const Texts joint_fields = {"position", "velocity", "effort"};

struct JointState {
  Header header;
  Texts names;
  // These are in the order of `joint_fields`.
  std::array<std::vector<double>, 3> fields;

  static JointState read(Reader& in);
  // Returns the first field of each of these joints, then the next field, and so on.
  Tensor select(const Texts& joints, const Texts& wanted_fields) const;
};

void write_array(Writer& out, const Tensor& tensor);

struct DiagnosticStatus {
  enum class Level : uint8_t { ok, warning, error };

  Level level = Level::ok;
  std::string name;
  std::string message;
  std::vector<std::pair<std::string, std::string>> values;
};

void write_diagnostics(Writer& out, const Header& header, const std::string& hardware,
                       const std::vector<DiagnosticStatus>& statuses);

}  // namespace headroom::ros
