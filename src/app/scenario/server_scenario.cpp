// A scenario with a `server` block measures that server, and has no model of its own.
#include "app/scenario/source.h"
#include "runtime/registry.h"
#include "tasks/presets.h"

namespace headroom {

bool has_server(const std::string& target, const std::vector<Override>& overrides) {
  return contains(overrides, "server", &Override::block) ||
         (is_scenario_file(target) && load_document(target).find_given("server") != nullptr);
}

Scenario load_scenario_or_server(const std::string& target, const std::vector<Override>& overrides,
                                 Machine& machine) {
  if (!has_server(target, overrides)) return load_scenario(target, overrides, machine);
  if (!target.empty() && !is_scenario_file(target))
    throw InputError(
        "name a model or a --server, not both; --served-model picks one of a server's");
  for (const Override& override : overrides) {
    if (override.block.starts_with("--"))
      override.value.fail("it is for a model, and a server runs its own");
  }
  const ScenarioSource source(target, overrides);
  for (const char* key : {"model_wrapper", "dataset", "optimizers", "runtime", "inference_loop"}) {
    if (source.has(key))
      source.root().find(key)->fail("a server runs its own model, so it takes no {}", key);
  }
  Scenario scenario;
  scenario.server = source.read("server", scenario.notes);
  scenario.platform = source.read("platform", scenario.notes);
  scenario.benchmark = source.read("benchmark", scenario.notes);
  scenario.report = source.read("report", scenario.notes);
  for (const auto& [name, value] : scenario.benchmark.parameters.json().items()) {
    if (const Node* given = source.given("benchmark", name);
        given != nullptr && !contains(Texts{"device", "rate", "require"}, name))
      given->fail("{} is for a model; --clients, --rate and --requests size a server's load", name);
  }
  // These two name nothing, and let all that lists a scenario's files take this one too.
  scenario.model_wrapper = preset_block(bare_model_preset);
  scenario.model_wrapper.parameters.set("model_name", "server");
  scenario.runtime = default_block(runtime_types()[0]);
  return scenario;
}

}  // namespace headroom
