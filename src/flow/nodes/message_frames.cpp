#include "flow/nodes/message_frames.h"

#include "flow/ros/state_messages.h"

namespace headroom::flow {

bool carries_joints(const Parameters& parameters) {
  if (const Text content = parameters.find<std::string>("content")) return content == joints_value;
  return parameters.has("joints") ||
         parameters.find<std::string>("topic").value_or("").ends_with("joint_states");
}

NodeType with_message_frames(NodeType source) {
  using enum ValueType;
  source.parameters =
      source.parameters +
      ParameterSpecs{
          {"content", text, "By default it is joints if the topic's name ends in joint_states.",
           one_of({"pictures", joints_value})},
          {"camera_info", text,
           "The topic of the pictures' CameraInfo. By default the one beside them."},
          {"joints", list_of(text),
           "The joints to take, in this order. By default those of the first message."},
          {"joint_fields", list_of(text),
           "What to take of them: the first of all joints, and then the next.",
           Json::array({ros::joint_fields[0]}), one_of(ros::joint_fields)}};
  source.gives = [](const Parameters& parameters) -> std::vector<ValueSpec> {
    if (carries_joints(parameters)) return {{joints_value, ValueKind::tensor}};
    return {{image_value}, {depth_value, ValueKind::plane, true}};
  };
  return source;
}

MessageFrames::MessageFrames(const NodeSetup& setup, const std::string& topic)
    : setup_(setup), joints_(setup.parameters.find<Texts>("joints").value_or(Texts())) {
  Texts parts = split(topic, '/');
  if (parts.size() > 2 && parts.back().starts_with("compressed")) parts.pop_back();
  is_rectified_ = contains(std::exchange(parts.back(), "camera_info"), "rect");
  if (!carries_joints(setup.parameters))
    info_topic_ = setup.parameters.find<std::string>("camera_info").value_or(join(parts, "/"));
}

void MessageFrames::take_info(std::string_view message) {
  try {
    ros::Reader in(message);
    const auto calibration = ros::Calibration::read(in, is_rectified_);
    calibration_ = calibration ? std::make_shared<const ros::Calibration>(*calibration) : nullptr;
  } catch (const InputError& error) {
    setup_.skip_malformed(error.what());
  }
}

// A publisher may list its joints in any order, so they are taken by name.
Frame MessageFrames::joints_in(std::string_view message) {
  ros::Reader in(message);
  const ros::JointState state = ros::JointState::read(in);
  if (joints_.empty()) {
    joints_ = state.names;
    setup_.log("its joints are " + join(joints_));
  }
  return {.header = state.header,
          .values = std::make_shared<const Values>(
              joints_value, state.select(joints_, setup_.parameters.get<Texts>("joint_fields")))};
}

Frame MessageFrames::picture_in(std::string_view message, bool is_compressed) const {
  auto [header, image, depth] = ros::read_picture(message, is_compressed);
  Frame frame{std::move(image)};
  frame.calibration = calibration_;
  if (!depth.values.empty()) {
    frame.values = std::make_shared<const Values>(depth_value, std::move(depth));
    frame.depth_frame_id = header.frame_id;
    frame.is_depth = true;
  }
  frame.header = std::move(header);
  return frame;
}

std::optional<Frame> MessageFrames::frame_in(std::string_view message, std::string_view type) {
  try {
    return type == ros::joint_state_type ? joints_in(message)
                                         : picture_in(message, type == ros::compressed_image_type);
  } catch (const InputError& error) {
    setup_.skip_malformed(error.what());
    return {};
  }
}

}  // namespace headroom::flow
