#include "optimize/graphs.h"

#include "measure/settings.h"
#include "optimize/model_format.h"
#include "optimize/plan.h"
#include "runtime/device_choice.h"
#include "tasks/original_model.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

// A part of the main model has no task of its own, and is fed as it declares.
Block wrapper_for(const Block& main, const std::string& name, const Text& preset) {
  const Parameters& given = main.parameters;
  Block wrapper = preset_block(preset.value_or(bare_model_preset));
  std::vector<const char*> shared = {"trust_pickle", "trust_remote_code", "random_weights",
                                     "stand_in"};
  if (!preset) shared.insert(shared.end(), {"model_path", "architecture"});
  for (const char* key : shared) wrapper.parameters.set(key, given.get<Json>(key));

  const Json files = given.get<Json>("graphs");
  const bool is_built =
      given.find<bool>("random_weights") == true && wrapper.parameters.has("architecture");
  if (files.contains(name) && !is_built) {
    wrapper.parameters.set("model_path", files[name]);
    for (const char* key : {"random_weights", "stand_in"}) wrapper.parameters.set(key, nullptr);
  }
  return wrapper;
}

ModelSetup locate_graph(const ModelSetup& main, const std::string& name, const Text& preset) {
  const Parameters& given = main.model_wrapper.parameters;
  ModelSetup side{.platform = main.platform,
                  .model_wrapper = wrapper_for(main.model_wrapper, name, preset),
                  .benchmark = default_block(benchmark_types()[0]),
                  .graph = preset ? main_graph : name,
                  .has_gpu_onnxruntime = main.has_gpu_onnxruntime,
                  .is_served = true};
  if (!preset) side.module_input_size = given.find_if_declared<Shape>("input_size");
  if (const auto* compiled = find_value(main.compiled_graphs, name)) {
    side.model_location = *compiled;
    side.model_format = guess_format(side);
    return side;
  }
  const bool is_part = !preset && !given.get<Json>("graphs").contains(name);
  const bool can_be_built = main.model_format == pytorch_format || needs_export(main) ||
                            parse_resource(main.model_location).is_repository();
  if (is_part && !(can_be_built && given.has("architecture")))
    throw InputError("{0} also needs the model's {1}: name its file in model_wrapper.graphs.{1}",
                     main.model_wrapper.type, name);
  if (!has_random_weights(side) && !side.model_wrapper.parameters.has("model_path"))
    throw InputError("{0} has no weights to download: name the file in model_wrapper.graphs.{1}",
                     side.model_wrapper.type, name);
  if (!has_random_weights(side))
    side.model_location = side.model_wrapper.parameters.get<std::string>("model_path");
  side.is_exported_part = is_part && needs_export(main);
  side.model_format = is_part ? main.model_format : guess_format(side);
  return side;
}

// Returns the way to run a graph in the runtime of `format`, with the main graph's settings if that
// is its runtime too.
Fallback route_in(const std::string& format, const ModelSetup& main) {
  const RuntimeType& type = runtime_of_format(format);
  Fallback route{{}, type.name == main.runtime.type ? main.runtime : default_block(type)};
  route.runtime.parameters.set("threads", main.runtime.parameters.get<Json>("threads"));
  route.on_cpu = main.device.is_cuda() && (type.only == Device::Kind::cpu ||
                                           (format == onnx_format && !main.has_gpu_onnxruntime));
  Texts unheard;
  settle_device(route.runtime, route.on_cpu ? Device() : main.device, {}, unheard);
  return route;
}

// Lists the ways to run a graph of this format, from the fastest.
std::vector<Fallback> routes_for(const std::string& format, const ModelSetup& main) {
  const std::string& main_format = type_of(runtime_types(), main.runtime).format;
  const std::string plain =
      format == pytorch_format && main_format != pytorch_format ? onnx_format : format;
  if (main.optimizers.empty()) {
    if (plain != onnx_format || main_format != tensorrt_format) return {route_in(plain, main)};
    return {route_in(tensorrt_format, main), route_in(plain, main)};
  }
  Fallback portable = route_in(onnx_format, main);
  portable.is_stopgap = true;
  const Text precision = lowest_precision(main.optimizers);
  // A CPU is slower in FP16 and FP8 than in FP32.
  if (precision && (!portable.on_cpu || precision == "int8")) {
    const Block& last = main.optimizers.back();
    portable.optimizers = {optimizer_like(last, precision_optimizer(), *precision)};
    // Another tool's interpreter may well lack the packages that this one needs.
    if (type_of(optimizer_types(), last).input_formats != Texts{onnx_format})
      portable.optimizers[0].parameters.set("python", nullptr);
  }

  std::vector<Fallback> routes = {{main.optimizers, main.runtime}};
  append(routes, main.fallbacks);
  routes.push_back(portable);
  std::erase_if(routes, [&](const Fallback& route) {
    return !has_plan(format, route.optimizers, route.runtime);
  });
  if (routes.empty()) routes.push_back(route_in(plain, main));
  return routes;
}

// Only a graph's last step is published, beside the main graph's.
void publish_in(const Text& folder, std::vector<Block>& optimizers) {
  for (Block& optimizer : optimizers) {
    const std::string name = "model" + type_of(optimizer_types(), optimizer).extension();
    const bool is_kept = folder && &optimizer == &optimizers.back();
    optimizer.parameters.set("compiled_model_path",
                             is_kept ? Json(fs::path(*folder) / name) : Json());
  }
}

}  // namespace

void route_beside(const ModelSetup& main, ModelSetup& side) {
  const std::vector<Fallback> routes = routes_for(side.model_format, main);
  side.optimizers = routes[0].optimizers;
  side.runtime = routes[0].runtime;
  side.device = routes[0].on_cpu ? Device() : main.device;
  side.fallbacks.assign(routes.begin() + 1, routes.end());
}

std::map<std::string, ModelSetup> side_setups(const ModelSetup& setup) {
  const TaskType& task = task_of(setup.model_wrapper);
  std::map<std::string, ModelSetup> sides;
  if (!task.side_graphs) return sides;
  const Text published = published_path(setup.optimizers);
  // No pipeline runs on the user's own tensors, so nothing could calibrate the other graphs.
  const bool lacks_samples = !setup.dataset && needs_calibration(setup.optimizers);
  ModelSetup plain = setup;
  plain.optimizers.clear();
  plain.fallbacks.clear();
  for (const auto& [name, preset] : task.side_graphs(setup.model_wrapper.parameters)) {
    ModelSetup& side = sides[name] = locate_graph(setup, name, preset);
    const bool is_kept = any_of(setup.optimizers, [&, &name = name](const Block& optimizer) {
      return contains(
          optimizer.parameters.find_if_declared<Texts>("keep_precision").value_or(Texts()), name);
    });
    route_beside(is_kept || lacks_samples ? plain : setup, side);
    const Text folder = published ? published_graphs_folder(*published) / name : Text();
    publish_in(folder, side.optimizers);
    for (Fallback& route : side.fallbacks) publish_in(folder, route.optimizers);
    if (lacks_samples)
      side.reason =
          fmt::format("The {} keeps its precision, since --input has no samples for it.", name);
    if (!setup.optimizers.empty() && !has_plan(side.model_format, setup.optimizers, setup.runtime))
      side.reason = fmt::format("{} does not take the {}, whose format is {}.",
                                setup.optimizers[0].type, name, side.model_format);
  }
  return sides;
}

void keep_entries_of(const std::string& graph, const Texts& all_graphs, Parameters& optimizer) {
  for (const char* name : {"keep_precision", "min_shapes", "opt_shapes", "max_shapes"}) {
    const Json entries = optimizer.find_if_declared<Json>(name).value_or(Json());
    if (entries.empty()) continue;
    Json kept(entries.type());
    for (const auto& [key, value] : entries.items()) {
      std::string entry = entries.is_array() ? value.get<std::string>() : key;
      const std::string prefix = entry.substr(0, entry.find(':'));
      const bool names_graph = contains(all_graphs, prefix) && entry != main_graph;
      if (graph != (names_graph ? prefix : main_graph)) continue;
      if (names_graph) entry.erase(0, prefix.size() + 1);
      if (entries.is_array()) {
        kept.push_back(entry);
      } else {
        kept[entry] = value;
      }
    }
    optimizer.set(name, kept);
  }
}

fs::path published_graphs_folder(const fs::path& compiled_model_path) {
  return fs::path(compiled_model_path).concat(".graphs");
}

std::map<std::string, std::string> find_published_graphs(const ModelSetup& setup,
                                                         const fs::path& compiled_model_path) {
  std::map<std::string, std::string> files;
  for (const auto& [name, side] : side_setups(setup)) {
    std::error_code absent;
    auto newest = fs::last_write_time(parse_resource(side.model_location).path, absent);
    for (const fs::path& file : entries_of(published_graphs_folder(compiled_model_path) / name)) {
      if (file.stem() != "model" || runtime_for(file) == nullptr ||
          fs::last_write_time(file) < newest)
        continue;
      newest = fs::last_write_time(file);
      files[name] = file;
    }
  }
  return files;
}

std::pair<Text, Text> licence_of(const ModelSetup& setup,
                                 const std::map<std::string, ModelSetup>& sides) {
  const Preset& own = type_of(presets(), setup.model_wrapper);
  for (const auto& [name, side] : sides) {
    const Preset& other = type_of(presets(), side.model_wrapper);
    if (other.licence_restriction && !own.licence_restriction)
      return {fmt::format("{}, for the {}", other.licence.value_or("unknown"), name),
              other.licence_restriction};
  }
  return {own.licence, own.licence_restriction};
}

}  // namespace headroom
