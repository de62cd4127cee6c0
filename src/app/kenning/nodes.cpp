// Kenning's data providers and output collectors become the nodes that do their jobs.
#include "app/kenning/types.h"
#include "flow/nodes/types.h"

namespace headroom::kenning {
namespace {

using flow::node_block;
using flow::required_text;
using flow::side_parameter;
using Kinds = std::vector<ResultKind>;

ParameterSpecs topic_parameters(Json usual_topic = nullptr) {
  ParameterSpec topic = required_text("topic_name", "The topic.");
  topic.required = usual_topic.is_null();
  topic.default_value = std::move(usual_topic);
  return {
      topic,
      {"node_name", ValueType::text, "A flow is one ROS node, and the first of these names it."}};
}

TranslatedType camera_provider() {
  return {{"CameraDataProvider",
           "Kenning's name for a Camera, a Video or an RTSP stream.",
           {required_text("video_file_path", "The device, the file or the URL.")}},
          [](const Parameters& given) {
            return flow::source_for(given.get<std::string>("video_file_path"));
          }};
}

TranslatedType topic_provider(const char* name) {
  return {{name, "Kenning's name for a ROS2Topic.", topic_parameters()},
          [](const Parameters& given) {
            return node_block("ROS2Topic", {{"topic", given.get<Json>("topic_name")}});
          }};
}

TranslatedType live_visualizer(const char* name, Kinds kinds, ParameterSpecs own = {}) {
  const auto translate = [](const Parameters& given) {
    return node_block("Viewer", {{"threshold", given.json().value("score_threshold", Json())}});
  };
  return {{name, "Kenning's name for a Viewer.", std::move(own)}, translate, std::move(kinds)};
}

TranslatedType saving_visualizer(const char* name, Kinds kinds) {
  const ParameterSpecs own = {
      flow::switch_parameter("save_to_file", "Write a video file in place of showing the viewer."),
      {"save_path", ValueType::text, "The video's file."},
      side_parameter("output_width", "Of the video."),
      side_parameter("output_height", "Of the video.")};
  const auto translate = [](const Parameters& given) {
    if (!given.get<bool>("save_to_file")) return node_block("Viewer", Json::object());
    if (!given.has("save_path")) throw InputError("save_to_file needs save_path");
    return node_block("VideoWriter", {{"path", given.get<Json>("save_path")},
                                      {"width", given.get<Json>("output_width")},
                                      {"height", given.get<Json>("output_height")}});
  };
  return {
      {name, "Kenning's name for a Viewer, or a VideoWriter.", own}, translate, std::move(kinds)};
}

TranslatedType recorder(const char* name, Kinds kinds) {
  ParameterSpec rate = flow::rate_parameter("Frames a second.");
  rate.name = "output_framerate";
  const ParameterSpecs own = {{"output_file", ValueType::text, "The file.", "out.mp4"},
                              side_parameter("video_width", "By default the frame's."),
                              side_parameter("video_height", "By default the frame's."),
                              rate};
  const auto translate = [](const Parameters& given) {
    return node_block("VideoWriter", {{"path", given.get<Json>("output_file")},
                                      {"width", given.get<Json>("video_width")},
                                      {"height", given.get<Json>("video_height")},
                                      {"rate", given.get<Json>("output_framerate")},
                                      {"depth_opacity", 1}});
  };
  return {{name, "Kenning's name for a VideoWriter.", own}, translate, std::move(kinds)};
}

TranslatedType name_printer(Kinds kinds) {
  const ParameterSpec names = {"classification_class_names", list_of(ValueType::text),
                               "Class names to print in place of the model's."};
  const auto translate = [](const Parameters& given) {
    return node_block("Printer", {{"class_names", given.get<Json>("classification_class_names")}});
  };
  return {{"NamePrinter", "Kenning's name for a Printer.", {names}}, translate, std::move(kinds)};
}

TranslatedType topic_collector(const char* name, Kinds kinds, Json usual_topic = nullptr) {
  const auto translate = [](const Parameters& given) {
    return node_block("ROS2Publisher",
                      {{"topic", given.get<Json>("topic_name")}, {"messages", "kenning"}});
  };
  return {{name, "Kenning's name for a ROS2Publisher of its messages.",
           topic_parameters(std::move(usual_topic))},
          translate,
          std::move(kinds)};
}

}  // namespace

const Registry<TranslatedType>& node_types() {
  using enum ResultKind;
  static const Registry<TranslatedType> types = {
      camera_provider(),
      topic_provider("ROS2CameraNodeDataProvider"),
      topic_provider("ROS2SegmentationDataProvider"),
      saving_visualizer("DetectionVisualizer", {boxes, masks, poses}),
      saving_visualizer("PoseVisualizer", {poses}),
      live_visualizer("RealTimeDetectionVisualizer", {boxes, masks, poses}),
      live_visualizer("RealTimeSegmentationVisualizer", {masks},
                      {{"score_threshold", ValueType::number,
                        "The score that the page's filter starts at.", between(0, 1)}}),
      live_visualizer("RealTimeClassificationVisualizer", {classes}),
      recorder("VideoRecorder", {boxes, masks, poses, depth}),
      recorder("DepthVideoRecorder", {depth}),
      name_printer({classes, boxes, masks, poses}),
      topic_collector("ROS2YolactOutputCollector", {masks}),
      topic_collector("ROS2PoseOutputCollector", {poses}),
      topic_collector("ROS2DinoV2OutputCollector", {depth}, "depth_frame")};
  return types;
}

Text ros_node_name(const Node& entry) {
  const Node* parameters = entry.find("parameters");
  const Node* name = parameters != nullptr ? parameters->find_given("node_name") : nullptr;
  return name != nullptr ? name->text : Text();
}

void drop_open_batch(Node& scenario) {
  const Node* runtime = scenario.find("runtime");
  if (runtime == nullptr || runtime->find("parameters") == nullptr) return;
  std::erase_if(child_of(child_of(scenario, "runtime", ""), "parameters", "").children,
                [](const Node& one) { return one.key == "batch_size" && one.text == "-1"; });
}

}  // namespace headroom::kenning
