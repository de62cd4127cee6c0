// A RosLink sends someone else's node a picture and gets its answer, by a topic, a service or an
// action.
#pragma once

#include "flow/nodes/node.h"
#include "flow/ros/result_messages.h"

namespace headroom::flow {

class RosLink {
 public:
  struct Reply {
    // This is what `send` returned for the frame that is answered.
    int64_t key = 0;
    // This parses the answer for a frame of that size, or throws InputError. It is valid until the
    // next `receive`.
    std::function<ros::ReceivedResult(Size)> read;
  };

  virtual ~RosLink() = default;

  // Names what has not been found yet, for a message. Returns nothing once the node has been found.
  virtual Text missing() const = 0;
  virtual int64_t send(const Frame& frame) = 0;
  // Throws InputError for a message that does not even tell whose answer it is.
  virtual std::optional<Reply> receive(double timeout_s) = 0;
};

// Makes the link that a ROS2Model's parameters ask for.
std::unique_ptr<RosLink> make_link(const NodeSetup& setup);

}  // namespace headroom::flow
