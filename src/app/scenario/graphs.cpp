#include "app/scenario/graphs.h"

#include "app/run/handover.h"
#include "app/scenario/pipeline.h"
#include "base/resource/uri.h"
#include "base/text.h"
#include "measure/settings.h"
#include "optimize/optimizers.h"
#include "runtime/device_choice.h"
#include "runtime/registry.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

// A part of the main model has no task of its own, and is fed as it declares.
Block wrapper_for(const Block& main, const std::string& name, const Text& preset) {
  const Parameters& given = main.parameters;
  Block wrapper = preset_block(preset.value_or(bare_model_preset));
  std::vector<const char*> shared = {"trust_pickle", "random_weights", "stand_in"};
  if (!preset) shared.insert(shared.end(), {"model_path", "architecture", "input_size"});
  for (const char* key : shared) wrapper.parameters.set(key, given.json().value(key, Json()));

  const Json files = given.get<Json>("graphs");
  const bool is_built =
      given.find<bool>("random_weights") == true && wrapper.parameters.has("architecture");
  if (files.contains(name) && !is_built) {
    wrapper.parameters.set("model_path", files[name]);
    for (const char* key : {"random_weights", "stand_in"}) wrapper.parameters.set(key, nullptr);
  }
  return wrapper;
}

Block side_runtime(const Scenario& main, const std::string& format, Scenario& side) {
  const RuntimeType& type = runtime_of_format(format);
  Block runtime = type.name == main.runtime.type ? main.runtime : default_block(type);
  runtime.parameters.set("threads", main.runtime.parameters.get<Json>("threads"));
  runtime.parameters.set("cuda_graph", false);
  side.device = settle_device(runtime, side.device, {}, side.notes);
  return runtime;
}

}  // namespace

std::map<std::string, Scenario> side_scenarios(const Scenario& scenario) {
  if (scenario.handover) {
    // Threads may have been settled since the host made these.
    std::map<std::string, Scenario> sides = scenario.handover->sides;
    for (auto& [name, side] : sides)
      side.runtime.parameters.set("threads", scenario.runtime.parameters.get<Json>("threads"));
    return sides;
  }
  const Parameters& given = scenario.model_wrapper.parameters;
  const TaskType& task = task_of(scenario.model_wrapper);
  std::map<std::string, Scenario> sides;
  if (!task.side_graphs) return sides;
  for (const auto& [name, preset] : task.side_graphs(given)) {
    Scenario& side = sides[name];
    side.platform = scenario.platform;
    side.model_wrapper = wrapper_for(scenario.model_wrapper, name, preset);
    side.benchmark = default_block(benchmark_types()[0]);
    side.report = scenario.report;
    if (!preset) side.graph = name;
    const bool is_part = !preset && !given.get<Json>("graphs").contains(name);
    const bool can_be_built = scenario.model_format == pytorch_format ||
                              parse_resource(scenario.model_location).is_repository();
    if (is_part && !(can_be_built && given.has("architecture")))
      throw InputError("{0} also needs the model's {1}: name its file in model_wrapper.graphs.{1}",
                       scenario.model_wrapper.type, name);
    if (!has_random_weights(side) && !side.model_wrapper.parameters.has("model_path"))
      throw InputError("{0} has no weights to download: name the file in model_wrapper.graphs.{1}",
                       side.model_wrapper.type, name);
    if (!has_random_weights(side))
      side.model_location = side.model_wrapper.parameters.get<std::string>("model_path");

    side.model_format = is_part ? scenario.model_format : format_of_model(side);
    // Their shapes change from call to call, which most compilers do not allow.
    const bool is_eager = type_of(runtime_types(), scenario.runtime).format == pytorch_format;
    const std::string format =
        side.model_format == pytorch_format && !is_eager ? onnx_format : side.model_format;
    // A detector has a model's usual shapes, so it can share the main graph's TensorRT.
    const bool is_onnx = format == onnx_format;
    const bool is_engine =
        is_onnx && preset && type_of(runtime_types(), scenario.runtime).format == tensorrt_format;
    side.takes_any_picture = true;
    side.device =
        is_onnx && !is_engine && !scenario.has_gpu_onnxruntime ? Device() : scenario.device;
    side.runtime = side_runtime(scenario, is_engine ? tensorrt_format : format, side);
    if (is_engine && scenario.has_gpu_onnxruntime)
      side.fallbacks = {{{}, side_runtime(scenario, format, side)}};
  }
  return sides;
}

std::pair<Text, Text> licence_of(const Scenario& scenario) {
  const Preset& own = type_of(presets(), scenario.model_wrapper);
  for (const auto& [name, side] : side_scenarios(scenario)) {
    const Preset& other = type_of(presets(), side.model_wrapper);
    if (other.licence_restriction && !own.licence_restriction)
      return {fmt::format("{}, for the {}", other.licence.value_or("unknown"), name),
              other.licence_restriction};
  }
  return {own.licence, own.licence_restriction};
}

}  // namespace headroom
