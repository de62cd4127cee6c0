// The ways to send someone else's node a picture and get its answer: a topic, a service, an action.
#pragma once

#include "flow/nodes/node.h"
#include "flow/ros/result_messages.h"

namespace headroom::flow {

class RosLink {
 public:
  struct Reply {
    // What `send` returned for its frame.
    int64_t key = 0;
    // Given that frame's size, and until the next `receive`. Throws InputError.
    std::function<ros::ReceivedResult(Size)> read;
  };

  virtual ~RosLink() = default;

  // What is not there yet, for a message. Empty once the node has been found.
  virtual Text missing() const = 0;
  virtual int64_t send(const Frame& frame) = 0;
  // Throws InputError for a message that does not even tell whose answer it is.
  virtual std::optional<Reply> receive(double timeout_s) = 0;
};

// As a ROS2Model's parameters say.
std::unique_ptr<RosLink> make_link(const NodeSetup& setup);

}  // namespace headroom::flow
