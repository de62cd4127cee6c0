// Pictures or joints from a ROS 2 topic, live or in a bag. They keep their headers.
#include <set>

#include "base/resource/cache.h"
#include "flow/nodes/message_frames.h"
#include "flow/nodes/playback.h"
#include "flow/nodes/types.h"
#include "flow/ros/bag.h"
#include "flow/ros/state_messages.h"

namespace headroom::flow {
namespace {

const char* type_on_topic(const Parameters& parameters) {
  if (carries_joints(parameters)) return ros::joint_state_type;
  const auto topic = parameters.get<std::string>("topic");
  const bool is_compressed =
      parameters.find<bool>("compressed")
          .value_or(topic.ends_with("compressed") || topic.ends_with("compressedDepth"));
  return is_compressed ? ros::compressed_image_type : ros::image_type;
}

// Tells how long a message was under way. Once a stamp shows that its clock is not this machine's,
// as under simulated time, no later one is believed.
class TransportClock {
 public:
  explicit TransportClock(const NodeSetup& setup)
      : setup_(setup),
        trusts_stamps_(setup.parameters.get<std::string>("latency_from") == "stamp") {}

  int64_t transport_ns(int64_t age_ns) {
    constexpr int64_t skew_ns = to_ns(0.002);
    constexpr int64_t longest_ns = to_ns(10);
    if (trusts_stamps_ && (age_ns < -skew_ns || age_ns > longest_ns)) {
      trusts_stamps_ = false;
      setup_.log(
          fmt::format("a stamp is {:.3f} s {} this machine's clock, so latency counts from arrival",
                      to_seconds(std::abs(age_ns)), age_ns < 0 ? "ahead of" : "behind"));
    }
    return trusts_stamps_ ? std::max<int64_t>(age_ns, 0) : 0;
  }

 private:
  const NodeSetup& setup_;
  bool trusts_stamps_;
};

void read_topic(const NodeSetup& setup, const Emit& emit) {
  const char* type = type_on_topic(setup.parameters);
  const ros::Qos qos = ros::qos_named(setup.parameters.get<std::string>("qos"));
  const ros::Endpoint reader =
      setup.context.ros().subscribe(setup.parameters.get<std::string>("topic"), type, qos);
  MessageFrames frames(setup, reader.name());
  std::optional<ros::Endpoint> infos;
  if (frames.info_topic())
    infos = setup.context.ros().subscribe(*frames.info_topic(), ros::camera_info_type, qos);
  TransportClock clock(setup);
  bool is_silent = false;
  HeadroomSampleId last{};
  int64_t missed = 0;
  for (int64_t last_ns = now_ns(); !setup.context.is_stopping();) {
    const auto sample = reader.take(0.1);
    if (!sample) {
      // When a launch file ends, a publisher may leave a moment before this node does.
      if (last.sequence != 0 && !reader.is_matched() && now_ns() - last_ns > to_ns(2))
        setup.stats.is_lost = true;
      if (now_ns() - last_ns < to_ns(5) || std::exchange(is_silent, true)) continue;
      setup.log(fmt::format("waiting for a {} on {}{}", type, reader.name(),
                            reader.has_incompatible_peer()
                                ? ", whose publisher has another QoS; set qos to sensor_data"
                                : ""));
      continue;
    }
    const int64_t arrived_ns = now_ns();
    const int64_t arrived_at_ns = wall_clock_ns();
    if (ros::same_guid(last.writer, sample->id.writer))
      missed += std::max<int64_t>(0, sample->id.sequence - last.sequence - 1);
    last = sample->id;
    if (std::exchange(is_silent, false)) setup.log("receiving");
    while (const auto info = infos ? infos->take(0) : std::nullopt)
      frames.take_info(ros::bytes_of(*info));
    if (std::optional<Frame> frame = frames.frame_in(ros::bytes_of(*sample), type)) {
      frame->transport_ns = clock.transport_ns(arrived_at_ns - frame->header.value().stamp_ns());
      frame->captured_ns = arrived_ns - frame->transport_ns;
      frame->decode_ns = now_ns() - arrived_ns;
      frame->is_live = true;
      frame->missed = std::exchange(missed, 0);
      if (!emit(std::move(*frame))) return;
    }
    last_ns = now_ns();
  }
}

bool is_playable(const ros::BagTopic& topic, bool wants_joints) {
  if (wants_joints) return topic.type == ros::joint_state_type;
  return topic.type == ros::image_type || topic.type == ros::compressed_image_type;
}

bool is_named(const ros::BagTopic& topic, const Text& name) {
  return name && (topic.name == *name || topic.name == "/" + *name);
}

void ignore_damage(const std::string& /*damage*/) {}

std::string choose_topic(const fs::path& bag, const Parameters& parameters) {
  const Text wanted = parameters.find<std::string>("topic");
  const bool wants_joints = carries_joints(parameters);
  std::set<std::string> topics;
  const auto note = [&](const ros::BagMessage& message) {
    if (!is_playable(message.topic, wants_joints)) return true;
    const bool is_wanted = is_named(message.topic, wanted);
    if (is_wanted) topics.clear();
    topics.insert(message.topic.name);
    return !is_wanted;
  };
  const bool is_found = !ros::read_bag(bag, {note, ignore_damage});
  if (is_found || (!wanted && topics.size() == 1)) return *topics.begin();
  const char* content = wants_joints ? joints_value : "pictures";
  if (topics.empty()) throw InputError("{} has no topic of {}", bag.string(), content);
  throw InputError("{} has {} on {}; set topic to one of those", bag.string(), content,
                   join({topics.begin(), topics.end()}));
}

void play_bag(const NodeSetup& setup, const Emit& emit) {
  const auto topic = setup.parameters.get<std::string>("topic");
  const fs::path bag = setup.parameters.get<std::string>("path");
  const bool wants_joints = carries_joints(setup.parameters);
  MessageFrames frames(setup, topic);
  const auto takes_info = [&](const ros::BagMessage& message) {
    if (message.topic.type != ros::camera_info_type ||
        !is_named(message.topic, frames.info_topic()))
      return false;
    frames.take_info(message.bytes);
    return true;
  };
  // The first pictures may be logged before their CameraInfo.
  int pictures_left = 30;
  const auto look_ahead = [&](const ros::BagMessage& message) {
    return !takes_info(message) && (message.topic.name != topic || --pictures_left > 0);
  };
  if (frames.info_topic()) ros::read_bag(bag, {look_ahead, ignore_damage});
  const auto pass = [&](const ros::BagMessage& message) {
    if (takes_info(message) || message.topic.name != topic ||
        !is_playable(message.topic, wants_joints))
      return !setup.context.is_stopping();
    std::optional<Frame> frame = frames.frame_in(message.bytes, message.topic.type);
    if (!frame) return true;
    frame->logged_ns = message.logged_ns;
    return emit(std::move(*frame));
  };
  ros::read_bag(bag, {pass, std::bind_front(&NodeSetup::skip_malformed, &setup)});
}

}  // namespace

NodeType topic_source() {
  return with_message_frames(
      {{"ROS2Topic",
        "Pictures, depth or joints from a ROS 2 topic.",
        {required_text("topic", "A topic of sensor_msgs/Image, CompressedImage or JointState."),
         switch_parameter("compressed",
                          "Whether the topic carries CompressedImage. By default it does if its "
                          "name ends in compressed or compressedDepth.",
                          nullptr),
         qos_parameter("sensor_data"),
         {"latency_from", ValueType::text,
          "arrival is for a sender whose clock is not in step with this machine's.", "stamp",
          one_of({"stamp", "arrival"})}}},
       Role::source,
       read_topic});
}

NodeType bag_source() {
  NodeType type = with_message_frames(
      recording({"ROS2Bag",
                 "Pictures, depth or joints from a ROS 2 bag in MCAP or SQLite.",
                 {required_text("path", "The bag's folder, or one file.", ValueType::location),
                  {"topic", ValueType::text,
                   "The topic to play. By default it is the bag's only topic of pictures."}}},
                play_bag));
  type.prepare = [](Parameters& parameters, Progress& progress) {
    const Resource bag = parse_resource(parameters.get<std::string>("path"));
    const fs::path path = fs::is_directory(bag.path) ? bag.path : fetch_file(bag, progress);
    parameters.set("content", carries_joints(parameters) ? joints_value : "pictures");
    parameters.set("path", path);
    parameters.set("topic", choose_topic(path, parameters));
  };
  return type;
}

}  // namespace headroom::flow
