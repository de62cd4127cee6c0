// Kenning's data providers and output collectors, each as the node of Headroom's that does its job.
#include "flow/nodes/types.h"

namespace headroom::flow {
namespace {

using Translate = std::function<Block(const Parameters&)>;
using Kinds = std::vector<ResultKind>;

ParameterSpecs inert(std::initializer_list<const char*> names, const char* reason) {
  ParameterSpecs specs;
  for (const char* name : names) specs.push_back(inert_parameter(name, reason));
  return specs;
}

ParameterSpecs inert_pixels() {
  return inert({"input_memory_layout", "input_color_format"},
               "Frames stay as they are, and each model's preset makes its own input.");
}

ParameterSpecs inert_sizes(const char* width, const char* height) {
  return inert({width, height}, "The page fits the browser's window.");
}

ParameterSpecs topic_parameters(Json usual_topic = nullptr) {
  ParameterSpec topic = required_text("topic_name", "The topic.");
  topic.required = usual_topic.is_null();
  topic.default_value = std::move(usual_topic);
  return {
      topic,
      {"node_name", ValueType::text, "A flow is one ROS node, and the first of these names it."}};
}

NodeType provider(const char* name, const char* summary, ParameterSpecs parameters,
                  Translate translate) {
  NodeType type{{name, summary, std::move(parameters)}, Role::source};
  type.translate = std::move(translate);
  return type;
}

NodeType collector(const char* name, const char* summary, Kinds accepts, ParameterSpecs parameters,
                   Translate translate) {
  NodeType type{{name, summary, std::move(parameters)}, Role::sink};
  type.accepts = std::move(accepts);
  type.translate = std::move(translate);
  return type;
}

NodeType topic_provider(const char* name) {
  return provider(
      name, "Kenning's name for a ROS2Topic.",
      topic_parameters() +
          inert({"color_format", "output_width", "output_height", "output_memory_layout"},
                "Frames stay as they are, and each model's preset makes its own input."),
      [](const Parameters& given) {
        return node_block("ROS2Topic", {{"topic", given.get<Json>("topic_name")}});
      });
}

NodeType live_visualizer(const char* name, Kinds accepts, const ParameterSpecs& own = {}) {
  return collector(name, "Kenning's name for a Viewer.", std::move(accepts),
                   own + inert_sizes("viewer_width", "viewer_height") + inert_pixels(),
                   [](const Parameters& given) {
                     return node_block(
                         "Viewer", {{"threshold", given.json().value("score_threshold", Json())}});
                   });
}

NodeType saving_visualizer(const char* name, Kinds accepts, const ParameterSpecs& own = {}) {
  const ParameterSpecs saving = {switch_parameter("save_to_file", "Write a video, and show none."),
                                 {"save_path", ValueType::text, "Its file."},
                                 side_parameter("output_width", "Of the video."),
                                 side_parameter("output_height", "Of the video.")};
  return collector(name, "Kenning's name for a Viewer, or a VideoWriter.", std::move(accepts),
                   saving + own, [](const Parameters& given) {
                     if (!given.get<bool>("save_to_file"))
                       return node_block("Viewer", Json::object());
                     if (!given.has("save_path")) throw InputError("save_to_file needs save_path");
                     return node_block("VideoWriter",
                                       {{"path", given.get<Json>("save_path")},
                                        {"width", given.get<Json>("output_width")},
                                        {"height", given.get<Json>("output_height")}});
                   });
}

NodeType recorder(const char* name, Kinds accepts) {
  ParameterSpec rate = rate_parameter("Frames a second.");
  rate.name = "output_framerate";
  const ParameterSpecs own = {
      {"output_file", ValueType::text, "The file.", "out.mp4"},
      side_parameter("video_width", "By default the frame's."),
      side_parameter("video_height", "By default the frame's."),
      rate,
      inert_parameter("video_codec", "The file's extension picks the codec.")};
  return collector(name, "Kenning's name for a VideoWriter.", std::move(accepts),
                   own + inert_pixels(), [](const Parameters& given) {
                     return node_block("VideoWriter",
                                       {{"path", given.get<Json>("output_file")},
                                        {"width", given.get<Json>("video_width")},
                                        {"height", given.get<Json>("video_height")},
                                        {"rate", given.get<Json>("output_framerate")},
                                        {"depth_opacity", 1}});
                   });
}

NodeType topic_collector(const char* name, Kinds accepts, Json usual_topic = nullptr) {
  return collector(
      name, "Kenning's name for a ROS2Publisher of its messages.", std::move(accepts),
      topic_parameters(std::move(usual_topic)) + inert_pixels(), [](const Parameters& given) {
        return node_block("ROS2Publisher",
                          {{"topic", given.get<Json>("topic_name")}, {"messages", "kenning"}});
      });
}

}  // namespace

std::vector<NodeType> kenning_types() {
  using enum ResultKind;
  const Kinds objects = {boxes, masks, poses};
  return {
      provider(
          "CameraDataProvider", "Kenning's name for a Camera, a Video or an RTSP stream.",
          ParameterSpecs{required_text("video_file_path", "The device, the file or the URL.")} +
              inert({"input_width", "input_height"}, "Each model's preset resizes for itself.") +
              inert_pixels(),
          [](const Parameters& given) {
            return source_for(given.get<std::string>("video_file_path"));
          }),
      topic_provider("ROS2CameraNodeDataProvider"),
      topic_provider("ROS2SegmentationDataProvider"),
      saving_visualizer("DetectionVisualizer", objects),
      saving_visualizer("PoseVisualizer", {poses},
                        inert({"point_radius", "bbox_thickness", "line_thickness"},
                              "Lines follow the frame's size.")),
      live_visualizer("RealTimeDetectionVisualizer", objects),
      live_visualizer("RealTimeSegmentationVisualizer", {masks},
                      {{.name = "score_threshold",
                        .type = ValueType::number,
                        .help = "Where the filter starts.",
                        .min = 0,
                        .max = 1}}),
      live_visualizer("RealTimeClassificationVisualizer", {classes},
                      inert({"top_n"}, "The best five are shown.")),
      recorder("VideoRecorder", {boxes, masks, poses, depth}),
      recorder("DepthVideoRecorder", {depth}),
      collector("NamePrinter", "Kenning's name for a Printer.", {classes, boxes, masks, poses},
                {inert_parameter("print_type", "The model's task tells."),
                 {.name = "classification_class_names",
                  .help = "In place of the model's.",
                  .arity = Arity::list}},
                [](const Parameters& given) {
                  return node_block(
                      "Printer", {{"class_names", given.get<Json>("classification_class_names")}});
                }),
      topic_collector("ROS2YolactOutputCollector", {masks}),
      topic_collector("ROS2PoseOutputCollector", {poses}),
      topic_collector("ROS2DinoV2OutputCollector", {depth}, "depth_frame")};
}

}  // namespace headroom::flow
