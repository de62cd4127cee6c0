// Kenning's pose wrappers become the presets TopDownPose and RTMO.
#include "app/kenning/types.h"
#include "base/text.h"
#include "tasks/presets.h"

namespace headroom::kenning {
namespace {

constexpr const char* top_down_preset = "TopDownPose";
constexpr const char* rtmo_preset = "RTMO";
constexpr const char* simcc_model = "kenning:///models/pose_estimation/mmpose_simcc.onnx";
constexpr const char* rtmo_model = "kenning:///models/pose_estimation/mmpose_rtmo.onnx";

ParameterSpecs parameters_of(const char* preset) {
  return type_of(presets(), {preset, {}}).parameters;
}

// Returns a block of the preset with the values of those parameters that the wrapper shares. The
// wrapper's own model keeps the wrapper's name.
Block as_preset(const char* preset, const Parameters& given, const char* wrapper,
                const char* usual_model) {
  Block block = preset_block(preset);
  for (const auto& [name, value] : given.json().items()) {
    if (block.parameters.declares(name)) block.parameters.set(name, value);
  }
  if (!given.has("model_name") && given.get<std::string>("model_path") == usual_model)
    block.parameters.set("model_name", wrapper);
  return block;
}

// Kenning gives a crop's width first, as MMPose does.
void put_height_first(Block& block) {
  if (std::optional<Shape> size = block.parameters.find<Shape>("input_size")) {
    std::ranges::reverse(*size);
    block.parameters.set("input_size", *size);
  }
}

TranslatedType top_down_wrapper(const char* name, const char* summary) {
  ParameterSpecs specs = parameters_of(top_down_preset);
  spec_named(specs, "model_path").default_value = simcc_model;
  spec_named(specs, "input_size").help =
      "Width and height, in Kenning's order. By default the model's.";
  return {{name, summary, specs}, [name](const Parameters& given) {
            Block block = as_preset(top_down_preset, given, name, simcc_model);
            put_height_first(block);
            return block;
          }};
}

TranslatedType rtmo_wrapper(const char* name) {
  ParameterSpecs specs = parameters_of(rtmo_preset);
  spec_named(specs, "model_path").default_value = rtmo_model;
  spec_named(specs, "keypoint_threshold").default_value = 0.7;
  ParameterSpec& overlap = spec_named(specs, "iou_threshold");
  overlap.name = "box_threshold";
  overlap.default_value = 0.45;
  ParameterSpec& score = spec_named(specs, "score_threshold");
  score.default_value = nullptr;
  score.help += " By default keypoint_threshold, as in Kenning.";
  const auto translate = [name, least = score.min.value()](const Parameters& given) {
    Block block = as_preset(rtmo_preset, given, name, rtmo_model);
    block.parameters.set("iou_threshold", given.get<double>("box_threshold"));
    if (!given.has("score_threshold")) {
      block.parameters.set("score_threshold",
                           std::max(least, given.get<double>("keypoint_threshold")));
    }
    return block;
  };
  return {{name, "Kenning's export of RTMO, timed with its thresholds for display.", specs},
          translate};
}

// The outputs' shapes expose a wrong guess.
bool names_rtmpose(const Parameters& given) {
  if (const Text named = given.find<std::string>("model_type")) return *named == "rtmpose";
  std::string names = given.get<std::string>("architecture");
  if (given.find<bool>("random_weights") != true && given.find<bool>("stand_in") != true)
    names += lower(fs::path(given.get<std::string>("model_path")).filename().string());
  return contains(names, "rtmpose") || contains(names, "simcc");
}

// It has the parameters that both presets have, with the same defaults.
TranslatedType either_wrapper(const char* name) {
  ParameterSpecs specs = parameters_of(top_down_preset);
  spec_named(specs, "model_path").default_value = rtmo_model;
  spec_named(specs, "architecture").default_value = "mmpose:any";
  const Parameters of_top_down = preset_block(top_down_preset).parameters;
  const Parameters of_rtmo = preset_block(rtmo_preset).parameters;
  std::erase_if(specs, [&](const ParameterSpec& spec) {
    return spec.name != "architecture" &&
           (!of_rtmo.declares(spec.name) ||
            of_rtmo.get<Json>(spec.name) != of_top_down.get<Json>(spec.name));
  });
  ParameterSpec& size = spec_named(specs, "input_size");
  size.name = "pose_input_size";
  size.help = "RTMO's height and width, or RTMPose's width and height. By default the model's.";
  specs.push_back({"model_type", ValueType::text,
                   "By default rtmo, unless the model's name has rtmpose or simcc.",
                   one_of({"rtmo", "rtmpose"})});
  const auto translate = [name](const Parameters& given) {
    const bool is_top_down = names_rtmpose(given);
    Block block = as_preset(is_top_down ? top_down_preset : rtmo_preset, given, name, rtmo_model);
    block.parameters.set("input_size", given.get<Json>("pose_input_size"));
    if (is_top_down) put_height_first(block);
    return block;
  };
  return {
      {name,
       "Kenning's wrapper for RTMO, or for RTMPose on the dataset's people or the whole picture.",
       specs},
      translate};
}

}  // namespace

const Registry<TranslatedType>& wrapper_types() {
  static const Registry<TranslatedType> types = {
      either_wrapper("MMPoseModelWrapper"),
      top_down_wrapper("MMPoseONNX", "Kenning's export of RTMPose."),
      top_down_wrapper("MMPoseDetectionInput",
                       "Kenning's export of RTMPose, for the people that a detector found."),
      rtmo_wrapper("MMPoseRTMOONNX")};
  return types;
}

}  // namespace headroom::kenning
