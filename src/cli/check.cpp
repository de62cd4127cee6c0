#include "app/run/check.h"

#include <set>

#include "app/flow/flow_file.h"
#include "app/suite/suite_file.h"
#include "app/tune/grid.h"
#include "base/secrets.h"
#include "base/text.h"
#include "cli/commands.h"
#include "model/formats.h"
#include "record/serialize.h"
#include "tasks/text_generation/language_model.h"

namespace headroom {
namespace {

// Such a scenario names measurements, and no model.
bool is_report_alone(const std::string& target, const std::vector<Override>& overrides) {
  if (!is_scenario_file(target) || !overrides.empty()) return false;
  const Node root = load_document(target);
  return root.children.size() == 1 && root.find("report") != nullptr;
}

std::string scenario_summary(const Scenario& scenario) {
  std::string steps;
  for (const Block& optimizer : scenario.optimizers) steps += optimizer.type + ", ";
  return fmt::format("{} with {}{} on {}", scenario_name(scenario), steps, scenario.runtime.type,
                     to_string(scenario.device));
}

}  // namespace

ExitCode check_command(const ScenarioFlags& flags, bool json, Console& console) {
  if (flags.subject.empty() && flags.preset.empty())
    throw InputError("name a scenario or a model, as in `headroom check scenario.yml`");
  if (is_suite_file(flags.subject)) return check_suite_command(flags, json, console);
  if (flow::is_flow_file(flags.subject)) return check_flow_command(flags, json, console);
  const auto machine = machine_to_check(flags.testbed.address().is_remote(), console);
  const std::vector<Override> overrides = scenario_overrides(flags);
  std::vector<std::string> notes;
  std::vector<Scenario> scenarios;
  std::string summary = "a report on earlier measurements";
  if (is_report_alone(flags.subject, overrides)) {
    load_report_block(flags.subject, overrides, notes);
  } else if (const auto grid = load_grid(flags.subject, overrides, *machine)) {
    for (const Variant& variant : grid->variants) scenarios.push_back(variant.scenario);
    summary = fmt::format("a grid of {} candidates for `headroom tune`", scenarios.size());
  } else {
    summary =
        scenario_summary(scenarios.emplace_back(load_scenario(flags.subject, overrides, *machine)));
  }
  // The candidates of a grid may be thousands, and differ in little that is checked here.
  std::set<std::string> checked;
  const char* verdict = "is valid";
  for (const Scenario& scenario : scenarios) {
    const Json resolved = resolved_json(scenario);
    notes.insert(notes.end(), scenario.notes.begin(), scenario.notes.end());
    if (!checked
             .insert(dump_json({resolved["platform"], resolved["model_wrapper"],
                                resolved.value("dataset", Json()), resolved["benchmark"],
                                scenario.runtime.type}))
             .second)
      continue;
    const Checked found = check_scenario(scenario, console);
    notes.insert(notes.end(), found.notes.begin(), found.notes.end());
    if (found.missing) {
      notes.push_back(fmt::format("A run would fail here: {}.", found.missing->what()));
      verdict = "cannot run here, and has no other mistake";
    }
  }
  std::set<std::string> told;
  for (const std::string& note : notes) {
    if (told.insert(note).second) console.note(note);
  }
  Record record{.kind = "scenario"};
  if (!scenarios.empty())
    std::tie(record.name, record.scenario) =
        std::pair(scenario_name(scenarios[0]), resolved_json(scenarios[0]));
  if (json && !scenarios.empty() && scenarios[0].model_format == gguf_format)
    record.language_model = weigh_language_model(scenarios[0]);
  console.print(json ? record_text(record)
                     : one_line(redact(fmt::format(
                           "{} {}: {}.", flags.subject.empty() ? flags.preset : flags.subject,
                           verdict, summary))) +
                           '\n');
  return ExitCode::done;
}

}  // namespace headroom
