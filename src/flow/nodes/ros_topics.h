// A publisher and a recorder make the same messages of a sink's inputs.
#pragma once

#include "flow/nodes/types.h"

namespace headroom::flow {

// Adds the parameters and the inputs of such a sink to its type.
NodeType with_ros_topics(NodeType sink);

class RosTopics {
 public:
  using Write = std::function<void(ros::Writer&, const ros::Header&, const Packet&)>;
  enum class Content { result, raw_picture, compressed_picture };

  struct Topic {
    // This is the position of the sink's input that it is for.
    size_t input = 0;
    std::string name;
    std::string type;
    Write write;
    Content content = Content::result;
  };

  RosTopics(const NodeSetup& setup, const ros::MessageSet& messages);
  RosTopics(const RosTopics&) = delete;
  RosTopics& operator=(const RosTopics&) = delete;

  const std::vector<Topic>& all() const { return topics_; }
  // Refuses a picture that the calibration is not for.
  void check(const Packet& packet) const;
  std::string message_for(const Topic& topic, const Packet& packet) const;

 private:
  void add(std::string name, std::string type, Write write, Content content = Content::result);
  void add_frames(const std::string& base);
  void add_values(const std::string& base, const Legend& legend);
  void add_objects(const std::string& base, const Legend& legend);

  const NodeSetup& setup_;
  const ros::MessageSet& messages_;
  std::optional<ros::Calibration> calibration_;
  std::vector<Topic> topics_;
  size_t input_ = 0;
};

}  // namespace headroom::flow
