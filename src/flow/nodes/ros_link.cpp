#include "flow/nodes/ros_link.h"

#include <random>

#include "flow/nodes/types.h"

namespace headroom::flow {
namespace {

using ros::Transport;

class TopicLink final : public RosLink {
 public:
  TopicLink(ros::Node& node, const Parameters& parameters)
      : kind_(outside_result(parameters)),
        messages_(messages_of(parameters)),
        // A reliable writer serves readers of either kind.
        writer_(node.publish(parameters.get<std::string>("topic"), ros::image_type, {})),
        reader_(node.subscribe(parameters.get<std::string>("result_topic"), result_type(),
                               ros::qos_named(parameters.get<std::string>("qos")))) {}

  Text missing() const override {
    if (!writer_.is_matched())
      return fmt::format("a subscriber of {} ({})", writer_.name(), ros::image_type);
    if (reader_.is_matched()) return {};
    return fmt::format(
        "a publisher of {} ({}){}", reader_.name(), result_type(),
        reader_.has_incompatible_peer() ? " that is reliable; set qos to sensor_data" : "");
  }

  int64_t send(const Frame& frame) override {
    ros::Writer out;
    ros::write_image(out, frame.header.value(), *frame.image);
    writer_.write(out.take());
    return frame.header.value().stamp_ns();
  }

  std::optional<Reply> receive(double timeout_s) override {
    const auto sample = reader_.take(timeout_s);
    if (!sample) return {};
    const std::string_view bytes = ros::bytes_of(*sample);
    ros::Reader start(bytes);
    return Reply{ros::read_header(start).stamp_ns(), [this, bytes](Size frame) {
                   ros::Reader in(bytes);
                   return messages_.read_result(in, kind_, frame);
                 }};
  }

 private:
  std::string result_type() const { return messages_.result_type(kind_); }

  ResultKind kind_;
  const ros::MessageSet& messages_;
  ros::Endpoint writer_;
  ros::Endpoint reader_;
};

class ServiceLink final : public RosLink {
 public:
  ServiceLink(ros::Node& node, const Parameters& parameters)
      : messages_(messages_of(parameters)),
        client_(node, parameters.get<std::string>("service"), messages_.service_type) {}

  Text missing() const override {
    return client_.has_server()
               ? Text()
               : fmt::format("the service {} ({})", client_.name(), messages_.service_type);
  }

  int64_t send(const Frame& frame) override {
    ros::Writer out;
    messages_.write_request(out, frame.header.value(), *frame.image, frame.id, Transport::service);
    return client_.send(out.take());
  }

  std::optional<Reply> receive(double timeout_s) override {
    const auto reply = client_.receive(timeout_s);
    if (!reply) return {};
    return Reply{reply->request, [this, bytes = reply->bytes](Size frame) {
                   ros::Reader in(bytes);
                   return messages_.read_answer(in, frame, Transport::service);
                 }};
  }

 private:
  const ros::MessageSet& messages_;
  ros::Client client_;
};

// An action is two services: one takes a goal, and the other answers once that is done.
class ActionLink final : public RosLink {
 public:
  ActionLink(ros::Node& node, const Parameters& parameters)
      : messages_(messages_of(parameters)),
        name_(node.names().resolve(parameters.get<std::string>("action"))),
        type_(messages_.action_type),
        goals_(node, name_ + "/_action/send_goal", type_ + "_SendGoal"),
        results_(node, name_ + "/_action/get_result", type_ + "_GetResult") {}

  Text missing() const override {
    if (goals_.has_server() && results_.has_server()) return {};
    return fmt::format("the action {} ({})", name_, type_);
  }

  int64_t send(const Frame& frame) override {
    ros::Writer out = with_goal_id(++last_goal_);
    messages_.write_request(out, frame.header.value(), *frame.image, frame.id, Transport::action);
    remember(unaccepted_, goals_.send(out.take()), last_goal_);
    return last_goal_;
  }

  std::optional<Reply> receive(double timeout_s) override {
    constexpr double glance_s = 0.001;
    if (const auto reply = goals_.receive(unaccepted_.empty() ? 0 : glance_s)) {
      const auto goal = unaccepted_.extract(reply->request);
      if (goal && !ros::Reader(reply->bytes).flag())
        return Reply{goal.mapped(), [](Size) -> ros::ReceivedResult {
                       throw InputError("the node rejected the goal");
                     }};
      if (goal)
        remember(running_, results_.send(with_goal_id(goal.mapped()).take()), goal.mapped());
    }
    const auto reply = results_.receive(unaccepted_.empty() ? timeout_s : 0);
    if (!reply || !running_.contains(reply->request)) return {};
    return Reply{running_.extract(reply->request).mapped(),
                 [this, bytes = reply->bytes](Size frame) {
                   constexpr int8_t succeeded = 4;
                   ros::Reader in(bytes);
                   if (const auto status = in.get<int8_t>(); status != succeeded)
                     throw InputError("the goal ended with the status {}", int{status});
                   return messages_.read_answer(in, frame, Transport::action);
                 }};
  }

 private:
  // By the number of the request.
  using Goals = std::map<int64_t, int64_t>;

  // A node that answers none must not fill the memory.
  static void remember(Goals& goals, int64_t request, int64_t goal) {
    constexpr size_t most = 1000;
    goals.emplace(request, goal);
    if (goals.size() > most) goals.erase(goals.begin());
  }

  // Sixteen bytes that no other client picks.
  ros::Writer with_goal_id(int64_t goal) const {
    ros::Writer out;
    out.put(salt_);
    out.put(goal);
    return out;
  }

  const ros::MessageSet& messages_;
  std::string name_;
  std::string type_;
  ros::Client goals_;
  ros::Client results_;
  uint64_t salt_ = std::mt19937_64(std::random_device()())();
  int64_t last_goal_ = 0;
  Goals unaccepted_;
  Goals running_;
};

}  // namespace

std::unique_ptr<RosLink> make_link(const NodeSetup& setup) {
  ros::Node& node = setup.context.ros();
  const Parameters& parameters = setup.parameters;
  if (parameters.has("topic")) return std::make_unique<TopicLink>(node, parameters);
  if (parameters.has("service")) return std::make_unique<ServiceLink>(node, parameters);
  return std::make_unique<ActionLink>(node, parameters);
}

}  // namespace headroom::flow
