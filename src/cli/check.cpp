#include "cli/commands.h"
#include "core/secrets.h"
#include "core/text.h"
#include "record/serialize.h"
#include "scenario/run.h"

namespace headroom {

ExitCode check_command(const ScenarioFlags& flags, bool json, Console& console) {
  if (flags.target.empty())
    throw InputError("name a scenario or a model, as in `headroom check scenario.yml`");
  const Scenario scenario = load_scenario(flags.target, flags.overrides());
  for (const auto& notes : {scenario.notes, check_scenario(scenario)}) {
    for (const std::string& note : notes) console.note(note);
  }
  if (json) {
    console.print(record_text({.kind = "scenario",
                               .name = scenario_name(scenario),
                               .scenario = resolved_json(scenario)}));
  } else {
    console.print(one_line(redact(fmt::format("{} is valid: {} with {} on {}.", flags.target,
                                              scenario_name(scenario), scenario.runtime.type,
                                              to_string(scenario.device)))) +
                  '\n');
  }
  return ExitCode::done;
}

}  // namespace headroom
