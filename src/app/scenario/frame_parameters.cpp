#include "app/scenario/frame_parameters.h"

#include "tasks/presets.h"

namespace headroom {
namespace {

// Kenning's other wrappers convert the frames again, to what their models take.
bool takes_frames_as_they_are(const Block& wrapper) {
  const std::string& task = task_of(wrapper).name;
  return task == "depth" || task == "darknet";
}

}  // namespace

void adopt_frame_parameters(const ScenarioSource& source, Scenario& scenario) {
  if (!scenario.dataset || scenario.dataset->type != "VideoDataset") return;
  const Parameters& video = scenario.dataset->parameters;
  Parameters& wrapper = scenario.model_wrapper.parameters;
  if (!takes_frames_as_they_are(scenario.model_wrapper)) {
    for (const char* name : {"input_memory_layout", "input_color_format", "input_width",
                             "input_height", "preprocess_type"}) {
      if (!video.has(name)) continue;
      scenario.notes.push_back(fmt::format("{}: {} has no effect. {} says what its model takes.",
                                           source.given("dataset", name)->where, name,
                                           scenario.model_wrapper.type));
    }
    return;
  }

  // `spelled` is another name that the user may have given the wrapper's parameter by.
  const auto adopt = [&](const char* from, const char* name, const Json& value,
                         const char* spelled = "") {
    const bool is_given = source.given("model_wrapper", name) != nullptr ||
                          source.given("model_wrapper", spelled) != nullptr;
    if (is_given && wrapper.get<Json>(name) != value) {
      source.given("dataset", from)
          ->fail("the dataset makes {} {}, and the model_wrapper {}", name, dump_json(value),
                 dump_json(wrapper.get<Json>(name)));
    }
    wrapper.set(name, value);
  };
  if (video.has("input_width") != video.has("input_height"))
    throw InputError("the dataset's input_width and input_height go together");
  if (video.has("input_width")) {
    adopt("input_width", "input_size",
          Json::array({video.get<int>("input_height"), video.get<int>("input_width")}),
          "input_width");
  }
  if (video.has("input_memory_layout"))
    adopt("input_memory_layout", "layout", video.get<Json>("input_memory_layout"));
  if (const Text kind = video.find<std::string>("preprocess_type"))
    adopt("preprocess_type", "normalization", *kind == "none" ? "unit" : *kind);
  if (video.has("input_color_format"))
    adopt("input_color_format", "channel_order", video.get<Json>("input_color_format"));
}

}  // namespace headroom
