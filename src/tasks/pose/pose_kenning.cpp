// Kenning's pose wrappers have parameters of their own, which are translated here.
#include "base/text.h"
#include "tasks/detection/object_results.h"
#include "tasks/pose/pose.h"
#include "tasks/pose/pose_task.h"

namespace headroom {
namespace {

// Kenning gives a crop's size as MMPose does.
void put_height_first(Parameters& parameters) {
  if (std::optional<Shape> size = parameters.find<Shape>("input_size")) {
    std::ranges::reverse(*size);
    parameters.set("input_size", *size);
  }
}

TaskType kenning_top_down_task() {
  TaskType type = top_down_pose_task();
  type.name = "kenning_top_down_pose";
  spec_named(type.parameters, "input_size").help =
      "Width and height, in Kenning's order. By default the model's.";
  type.make_task = [make = type.make_task](TaskSetup setup) {
    put_height_first(setup.parameters);
    return make(std::move(setup));
  };
  return type;
}

TaskType kenning_rtmo_task() {
  TaskType type = rtmo_task();
  type.name = "kenning_rtmo";
  spec_named(type.parameters, "iou_threshold").name = "box_threshold";
  ParameterSpec& score = spec_named(type.parameters, "score_threshold");
  score.default_value = nullptr;
  score.help += " By default keypoint_threshold, as in Kenning.";
  type.make_task = [make = type.make_task](TaskSetup setup) {
    Parameters& values = setup.parameters;
    values.set("iou_threshold", values.get<double>("box_threshold"));
    if (!values.has("score_threshold"))
      values.set("score_threshold", values.get<double>("keypoint_threshold"));
    return make(std::move(setup));
  };
  return type;
}

// A wrong guess is refused by the outputs' shapes.
bool names_rtmpose(const Parameters& parameters) {
  if (const Text named = parameters.find<std::string>("model_type")) return *named == "rtmpose";
  std::string names = parameters.get<std::string>("architecture");
  if (parameters.find<bool>("random_weights") != true)
    names += lower(fs::path(parameters.get<std::string>("model_path")).filename().string());
  return contains(names, "rtmpose") || contains(names, "simcc");
}

TaskType kenning_either_task() {
  ParameterSpecs of_rtmo = rtmo_task().parameters;
  ParameterSpec size = spec_named(of_rtmo, "input_size");
  size.name = "pose_input_size";
  size.help = "RTMO's height and width, or RTMPose's width and height. By default the model's.";
  const ParameterSpec kind = {
      .name = "model_type",
      .help = "By default rtmo, unless the model's name has rtmpose or simcc.",
      .choices = {"rtmo", "rtmpose"}};
  TaskType type{"kenning_pose", ParameterSpecs{kind, size} + object_parameters()};
  type.make_task = [](TaskSetup setup) {
    Parameters& values = setup.parameters;
    const bool is_top_down = names_rtmpose(values);
    const TaskType chosen = is_top_down ? top_down_pose_task() : rtmo_task();
    fill_defaults(chosen.parameters, values);
    values.set("input_size", values.get<Json>("pose_input_size"));
    if (is_top_down) put_height_first(values);
    return chosen.make_task(std::move(setup));
  };
  return type;
}

}  // namespace

std::vector<TaskType> pose_tasks() {
  return {top_down_pose_task(), rtmo_task(), kenning_top_down_task(), kenning_rtmo_task(),
          kenning_either_task()};
}

}  // namespace headroom
