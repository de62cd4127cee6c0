// Pictures from a ROS 2 topic, live or in a bag. They keep their headers.
#include <set>

#include "base/mapping.h"
#include "base/resource/cache.h"
#include "base/text.h"
#include "flow/nodes/playback.h"
#include "flow/nodes/types.h"
#include "flow/ros/mcap.h"

namespace headroom::flow {
namespace {

std::optional<Frame> frame_in(const NodeSetup& setup, std::string_view message,
                              bool is_compressed) {
  try {
    auto [header, image] = ros::read_picture(message, is_compressed);
    Frame frame = frame_of(std::move(image));
    frame.header = std::move(header);
    return frame;
  } catch (const InputError& error) {
    setup.skip_malformed(error.what());
    return {};
  }
}

void read_topic(const NodeSetup& setup, const Emit& emit) {
  const auto topic = setup.parameters.get<std::string>("topic");
  const bool is_compressed =
      setup.parameters.find<bool>("compressed").value_or(topic.ends_with("compressed"));
  const char* type = is_compressed ? ros::compressed_image_type : ros::image_type;
  const ros::Endpoint reader = setup.context.ros().subscribe(
      topic, type, ros::qos_named(setup.parameters.get<std::string>("qos")));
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
    // The stamp is by another clock, which may be off or may step.
    const int64_t arrived_ns = now_ns();
    if (ros::same_guid(last.writer, sample->id.writer))
      missed += std::max<int64_t>(0, sample->id.sequence - last.sequence - 1);
    last = sample->id;
    if (std::exchange(is_silent, false)) setup.log("receiving");
    if (std::optional<Frame> frame = frame_in(setup, ros::bytes_of(*sample), is_compressed)) {
      frame->captured_ns = arrived_ns;
      frame->decode_ns = now_ns() - arrived_ns;
      frame->is_live = true;
      frame->missed = std::exchange(missed, 0);
      if (!emit(std::move(*frame))) return;
    }
    last_ns = now_ns();
  }
}

bool visit_bag(const fs::path& bag, const ros::BagVisitor& visitor) {
  return all_of(ros::bag_files(bag), [&](const fs::path& file) {
    const Mapping mapping = Mapping::read_only(file);
    try {
      return ros::read_mcap(mapping.view(), visitor);
    } catch (const InputError& error) {
      throw InputError("cannot read {}: {}", file.string(), error.what());
    }
  });
}

bool has_pictures(const ros::BagTopic& topic) {
  return topic.type == ros::image_type || topic.type == ros::compressed_image_type;
}

std::string choose_topic(const fs::path& bag, const Text& wanted) {
  std::set<std::string> topics;
  const auto look = [&](const ros::BagMessage& message) {
    const std::string& name = message.topic.name;
    if (has_pictures(message.topic)) topics.insert(name);
    return !wanted || !(topics.contains(*wanted) || topics.contains("/" + *wanted));
  };
  if (!visit_bag(bag, {look, [](const std::string& /*damage*/) {}}))
    return topics.contains(*wanted) ? *wanted : "/" + *wanted;
  if (topics.empty()) throw InputError("{} has no topic of pictures", bag.string());
  if (!wanted && topics.size() == 1) return *topics.begin();
  throw InputError("{} has pictures on {}; set topic to one of those", bag.string(),
                   join({topics.begin(), topics.end()}));
}

void read_bag(const NodeSetup& setup, const Emit& emit) {
  const auto topic = setup.parameters.get<std::string>("topic");
  const auto pass = [&](const ros::BagMessage& message) {
    if (message.topic.name != topic || !has_pictures(message.topic))
      return !setup.context.is_stopping();
    std::optional<Frame> frame =
        frame_in(setup, message.bytes, message.topic.type == ros::compressed_image_type);
    if (!frame) return true;
    frame->logged_ns = message.logged_ns;
    return emit(std::move(*frame));
  };
  visit_bag(setup.parameters.get<std::string>("path"),
            {pass, std::bind_front(&NodeSetup::skip_malformed, &setup)});
}

}  // namespace

NodeType topic_source() {
  return {{"ROS2Topic",
           "Pictures from a ROS 2 topic. They count as captured when they arrive.",
           {required_text("topic", "A topic of sensor_msgs/Image or CompressedImage."),
            switch_parameter("compressed",
                             "Whether the topic carries CompressedImage. By default it does if its "
                             "name ends in compressed.",
                             nullptr),
            qos_parameter("sensor_data")}},
          Role::source,
          read_topic};
}

NodeType bag_source() {
  NodeType type =
      recording({"ROS2Bag",
                 "Pictures from a ROS 2 bag in MCAP.",
                 {required_text("path", "The bag's folder, or one file.", ValueType::location),
                  {"topic", ValueType::text,
                   "The topic to play. By default it is the bag's only topic of pictures."}}},
                read_bag);
  type.prepare = [](Parameters& parameters, Progress& progress) {
    const Resource bag = parse_resource(parameters.get<std::string>("path"));
    const fs::path path = fs::is_directory(bag.path) ? bag.path : fetch_file(bag, progress);
    parameters.set("path", path);
    parameters.set("topic", choose_topic(path, parameters.find<std::string>("topic")));
  };
  return type;
}

}  // namespace headroom::flow
