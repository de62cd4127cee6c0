#include "flow/nodes/ros_topics.h"

#include "flow/ros/result_messages.h"
#include "flow/ros/state_messages.h"

namespace headroom::flow {
namespace {

// Returns a name as a part of a topic's.
std::string topic_part(const std::string& name) {
  std::string part = lower(name);
  std::ranges::replace_if(part, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return part.empty() || std::isdigit(static_cast<unsigned char>(part[0])) != 0 ? "_" + part : part;
}

// By REP 118, an image on a topic called depth is in metres.
const char* depth_topic(DepthKind kind) {
  return std::array{"depth", "relative_depth", "relative_inverse_depth"}.at(
      static_cast<size_t>(kind));
}

RosTopics::Write of_result(void (*write)(ros::Writer&, const ros::Header&, const Result&)) {
  return [write](auto& out, const auto& header, const Packet& packet) {
    write(out, header, *packet.result);
  };
}

RosTopics::Write as_image(auto make) {
  return [make](auto& out, const auto& header, const Packet& packet) {
    ros::write_image(out, header, make(*packet.result, packet.frame->size()));
  };
}

}  // namespace

NodeType with_ros_topics(NodeType sink) {
  sink.parameters =
      ParameterSpecs{
          {"topic", ValueType::text,
           "Replaces the input node's name in the topics, or goes before it if there are several "
           "inputs."},
          {"frame_id", ValueType::text,
           "The messages' frame_id. By default it is the incoming header's, or else the source's "
           "name."},
          {"calibration", ValueType::location,
           "The YAML of ROS's camera_calibration, for CameraInfo, which is sent only with one."}} +
      sink.parameters;
  sink.uses = {{text_value, ValueKind::text}, {"", ValueKind::tensor}};
  sink.accepts.push_back(ResultKind::values);
  sink.prepare = prepare_calibration;
  return sink;
}

RosTopics::RosTopics(const NodeSetup& setup, const ros::MessageSet& messages)
    : setup_(setup), messages_(messages) {
  if (const Text file = setup.parameters.find<std::string>("calibration"))
    calibration_ = ros::Calibration::load(*file);
  const Text topic = setup.parameters.find<std::string>("topic");
  const bool has_one_node =
      all_of(setup.inputs, [&](const Input& one) { return one.node == setup.inputs[0].node; });
  for (; input_ < setup.inputs.size(); ++input_) {
    const Input& input = setup.inputs[input_];
    std::string base = !topic         ? topic_part(input.node)
                       : has_one_node ? *topic
                                      : *topic + "/" + topic_part(input.node);
    if (input.name != input.node) base += "/" + topic_part(input.source);
    if (!input.legend) {
      add_frames(base);
      continue;
    }
    const ResultKind kind = input.legend->kind;
    add_values(base, *input.legend);
    if (kind == ResultKind::values) continue;
    if (messages.write_frame_with_result == nullptr) {
      add_objects(base, *input.legend);
      continue;
    }
    add(base, messages.result_type(kind),
        [&messages](auto& out, const auto& header, const Packet& packet) {
          messages.write_frame_with_result(out, header, *packet.frame->image, packet.frame->id,
                                           *packet.result);
        });
  }
}

void RosTopics::add(std::string name, std::string type, Write write, Content content) {
  if (contains(topics_, name, &Topic::name))
    throw InputError("two of its inputs would share the topic {}; rename one", name);
  topics_.push_back({input_, std::move(name), std::move(type), std::move(write), content});
}

void RosTopics::add_frames(const std::string& base) {
  // A set whose results hold their frames has a single topic for each input.
  const bool has_one_topic = messages_.write_frame_with_result != nullptr;
  add(
      has_one_topic ? base : base + "/image_raw", ros::image_type,
      [](auto& out, const auto& header, const Packet& packet) {
        const Frame& frame = *packet.frame;
        frame.is_depth ? ros::write_image(out, header, *frame.depth())
                       : ros::write_image(out, header, *frame.image);
      },
      Content::raw_picture);
  if (has_one_topic) return;
  add(
      base + "/image_raw/compressed", ros::compressed_image_type,
      [](auto& out, const auto& header, const Packet& packet) {
        ros::write_compressed_image(out, header, *packet.frame->image);
      },
      Content::compressed_picture);
  // Subscribers would take a matrix of zeros for the camera's.
  if (!calibration_) return;
  add(base + "/camera_info", ros::camera_info_type,
      [this](auto& out, const auto& header, const Packet& /*packet*/) {
        ros::write_camera_info(out, header, *calibration_);
      });
}

void RosTopics::add_values(const std::string& base, const Legend& legend) {
  for (const ValueSpec& output : legend.outputs) {
    const std::string name = base + "/" + topic_part(output.name);
    if (output.kind == ValueKind::text) {
      add(name, ros::text_type, [output](auto& out, const auto& /*header*/, const Packet& packet) {
        out.text(trim(packet.result->others.get<std::string>(output.name)));
      });
    } else if (output.kind == ValueKind::tensor) {
      add(name, ros::array_type, [output](auto& out, const auto& /*header*/, const Packet& packet) {
        ros::write_array(out, packet.result->others.get<Tensor>(output.name));
      });
    }
  }
}

void RosTopics::add_objects(const std::string& base, const Legend& legend) {
  using enum ResultKind;
  const ResultKind kind = legend.kind;
  if (kind == regions && legend.class_count > 256)
    throw InputError("a mono8 image cannot tell {} classes apart", legend.class_count);
  if (kind == depth)
    return add(base + "/" + depth_topic(legend.depth_kind), ros::image_type,
               as_image(ros::depth_at));
  if (kind == classes)
    return add(base + "/classification", ros::classification_type,
               of_result(ros::write_classification));
  add(base + "/detections", ros::detections_type, of_result(ros::write_detections));
  if (legend.has_attributes)
    add(base + "/attributes", ros::detections_type, of_result(ros::write_attributes));
  if (kind == masks) add(base + "/masks", ros::image_type, as_image(ros::label_image));
  if (kind == regions) add(base + "/classes", ros::image_type, as_image(ros::label_image));
  if (kind == poses) add(base + "/keypoints", ros::keypoints_type, of_result(ros::write_keypoints));
}

void RosTopics::check(const Packet& packet) const {
  if (calibration_ && !packet.result && calibration_->size != packet.frame->size())
    throw InputError("the calibration is for pictures of {}x{}, and these are {}x{}",
                     calibration_->size.width, calibration_->size.height,
                     packet.frame->size().width, packet.frame->size().height);
}

std::string RosTopics::message_for(const Topic& topic, const Packet& packet) const {
  ros::Header header = packet.frame->header.value();
  if (const Text frame_id = setup_.parameters.find<std::string>("frame_id"))
    header.frame_id = *frame_id;
  ros::Writer out;
  topic.write(out, header, packet);
  return out.take();
}

}  // namespace headroom::flow
