#include "tasks/class_names.h"
#include "tasks/detection/detection.h"
#include "tasks/ultralytics.h"

namespace headroom {
namespace {

bool is_yolo_head(const Text& task) {
  return task == "detect" || task == "segment" || task == "pose";
}

std::optional<Recognition> recognize_yolo(const ModelFolder& folder) {
  const Text task = ultralytics_task(folder);
  if (task == "obb") {
    return Recognition{bare_model_preset,
                       "Ultralytics' YOLO for oriented boxes, for which Headroom has no task",
                       {{"architecture", "ultralytics:obb"}}};
  }
  if (!task || !is_yolo_head(task)) return {};
  const char* finds = task == "detect" ? "boxes" : task == "pose" ? "keypoints" : "boxes and masks";
  return Recognition{"YOLO", fmt::format("Ultralytics' YOLO for {}", finds), {{"head", *task}}};
}

void adopt_yolo_head(const FetchedModel& model, Parameters& wrapper) {
  const Json metadata = find_ultralytics_metadata(model, wrapper);
  const auto adopt = [&](const char* name, const Json& value) {
    if (wrapper.has(name) && wrapper.get<Json>(name) != value) {
      throw InputError("the metadata of {} says that its {} is {}, and the preset's is {}",
                       model.info.source, name, dump_json(value),
                       dump_json(wrapper.get<Json>(name)));
    }
    wrapper.set(name, value);
  };
  if (metadata.contains("task")) {
    const std::string head = metadata["task"];
    if (!is_yolo_head(head)) {
      throw InputError("{} is for the task '{}', and this preset reads detect, segment and pose",
                       model.info.source, head);
    }
    adopt("head", head);
  }
  if (metadata.contains("kpt_shape")) adopt("keypoint_shape", metadata["kpt_shape"].get<Shape>());
  // Older exports leave the key out, and then the outputs' shape tells.
  if (metadata.value("args", Json::object()).value("nms", Json()) == true) {
    adopt("end_to_end", true);
  } else if (metadata.contains("end2end")) {
    adopt("end_to_end", metadata["end2end"].get<bool>());
  }
}

void adopt_yolo_metadata(const FetchedModel& model, ModelSetup& setup, Progress& progress) {
  adopt_yolo_head(model, setup.model_wrapper.parameters);
  adopt_ultralytics_basics(model, setup, progress);
  if (lacks_class_names(setup.model_wrapper.parameters) && !has_random_weights(setup))
    progress.note(
        "The model does not name its classes. Unless they are COCO's, set "
        "model_wrapper.class_names.");
}

}  // namespace

ModelHooks yolo_hooks() {
  ModelHooks hooks = ultralytics_hooks();
  hooks.recognize = recognize_yolo;
  hooks.adopt_metadata = adopt_yolo_metadata;
  return hooks;
}

}  // namespace headroom
