#include "flow/nodes/node.h"

#include "flow/nodes/types.h"

namespace headroom::flow {
namespace {

NodeType model_runner() {
  using enum ValueType;
  return {
      {runner_type,
       "Runs a model. Its parameters also hold a scenario's `model_wrapper`, `runtime`, "
       "`optimizers` and `dataset`. After a node that gives boxes, a model of pictures runs on "
       "their crops.",
       {{"device", text, "cpu, cuda or cuda:N, in place of the flow's."},
        {"priority", integer,
         "Within a process, a GPU starts the waiting work of a higher priority first. If no model "
         "has one, those in a chain of models get 1.",
         0, between(0, 5)},
        {"gpu_share", integer,
         "Under MPS, the most of the GPU's threads that it may use, in percent.", between(1, 100)},
        {"batch", integer,
         "The crops, or frames of different sources, in one run. By default a GPU takes one or "
         "several, as they come, and a CPU one.",
         between(1, 256)},
        {"max_wait", number,
         "A frame waits this many seconds for those of its other sources, to share their batch. "
         "Frames that are waiting already always do.",
         0, between(0, 10)},
        {"crop_classes", list_of(text),
         "The classes whose boxes it runs on. By default all, or a pose model's class_name."},
        {"crop_threshold", number,
         "The least score of such a box. By default the draw_threshold of the model that found it.",
         between(0, 1)},
        {"max_crops", integer, "The most boxes that are taken from a frame, best first.", 32,
         at_least(1)},
        {"service", text, "A ROS 2 service at which it also answers. It then needs no input."},
        ros_messages_parameter(),
        {"or_stand_in", boolean,
         "If its weights cannot be downloaded, run a stand-in and say so. For examples.", false}}},
      Role::model};
}

}  // namespace

const Registry<NodeType>& node_types() {
  static const Registry<NodeType> types = {
      camera_source(),     gstreamer_source(),  video_source(),     rtsp_source(),
      folder_source(),     topic_source(),      bag_source(),       pattern_source(),
      audio_file_source(), microphone_source(), text_file_source(), dataset_source(),
      join_source(),       model_runner(),      outside_model(),    tracker_node(),
      distance_node(),     python_node(),       plugin_node(),      viewer_sink(),
      video_sink(),        gstreamer_sink(),    lines_sink(),       text_sink(),
      audio_sink(),        publisher_sink(),    recorder_sink(),    printer_sink(),
      score_sink()};
  return types;
}

const NodeType& node_type(const std::string& name) { return type_of(node_types(), {name, {}}); }

Block node_block(const std::string& type, const Json& values) {
  return block_with(node_type(type), Parameters(values));
}

}  // namespace headroom::flow
