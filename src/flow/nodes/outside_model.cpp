// Someone else's ROS 2 node, in the place of a model.
#include <deque>

#include "base/resource/cache.h"
#include "base/text.h"
#include "flow/nodes/ros_link.h"
#include "flow/nodes/types.h"
#include "media/objects/coco_classes.h"
#include "tasks/class_names.h"

namespace headroom::flow {
namespace {

const Texts result_names = {"classes", "boxes", "masks", "poses", "depth"};

ResultKind outside_result(const Parameters& parameters) {
  return static_cast<ResultKind>(index_in(result_names, parameters.get<std::string>("result")));
}

class OutsideModel final : public ModelNode {
 public:
  explicit OutsideModel(const NodeSetup& setup)
      : setup_(setup),
        most_in_flight_(setup_.parameters.get<size_t>("in_flight")),
        timeout_s_(setup_.parameters.get<double>("timeout")),
        goes_by_order_(setup_.parameters.get<std::string>("match") == "order"),
        link_(make_link(setup_)) {}

  Legend load(NodeModel& /*about*/) override {
    const Parameters& parameters = setup_.parameters;
    const auto wait_s = parameters.get<double>("wait");
    const int64_t end_ns = now_ns() + to_ns(wait_s);
    while (const Text missing = link_->missing()) {
      if (now_ns() > end_ns) throw MachineError("in {} s, it did not find {}", wait_s, *missing);
      if (!setup_.context.sleep_until(now_ns() + to_ns(0.02))) break;
    }
    // The other side may take a moment longer to find this one.
    setup_.context.sleep_until(now_ns() + to_ns(0.3));
    legend_ = {.kind = outside_result(parameters),
               .class_names = parameters.get<Texts>("class_names"),
               .depth_kind = depth_kind_named(parameters.get<std::string>("depth_kind"))};
    legend_.names_every_class = !legend_.class_names.empty();
    legend_.class_count = std::ssize(legend_.class_names);
    return legend_;
  }

  void run(Port& port) override {
    while (true) {
      const bool has_room = asked_.size() < most_in_flight_;
      std::optional<Packet> packet = asked_.empty() ? port.next()
                                     : has_room     ? port.next_by(0)
                                                    : std::nullopt;
      if (!packet && asked_.empty()) return;
      if (!packet) {
        listen(port, has_room ? 0.001 : 0.02);
      } else {
        const int64_t start_ns = now_ns();
        asked_.push_back({link_->send(*packet->frame), start_ns, std::move(*packet)});
      }
    }
  }

 private:
  struct Asked {
    int64_t key;
    int64_t start_ns;
    Packet packet;
    // Kept until those before it are settled, so that results leave in order.
    std::optional<Result> result = {};
    int64_t duration_ns = 0;
    bool is_settled = false;
  };

  void listen(Port& port, double timeout_s) {
    try {
      if (const auto reply = link_->receive(timeout_s)) settle(*reply);
    } catch (const InputError& error) {
      setup_.skip_malformed(error.what());
    }
    for (; !asked_.empty(); asked_.pop_front()) {
      Asked& first = asked_.front();
      if (!first.is_settled && to_seconds(now_ns() - first.start_ns) < timeout_s_) return;
      if (first.result) {
        port.deliver(std::move(first.packet), std::move(*first.result),
                     {.thread_ns = {first.duration_ns},
                      .concurrency = static_cast<int64_t>(most_in_flight_)});
        continue;
      }
      const int64_t id = first.packet.frame->id;
      port.lose(std::move(first.packet));
      if (first.is_settled) continue;
      if (goes_by_order_) {
        throw MachineError(
            "frame {} had no answer in {} s, so the order no longer tells whose an answer is", id,
            timeout_s_);
      }
      setup_.log(fmt::format("frame {} had no answer in {} s", id, timeout_s_));
    }
  }

  void settle(const RosLink::Reply& reply) {
    const int64_t end_ns = now_ns();
    auto* asked = find_where(asked_, [&](const Asked& one) {
      return !one.is_settled && (goes_by_order_ || one.key == reply.key);
    });
    if (asked == nullptr) {
      return setup_.log(
          "an answer is late, or has another stamp than its picture; see timeout and match");
    }
    asked->is_settled = true;
    asked->duration_ns = end_ns - asked->start_ns;
    asked->result = interpret(reply.read(asked->packet.frame->size()));
  }

  Result interpret(ros::ReceivedResult received) const {
    Result result = received.complete(legend_);
    if (legend_.kind == ResultKind::depth && result.depth.values.empty())
      throw InputError("it has no depth");
    for (Object& object : result.objects) {
      if (legend_.kind == ResultKind::masks && object.mask.runs.empty())
        throw InputError("it has an object with no mask");
      if (legend_.kind == ResultKind::poses && object.keypoints.empty())
        throw InputError("it has a person with no keypoints");
      if (legend_.names_every_class)
        object.label = label_of(result.legend->class_name(object.label));
    }
    if (legend_.names_every_class) result.legend.reset();
    return result;
  }

  int64_t label_of(const std::string& name) const {
    const Texts& names = legend_.class_names;
    auto found = std::ranges::find(names, name);
    if (found == names.end()) found = std::ranges::find(names, class_key(name), class_key);
    if (found != names.end()) return found - names.begin();
    if (const Count number = parse_integer(name); number >= 0 && *number < std::ssize(names))
      return *number;
    throw InputError("its class '{}' is not among class_names", name);
  }

  const NodeSetup& setup_;
  size_t most_in_flight_;
  double timeout_s_;
  bool goes_by_order_;
  std::unique_ptr<RosLink> link_;
  Legend legend_;
  std::deque<Asked> asked_;
};

void check_outside_model(const Parameters& parameters) {
  const bool by_topic = parameters.has("topic");
  if (std::ranges::count(std::array{by_topic, parameters.has("service"), parameters.has("action")},
                         true) != 1)
    throw InputError("it needs one of topic, service and action");
  if (by_topic != parameters.has("result_topic"))
    throw InputError("topic and result_topic go together");
  if (!by_topic && parameters.get<std::string>("match") == "order")
    throw InputError("match is for a topic; a service's answer tells whose it is");
  messages_of(parameters)
      .check_can_receive(outside_result(parameters),
                         by_topic ? ros::Transport::topic : ros::Transport::service);
}

}  // namespace

NodeType outside_model() {
  using enum ValueType;
  NodeType type = model_type<OutsideModel>(
      {"ROS2Model",
       "Someone else's ROS 2 node, which is sent each frame and measured as a model is.",
       {{"topic", text, "Where the node takes a sensor_msgs/Image."},
        {"result_topic", text, "The topic on which the node answers each image."},
        {"service", text,
         "The node's service, a headroom_msgs/srv/Infer, to use in place of a topic."},
        {"action", text,
         "The node's action, a headroom_msgs/action/Infer, to use in place of a topic."},
        {"result", text, "The kind of result that the node gives.", "boxes", one_of(result_names)},
        ros_messages_parameter(),
        qos_parameter("default"),
        {"match", text,
         "On a topic, an answer is of the picture whose stamp it has. order is for a node "
         "that stamps answers anew.",
         "stamp", one_of({"stamp", "order"})},
        {"in_flight", integer, "The most frames that the node is working on at once.", 1,
         between(1, 10)},
        seconds_parameter("timeout", "Seconds after which a frame counts as dropped.", 5),
        seconds_parameter("wait", "Seconds in which the node must be found.", 30),
        {"class_names", list_of(text),
         "The names of the node's classes in order, if it answers with numbers.", Json::array()},
        {"class_names_file", location,
         "A file that holds class_names, such as one with a name on each line."},
        {"depth_kind", text, "The kind of depth that the node gives.", "metric",
         one_of(depth_kind_names)}}});
  type.signature = [](const Parameters& parameters, const Signature& /*before*/) {
    return Signature{{{image_value}}, {}, {outside_result(parameters)}};
  };
  type.check = check_outside_model;
  type.prepare = [](Parameters& parameters, Progress& progress) {
    if (const Text file = parameters.find<std::string>("class_names_file"))
      parameters.set("class_names", load_class_names(fetch_file(parse_resource(*file), progress)));
  };
  return type;
}

}  // namespace headroom::flow
