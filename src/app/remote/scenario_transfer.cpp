#include "app/remote/scenario_transfer.h"

#include "base/resource/archive.h"
#include "base/resource/cache.h"
#include "base/text.h"
#include "data/dataset.h"
#include "measure/check_pass.h"
#include "measure/settings.h"
#include "optimize/optimizers.h"
#include "runtime/registry.h"
#include "tasks/original_model.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

// Returns MODEL.json, which gives the inputs' shapes, if there is one.
std::set<fs::path> io_spec_beside(const fs::path& model) {
  const fs::path file = model.string() + ".json";
  return fs::is_regular_file(file) ? std::set{file} : std::set<fs::path>();
}

}  // namespace

bool is_too_large_to_hand_over(const Scenario& scenario) {
  return static_cast<bool>(model_hooks(scenario.model_wrapper).send_to_target);
}

std::string ScenarioTransfer::send_location(const std::string& location, bool is_folder) {
  const Resource resource = parse_resource(location);
  // Such as a library that only the target has.
  if (!resource.is_remote() && resource.path.is_absolute() && !fs::exists(resource.path))
    return location;
  // Texts to calibrate on are one file.
  is_folder =
      is_folder && (resource.is_repository() || has_archive_extension(resource.file_name()));
  is_folder = is_folder || (!resource.is_remote() && fs::is_directory(resource.path));
  const fs::path path =
      is_folder ? fetch_folder(resource, progress_) : fetch_file(resource, progress_);
  return files_.send(path, is_folder ? files_below(path) : std::set<fs::path>(), resource.display);
}

void ScenarioTransfer::send_locations(Block& block, const BlockType& type, const Texts& except) {
  for (const ParameterSpec& spec : type.parameters) {
    if (spec.type != ValueType::location || !block.parameters.has(spec.name) ||
        contains(except, spec.name))
      continue;
    const bool is_folder = (spec.name == "calibration" && type.name == benchmark_types()[0].name) ||
                           (spec.name == "path" && type.name == "ImageFolder");
    // A single value iterates as a list of one.
    Json value = block.parameters.get<Json>(spec.name);
    for (Json& location : value) location = send_location(location, is_folder);
    block.parameters.set(spec.name, value);
  }
}

void ScenarioTransfer::send_dataset(Block& dataset) {
  if (!type_of(dataset_types(), dataset).read) return;
  const std::string key = dump_json(dataset);
  if (!datasets_.contains(key)) {
    Block prepared = dataset;
    prepare_dataset(prepared, progress_);
    progress_.update("Listing the dataset", {});
    FileSet files;
    for_each_file(prepared, [&](const fs::path& file) { files.insert(file); });
    Json changes = Json::object();
    Texts places;
    const DatasetType& type = type_of(dataset_types(), prepared);
    const Parameters given = block_with(type, dataset.parameters).parameters;
    for (const ParameterSpec& spec : type.parameters) {
      const std::string& name = spec.name;
      const auto value = prepared.parameters.get<Json>(name);
      if (value != given.get<Json>(name)) changes[name] = value;
      if (spec.type != ValueType::location || !value.is_string() ||
          !fs::exists(value.get<fs::path>()))
        continue;
      files.insert(value.get<fs::path>());
      places.push_back(name);
    }
    const fs::path root = files_.send_tree(files);
    for (const std::string& name : places)
      changes[name] = root / path_in_tree(prepared.parameters.get<fs::path>(name));
    Block there = dataset;
    there.prepared_on_host = std::make_shared<Block>(Block{type.name, Parameters(changes)});
    // A score on other samples than the user's would look just as right.
    if (connection_.ask("fingerprint", {{"dataset", there}}) != fingerprint_of(prepared))
      throw MachineError("the dataset lists other samples on {} than here", connection_.name());
    datasets_[key] = there.prepared_on_host;
  }
  dataset.prepared_on_host = datasets_.at(key);
}

void ScenarioTransfer::send_model(FetchedModel& model, std::set<fs::path> companions) {
  if (const Json weights = model.recipe.value("weights_path", Json()); weights.is_string())
    model.recipe["weights_path"] = files_.send(weights.get<fs::path>(), {}, weights);
  if (model.file.empty()) return;
  companions.merge(model.parts());
  model.file = files_.send(model.file, companions, model.info.source);
}

void ScenarioTransfer::send_handover(Handover& handover, bool has_steps_left) {
  for (auto& [name, graph] : handover.graphs) {
    if (FetchedModel& original = graph.models.at(0); handover.has_original || graph.steps.empty()) {
      send_model(original, {});
    } else if (!original.file.empty()) {
      original.file = files_.send_tree(io_spec_beside(original.file)) / path_in_tree(original.file);
    }
    // A step's result has its folder to itself.
    for (FetchedModel& model : std::span(graph.models).subspan(1))
      send_model(model, files_below(model.file.parent_path()));
    if (name == main_graph) continue;
    send_blocks(graph.setup, false);
    if (has_steps_left) send_optimizers(graph.setup.optimizers);
    // The check may fail there, and then a fallback's result has to come back.
    for (Fallback& fallback : graph.setup.fallbacks) send_optimizers(fallback.optimizers);
  }
}

void ScenarioTransfer::send_optimizers(std::vector<Block>& optimizers) {
  for (Block& optimizer : optimizers) {
    send_locations(optimizer, type_of(optimizer_types(), optimizer), {});
    redirect(optimizer.parameters, "compiled_model_path");
  }
}

void ScenarioTransfer::send_large_model(Scenario& scenario) {
  if (has_random_weights(scenario)) return;
  const SendModel send = [&](FetchedModel model) {
    send_model(model, {});
    return model.file;
  };
  model_hooks(scenario.model_wrapper).send_to_target(scenario, send, progress_);
}

void ScenarioTransfer::redirect(Parameters& parameters, const char* name) {
  if (const Text path = parameters.find_if_declared<std::string>(name))
    parameters.set(name, files_.expect(*path));
}

void ScenarioTransfer::send_blocks(ModelSetup& scenario, bool may_calibrate) {
  scenario.platform = send_platform(scenario.platform);
  send_locations(scenario.model_wrapper, type_of(presets(), scenario.model_wrapper),
                 model_parameters_of(scenario.model_wrapper));
  send_locations(scenario.runtime, type_of(runtime_types(), scenario.runtime), {"save_model_path"});
  send_locations(scenario.benchmark, benchmark_types()[0], {may_calibrate ? "" : "calibration"});
  for (const char* name : {"predictions", "render"}) redirect(scenario.benchmark.parameters, name);
  if (scenario.dataset) send_dataset(*scenario.dataset);
}

Scenario ScenarioTransfer::send(Scenario scenario, const Optimization* done, Comparing comparing) {
  if (done == nullptr) {
    send_large_model(scenario);
    send_blocks(scenario, false);
    return scenario;
  }
  auto handover = std::make_shared<Handover>(done->handover());
  send_handover(*handover, done->has_steps_left());
  if (!handover->has_original && comparing.is_wanted) {
    try {
      const Evaluation found = done->evaluate_original(comparing.sample_limit);
      handover->reference.emplace(
          files_.send(found.folder(), files_below(found.folder()), "the original's outputs"),
          found.record());
    } catch (const MachineLost&) {
      throw;
    } catch (const Error& error) {
      if (error.code() == ExitCode::interrupted) throw;
      handover->reference_failure = error.what();
    }
  }
  // Without a dataset, the check of fidelity runs on the samples for calibration.
  const bool may_calibrate =
      done->has_steps_left() || (!done->steps().empty() && !has_real_samples(scenario.dataset));
  send_blocks(scenario, may_calibrate);
  scenario.handover = handover;
  if (done->has_steps_left()) send_optimizers(scenario.optimizers);
  return scenario;
}

std::vector<fs::path> ScenarioTransfer::send_platform_files(const std::vector<fs::path>& files) {
  std::vector<fs::path> all = users_platform_files();
  append(all, files);
  for (fs::path& file : all) file = send_location(file, false);
  return all;
}

Block ScenarioTransfer::send_platform(Block platform) {
  constexpr const char* name = "platforms_definitions";
  platform.parameters.set(
      name, send_platform_files(platform.parameters.get<std::vector<fs::path>>(name)));
  return platform;
}

void ScenarioTransfer::send_node(flow::NodePlan& node) {
  Parameters& parameters = node.block.parameters;
  send_locations(node.block, node.type(), {});
  if (node.type().role == flow::Role::sink) {
    if (parameters.find_if_declared<std::string>("path") != "-") redirect(parameters, "path");
    redirect(parameters, "predictions");
  }
  if (node.dataset) send_dataset(*node.dataset);
}

}  // namespace headroom
