// Makes frames of a topic's messages, whether those are live or in a bag.
#pragma once

#include "flow/nodes/node.h"

namespace headroom::flow {

// Adds the parameters that say what the messages are, and declares what their frames hold.
NodeType with_message_frames(NodeType source);
bool carries_joints(const Parameters& parameters);

class MessageFrames {
 public:
  // `topic` is the whole name.
  MessageFrames(const NodeSetup& setup, const std::string& topic);

  // Returns the topic of the pictures' CameraInfo, or nothing for joints.
  const Text& info_topic() const { return info_topic_; }
  void take_info(std::string_view message);
  // Returns nothing for a message that is of no use, which is then counted.
  std::optional<Frame> frame_in(std::string_view message, std::string_view type);

 private:
  Frame joints_in(std::string_view message);
  Frame picture_in(std::string_view message, bool is_compressed) const;

  const NodeSetup& setup_;
  bool is_rectified_;
  Text info_topic_;
  std::shared_ptr<const ros::Calibration> calibration_;
  Texts joints_;
};

}  // namespace headroom::flow
