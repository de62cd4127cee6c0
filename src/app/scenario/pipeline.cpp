// These functions read the part of a scenario that leads from a model's file to its runtime.
#include "app/scenario/source.h"
#include "base/resource/uri.h"
#include "optimize/model_format.h"
#include "optimize/plan.h"
#include "runtime/registry.h"

namespace headroom {
namespace {

constexpr size_t max_optimizers = 32;

void read_optimizers(const ScenarioSource& source, Scenario& scenario) {
  const std::span<const Node> nodes = source.optimizers();
  if (nodes.size() > max_optimizers)
    nodes[0].fail("a scenario has at most {} optimizers", max_optimizers);
  for (const Node& node : nodes) {
    check_optimizer(
        scenario.optimizers.emplace_back(source.read("optimizers", node, scenario.notes)),
        node.where, scenario.notes);
  }
}

// A runtime's save_model_path names the file to run, which optimizers or a conversion make first.
void locate_model(const Node* saved, Scenario& scenario) {
  const Parameters& wrapper = scenario.model_wrapper.parameters;
  if (has_random_weights(scenario) && wrapper.has("architecture")) return;
  const std::string& wrapped = scenario.model_location = wrapper.get<std::string>("model_path");
  if (saved == nullptr || saved->text == wrapped) return;
  const Resource file = parse_resource(saved->text);
  if (!scenario.optimizers.empty()) {
    const Text made =
        scenario.optimizers.back().parameters.find<std::string>("compiled_model_path");
    if (!made || fs::weakly_canonical(*made) != fs::weakly_canonical(file.path))
      scenario.notes.push_back(
          saved->where + ": save_model_path has no effect. The last optimizer's result runs.");
    return;
  }
  const RuntimeType* of_wrapped = runtime_for(parse_resource(wrapped).file_name());
  if (!file.is_remote() && !fs::exists(file.path) && of_wrapped != nullptr &&
      of_wrapped != runtime_for(file.file_name())) {
    scenario.notes.push_back(
        fmt::format("{} is not there, so {} is converted for the runtime.", saved->text, wrapped));
    return;
  }
  scenario.notes.push_back(
      fmt::format("The model that runs is the runtime's {}, not {}.", saved->text, wrapped));
  scenario.model_location = saved->text;
}

void note_frameworks(const ScenarioSource& source, Scenario& scenario) {
  std::string format = scenario.model_format;
  for (size_t i = 0; i < scenario.optimizers.size(); ++i) {
    const Text named = named_format(scenario.optimizers[i]);
    if (named && !is_of_framework(format, *named)) {
      scenario.notes.push_back(fmt::format("{}: model_framework says {}, but the input is {}.",
                                           source.optimizers()[i].where, *named, format));
    }
    format = type_of(optimizer_types(), scenario.optimizers[i]).format;
  }
}

}  // namespace

void read_pipeline(const ScenarioSource& source, Scenario& scenario) {
  read_optimizers(source, scenario);
  const std::optional<Node> saved = source.given_location("runtime", "save_model_path");
  locate_model(saved ? &*saved : nullptr, scenario);
  const bool is_named = source.names_type("runtime");
  scenario.runtime =
      source.read("runtime", scenario.notes, is_named ? "" : usual_runtime(scenario));
  const RuntimeType& runtime = type_of(runtime_types(), scenario.runtime);
  scenario.model_format = guess_format(scenario, &runtime);
  plan_steps(scenario.model_format, scenario.optimizers, runtime.format);
  note_frameworks(source, scenario);

  if (!scenario.optimizers.empty())
    inherit_build_settings(scenario.optimizers.back(), scenario.runtime);
}

}  // namespace headroom
