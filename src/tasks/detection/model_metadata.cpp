#include "tasks/detection/model_metadata.h"

#include "base/resource/cache.h"
#include "base/text.h"
#include "model/formats.h"
#include "tasks/detection/darknet_config.h"
#include "tasks/detection/ultralytics_export.h"
#include "tasks/detection/ultralytics_metadata.h"
#include "tasks/hub_config.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

bool has_class_names(const Parameters& wrapper) {
  return !wrapper.get<Json>("class_names").empty() || wrapper.has("class_names_file");
}

// `test` runs a compiled file, which has lost what the scenario's own model says.
Json find_yolo_metadata(const FetchedModel& model, const Parameters& wrapper) {
  Json metadata = read_ultralytics_metadata(model.file, model.info.format);
  const fs::path original = parse_resource(wrapper.get<std::string>("model_path")).path;
  if (!metadata.empty() || original.extension() != ".onnx" || !fs::exists(original))
    return metadata;
  return read_ultralytics_metadata(original, onnx_format);
}

void adopt_ultralytics(const FetchedModel& model, Parameters& wrapper) {
  const Json metadata = find_yolo_metadata(model, wrapper);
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
    if (head != "detect" && head != "segment" && head != "pose") {
      throw InputError("{} is for the task '{}', and Headroom reads detect, segment and pose",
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
  if (metadata.contains("imgsz") && !wrapper.has("input_size")) {
    const auto size = metadata["imgsz"].get<Shape>();
    if (!size.empty()) wrapper.set("input_size", size);
  }
  if (metadata.contains("names") && !has_class_names(wrapper))
    wrapper.set("class_names", names_in_order(metadata["names"]));
}

// A Darknet model's class_names may also be "coco", or name a file.
void resolve_named_list(Parameters& wrapper, Progress& progress) {
  const auto names = wrapper.get<Texts>("class_names");
  if (names.size() != 1) return;
  const bool is_file = contains(names[0], "/") || fs::path(names[0]).has_extension();
  if (is_file) wrapper.set("class_names_file", fetch_file(parse_resource(names[0]), progress));
  if (is_file || names[0] == "coco") wrapper.set("class_names", Json::array());
}

void adopt_darknet(Parameters& wrapper, Progress& progress) {
  if (wrapper.has("anchors") && wrapper.has("scale_x_y")) return;
  const Resource model = parse_resource(wrapper.get<std::string>("model_path"));
  fs::path file = fs::path(model.is_remote() ? fs::path(model.file_name()) : model.path)
                      .replace_extension(".cfg");
  const std::string name = file.filename();
  try {
    if (model.is_remote()) file = fetch_beside(model, name, progress);
  } catch (const InputError&) {
    file.clear();
  }
  if (!fs::exists(file)) {
    if (!wrapper.has("anchors"))
      progress.note(fmt::format("No {} is beside the model, so the anchors are YOLOv4's.", name));
    return;
  }
  const DarknetHeads heads = read_darknet_config(file);
  if (!wrapper.has("anchors")) wrapper.set("anchors", heads.anchors);
  if (!wrapper.has("scale_x_y")) wrapper.set("scale_x_y", heads.scale_x_y);
}

}  // namespace

FetchedModel adopt_metadata(FetchedModel model, Scenario& scenario, Progress& progress) {
  Parameters& wrapper = scenario.model_wrapper.parameters;
  if (is_ultralytics_module(scenario))
    model = export_ultralytics(model, scenario.model_wrapper, progress);
  const std::string& task = task_of(scenario.model_wrapper).name;
  try {
    if (task == "yolo") {
      adopt_ultralytics(model, wrapper);
      if (!has_class_names(wrapper) && !has_random_weights(scenario))
        progress.note(
            "The model does not name its classes. Unless they are COCO's, set "
            "model_wrapper.class_names.");
    } else if (task == "darknet") {
      resolve_named_list(wrapper, progress);
      if (!has_random_weights(scenario)) adopt_darknet(wrapper, progress);
    } else {
      adopt_hub_config(model, scenario, progress);
    }
  } catch (const Json::exception& error) {
    throw InputError("the metadata of {} is damaged: {}", model.info.source, error.what());
  }
  return model;
}

}  // namespace headroom
