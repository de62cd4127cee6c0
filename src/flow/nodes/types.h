// This header declares each type of node, and what several of them have in common.
#pragma once

#include "flow/nodes/node.h"
#include "flow/ros/message_set.h"

namespace headroom::flow {

NodeType camera_source();
NodeType gstreamer_source();
NodeType video_source();
NodeType rtsp_source();
NodeType folder_source();
NodeType topic_source();
NodeType bag_source();
NodeType pattern_source();
NodeType audio_file_source();
NodeType microphone_source();
NodeType text_file_source();
NodeType dataset_source();
NodeType join_source();

NodeType outside_model();
NodeType tracker_node();
NodeType distance_node();
NodeType python_node();
NodeType plugin_node();

NodeType viewer_sink();
NodeType video_sink();
NodeType gstreamer_sink();
NodeType lines_sink();
NodeType text_sink();
NodeType audio_sink();
NodeType publisher_sink();
NodeType recorder_sink();
NodeType printer_sink();
NodeType score_sink();

// Returns the source that reads this device, URL, folder, file or pipeline.
Block source_for(const std::string& location);

inline auto giving(const ValueSpec& value) {
  return [value](const Parameters&) { return std::vector{value}; };
}

template <typename Concrete>
NodeType model_type(BlockType block) {
  NodeType type{std::move(block), Role::model};
  type.make_model = [](const NodeSetup& setup) { return std::make_unique<Concrete>(setup); };
  return type;
}

template <typename Concrete>
NodeType sink_type(BlockType block) {
  NodeType type{std::move(block), Role::sink};
  type.make_sink = [](const NodeSetup& setup) { return std::make_unique<Concrete>(setup); };
  return type;
}

inline ParameterSpec required_text(std::string name, std::string help,
                                   ValueType type = ValueType::text) {
  return {std::move(name), type, std::move(help), mandatory()};
}

inline ParameterSpec side_parameter(std::string name, std::string help, Json usual = nullptr) {
  return {std::move(name), ValueType::integer, std::move(help), std::move(usual),
          between(2, 16384)};
}

inline ParameterSpec rate_parameter(std::string help) {
  return {"rate", ValueType::number, std::move(help), between(0.01, 1e5)};
}

inline ParameterSpec seconds_parameter(std::string name, std::string help, double usual) {
  return {std::move(name), ValueType::number, std::move(help), usual, between(0.001, 1e6)};
}

inline ParameterSpec switch_parameter(std::string name, std::string help, Json usual = false) {
  return {std::move(name), ValueType::boolean, std::move(help), std::move(usual)};
}

inline ParameterSpec ros_messages_parameter() {
  ParameterSpec spec = {"messages", ValueType::text,
                        "The set of message types. standard is ROS 2's and Headroom's.",
                        ros::message_sets().front().name};
  for (const ros::MessageSet& set : ros::message_sets()) spec.choices.emplace_back(set.name);
  return spec;
}

// Returns the set that a node's `ros_messages_parameter` names.
inline const ros::MessageSet& messages_of(const Parameters& parameters) {
  return *find_in(ros::message_sets(), parameters.get<std::string>("messages"),
                  [](const ros::MessageSet& set) { return std::string(set.name); });
}

inline ParameterSpec qos_parameter(const char* usual) {
  return {"qos", ValueType::text,
          "default is reliable, and sensor_data is best effort. A reliable subscriber "
          "hears only reliable publishers.",
          usual, one_of({"default", "sensor_data"})};
}

// Makes a node's `calibration` a local file, and refuses one that is none.
void prepare_calibration(Parameters& parameters, Progress& progress);

// Returns the size in `width` and `height`, if they are set. Refuses one without the other.
inline std::optional<Size> size_in(const Parameters& parameters) {
  if (parameters.has("width") != parameters.has("height"))
    throw InputError("width and height go together");
  if (!parameters.has("width")) return {};
  return Size{parameters.get<int>("width"), parameters.get<int>("height")};
}

// Runs the model on a frame ahead of the flow's own. Throws if there is no result.
using Ask = std::function<std::shared_ptr<const Result>(Frame)>;

// Makes a model answer requests too, as a ROS 2 service.
std::unique_ptr<ros::Server> serve_model(const NodeSetup& setup, const Legend& legend, Ask ask);

// Returns the `location` of each element of this kind in a GStreamer pipeline, such as filesink.
std::vector<fs::path> locations_in(const std::string& pipeline, const std::string& element);

// Returns the files that a location such as `clip%05d.mp4` stands for, as far as they exist.
std::vector<fs::path> files_matching(const fs::path& location);

}  // namespace headroom::flow
