#include "base/resource/cache.h"
#include "base/text.h"
#include "flow/nodes/types.h"
#include "flow/ros/result_messages.h"

namespace headroom::flow {
namespace {

// A node's name as a part of a topic's.
std::string topic_part(const std::string& name) {
  std::string part = lower(name);
  std::ranges::replace_if(part, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return std::isdigit(static_cast<unsigned char>(part.at(0))) != 0 ? "_" + part : part;
}

// By REP 118, an image on a topic called depth is in metres.
const char* depth_topic(DepthKind kind) {
  return std::array{"depth", "relative_depth", "relative_inverse_depth"}.at(
      static_cast<size_t>(kind));
}

class PublisherSink final : public Sink {
 public:
  explicit PublisherSink(const NodeSetup& setup) : Sink(setup) {
    const Parameters& parameters = setup_.parameters;
    if (const Text file = parameters.find<std::string>("calibration"))
      calibration_ = ros::Calibration::load(*file);
    const Text topic = parameters.find<std::string>("topic");
    for (const auto& [name, legend, wrapper] : setup_.inputs) {
      const std::string base = !topic                      ? topic_part(name)
                               : setup_.inputs.size() == 1 ? *topic
                                                           : *topic + "/" + topic_part(name);
      topics_.emplace_back();
      if (!legend) {
        add_frames(base);
      } else if (legend->kind == ResultKind::values) {
        add_text(base);
      } else if (bundles_frames()) {
        add_frame_with_result(base, legend->kind);
      } else {
        add_result(base, *legend);
      }
    }
  }

  // A message that nobody listens for is not even made.
  void take(const Packet& packet) override {
    if (calibration_ && !packet.result && calibration_->size != packet.frame->size())
      throw InputError("the calibration is for pictures of {}x{}, and these are {}x{}",
                       calibration_->size.width, calibration_->size.height,
                       packet.frame->size().width, packet.frame->size().height);
    ros::Header header = packet.frame->header.value();
    if (const Text frame_id = setup_.parameters.find<std::string>("frame_id"))
      header.frame_id = *frame_id;
    for (Topic& topic : topics_.at(packet.input)) {
      if (!topic.has_warned && topic.writer.has_incompatible_peer()) {
        topic.has_warned = true;
        setup_.log(fmt::format("a subscriber of {} asks for another QoS, and gets nothing",
                               topic.writer.name()));
      }
      if (!topic.writer.is_matched()) continue;
      ros::Writer out;
      topic.write(out, header, packet);
      topic.writer.write(out.take());
    }
  }

  void finish(FlowNode& /*node*/, Record& /*record*/) override {
    for (const auto& of_input : topics_) {
      for (const Topic& topic : of_input) topic.writer.flush();
    }
  }

 private:
  using Write = std::function<void(ros::Writer&, const ros::Header&, const Packet&)>;

  struct Topic {
    ros::Endpoint writer;
    Write write;
    bool has_warned = false;
  };

  void add(const std::string& name, const std::string& type, Write write) {
    const ros::Qos qos = ros::qos_named(setup_.parameters.get<std::string>("qos"));
    topics_.back().push_back({setup_.context.ros().publish(name, type, qos), std::move(write)});
    setup_.context.tell(fmt::format("{}: publishing {} ({})", setup_.name,
                                    topics_.back().back().writer.name(), type));
  }

  // Such messages hold the frame with the result, and each input has a single topic.
  bool bundles_frames() const {
    return messages_of(setup_.parameters).write_frame_with_result != nullptr;
  }

  void add_frames(const std::string& base) {
    add(bundles_frames() ? base : base + "/image_raw", ros::image_type,
        [](auto& out, const auto& header, const Packet& packet) {
          ros::write_image(out, header, *packet.frame->image);
        });
    if (bundles_frames()) return;
    add(base + "/image_raw/compressed", ros::compressed_image_type,
        [](auto& out, const auto& header, const Packet& packet) {
          ros::write_compressed_image(out, header, *packet.frame->image);
        });
    // Subscribers would take a matrix of zeros for the camera's.
    if (!calibration_) return;
    add(base + "/camera_info", ros::camera_info_type,
        [this](auto& out, const auto& header, const Packet& /*packet*/) {
          ros::write_camera_info(out, header, *calibration_);
        });
  }

  void add_text(const std::string& base) {
    add(base + "/text", "std_msgs/msg/String",
        [](auto& out, const auto& /*header*/, const Packet& packet) {
          out.text(trim(packet.result->others.get<std::string>(text_value)));
        });
  }

  void add_frame_with_result(const std::string& topic, ResultKind kind) {
    const ros::MessageSet& messages = messages_of(setup_.parameters);
    add(topic, messages.result_type(kind),
        [&messages](auto& out, const auto& header, const Packet& packet) {
          messages.write_frame_with_result(out, header, *packet.frame->image, packet.frame->id,
                                           *packet.result);
        });
  }

  void add_result(const std::string& base, const Legend& legend) {
    const ResultKind kind = legend.kind;
    const auto of_result = [](auto write) {
      return [write](auto& out, const auto& header, const Packet& packet) {
        write(out, header, *packet.result);
      };
    };
    const auto as_image = [](auto make) {
      return [make](auto& out, const auto& header, const Packet& packet) {
        ros::write_image(out, header, make(*packet.result, packet.frame->size()));
      };
    };
    using enum ResultKind;
    if (kind == regions && legend.class_count > 256)
      throw InputError("a mono8 image cannot tell {} classes apart", legend.class_count);
    if (kind == depth)
      return add(base + "/" + depth_topic(legend.depth_kind), ros::image_type,
                 as_image(ros::depth_at));
    if (kind == classes)
      return add(base + "/classification", ros::classification_type,
                 of_result(ros::write_classification));
    add(base + "/detections", ros::detections_type, of_result(ros::write_detections));
    if (kind == masks) add(base + "/masks", ros::image_type, as_image(ros::label_image));
    if (kind == regions) add(base + "/classes", ros::image_type, as_image(ros::label_image));
    if (kind == poses)
      add(base + "/keypoints", ros::keypoints_type, of_result(ros::write_keypoints));
  }

  std::optional<ros::Calibration> calibration_;
  // By input.
  std::vector<std::vector<Topic>> topics_;
};

}  // namespace

NodeType publisher_sink() {
  NodeType type = sink_type<PublisherSink>(
      {"ROS2Publisher",
       "Publishes frames and results on ROS 2 topics, each under the name of its node.",
       {{"topic", ValueType::text,
         "Replaces the input node's name in the topics, or goes before it if there are several "
         "inputs."},
        qos_parameter("default"),
        ros_messages_parameter(),
        {"frame_id", ValueType::text,
         "The frame_id to publish. By default it is the incoming header's, or else the source's "
         "name."},
        {"calibration", ValueType::location,
         "The YAML of ROS's camera_calibration, for CameraInfo, which is published only with "
         "one."}}});
  type.uses = {text_value, ValueKind::text};
  type.accepts.push_back(ResultKind::values);
  type.prepare = [](Parameters& parameters, Progress& progress) {
    const Text location = parameters.find<std::string>("calibration");
    if (!location) return;
    const fs::path file = fetch_file(parse_resource(*location), progress);
    ros::Calibration::load(file);
    parameters.set("calibration", file);
  };
  return type;
}

}  // namespace headroom::flow
