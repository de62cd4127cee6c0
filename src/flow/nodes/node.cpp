#include "flow/nodes/node.h"

#include "flow/nodes/types.h"

namespace headroom::flow {
namespace {

NodeType model_runner() {
  using enum ValueType;
  return {
      {runner_type,
       "Runs a model. Its parameters also hold a scenario's `model_wrapper`, `runtime`, "
       "`optimizers` and `dataset`. A model that works on crops can take another model's people as "
       "its "
       "input.",
       {{"device", text, "cpu, cuda or cuda:N, in place of the flow's."},
        {.name = "priority",
         .type = integer,
         .help = "Within a process, a GPU starts the waiting work of a higher priority first.",
         .default_value = 0,
         .min = 0,
         .max = 5},
        {.name = "gpu_share",
         .type = integer,
         .help = "Under MPS, the most of the GPU's threads that it may use, in percent.",
         .min = 1,
         .max = 100},
        {.name = "batch",
         .type = integer,
         .help = "Crops in one run of a model that takes them. By default 8 on a GPU, if the model "
                 "leaves that open.",
         .min = 1,
         .max = 256},
        {.name = "people_threshold",
         .type = number,
         .help = "The least score of a person that is taken from another model. By default that "
                 "model's draw_threshold.",
         .min = 0,
         .max = 1},
        {.name = "max_people",
         .type = integer,
         .help = "The most that are taken from a frame, best first.",
         .default_value = 32,
         .min = 1},
        {"service", text, "A ROS 2 service at which it also answers. It then needs no input."},
        ros_messages_parameter(),
        {.name = "or_stand_in",
         .type = boolean,
         .help = "If its weights cannot be downloaded, run a stand-in and say so. For examples.",
         .default_value = false}}},
      Role::model};
}

}  // namespace

const Registry<NodeType>& node_types() {
  static const Registry<NodeType> types = {
      camera_source(),  gstreamer_source(), video_source(),   rtsp_source(),    folder_source(),
      topic_source(),   bag_source(),       pattern_source(), dataset_source(), model_runner(),
      outside_model(),  viewer_sink(),      video_sink(),     gstreamer_sink(), lines_sink(),
      publisher_sink(), printer_sink(),     score_sink()};
  return types;
}

const NodeType& node_type(const std::string& name) { return type_of(node_types(), {name, {}}); }

Block node_block(const std::string& type, const Json& values) {
  return block_with(node_type(type), Parameters(values));
}

}  // namespace headroom::flow
