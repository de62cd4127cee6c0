#include "flow/nodes/ros_topics.h"

namespace headroom::flow {
namespace {

class PublisherSink final : public Sink {
 public:
  explicit PublisherSink(const NodeSetup& setup) : Sink(setup) {
    const ros::Qos qos = ros::qos_named(setup.parameters.get<std::string>("qos"));
    for (const RosTopics::Topic& topic : topics_.all()) {
      publishers_.push_back({topic, setup.context.ros().publish(topic.name, topic.type, qos)});
      setup.context.tell(fmt::format("{}: publishing {} ({})", setup.name,
                                     publishers_.back().writer.name(), topic.type));
    }
  }

  // A message that nobody listens for is not even made.
  void take(const Packet& packet) override {
    topics_.check(packet);
    for (auto& [topic, writer, has_warned] : publishers_) {
      if (topic.input != packet.input) continue;
      if (writer.has_incompatible_peer() && !std::exchange(has_warned, true))
        setup_.log(fmt::format("a subscriber of {} asks for another QoS, and gets nothing",
                               writer.name()));
      if (writer.is_matched()) writer.write(topics_.message_for(topic, packet));
    }
  }

  void finish(FlowNode& /*node*/, Record& /*record*/) override {
    for (const Publisher& publisher : publishers_) publisher.writer.flush();
  }

 private:
  struct Publisher {
    const RosTopics::Topic& topic;
    ros::Endpoint writer;
    bool has_warned = false;
  };

  RosTopics topics_{setup_, messages_of(setup_.parameters)};
  std::vector<Publisher> publishers_;
};

}  // namespace

NodeType publisher_sink() {
  return with_ros_topics(sink_type<PublisherSink>(
      {"ROS2Publisher",
       "Publishes frames and results on ROS 2 topics, each under the name of its node.",
       {qos_parameter("default"), ros_messages_parameter()}}));
}

}  // namespace headroom::flow
