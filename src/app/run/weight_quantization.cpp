#include "app/run/weight_quantization.h"

#include "base/output_files.h"
#include "runtime/registry.h"
#include "tasks/presets.h"

namespace headroom {

fs::path place_of_weights(const Scenario& scenario, const fs::path& folder) {
  return folder / ("optimized" + runtime_of_format(scenario.model_format).extensions.at(0));
}

Outcome quantize_and_judge(const Scenario& scenario, const fs::path& place, const Texts& command,
                           Progress& progress) {
  const std::string parameter = model_hooks(scenario.model_wrapper).precision_parameter.value();
  const Text precision = scenario.model_wrapper.parameters.find<std::string>(parameter);
  if (!precision)
    throw InputError("name the type that this model is to get, as in --precision int4");
  ScenarioRun run(scenario, command, progress);
  const FetchedModel& model = run.optimization().main().result();
  if (!model.parts().empty())
    throw InputError("{} is in several files, and stays as it is", model.info.source);
  if (!place.empty()) copy_output(model.file, place, progress);
  Outcome outcome{scenario.dataset ? run.score() : run.record(), {}};
  Record& record = outcome.record;
  record.kind = "optimization";
  record.optimization = {
      model.made.value_or(OptimizationStep{.name = "Conversion", .cached = true})};
  OptimizationStep& step = record.optimization[0];
  std::tie(step.format, step.size_bytes, step.sha256, step.precision) =
      std::tie(model.info.format, model.info.size_bytes, model.info.sha256, precision);
  step.path = place.empty() ? model.file : place;
  if (!scenario.dataset)
    record.fidelity.emplace().unknown_reason =
        "there is no text to compare them on; name one with --dataset";
  judge_record(scenario.benchmark.parameters.get<Texts>("require"), outcome);
  return outcome;
}

}  // namespace headroom
