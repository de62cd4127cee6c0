#include "app/run/check.h"

#include <set>

#include "app/flow/flow_file.h"
#include "app/suite/suite_file.h"
#include "app/tune/space.h"
#include "base/secrets.h"
#include "base/text.h"
#include "cli/commands.h"
#include "model/formats.h"
#include "record/serialize.h"
#include "tasks/text_generation/language.h"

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

ExitCode print_verdict(const ScenarioFlags& flags, const std::string& summary, CheckResult result,
                       std::optional<Record> json, Console& console) {
  for (const std::string& note : result.notes) console.note(note);
  if (flags.testbed.address().is_remote()) result.unchecked.emplace_back("the target");
  const char* verdict = result.obstacle     ? "cannot run here"
                        : result.is_valid() ? "is valid"
                                            : "was checked only in part";
  Texts lines = {fmt::format("{} {}: {}.", flags.subject.empty() ? flags.preset : flags.subject,
                             verdict, summary)};
  if (result.obstacle)
    lines.push_back(fmt::format("A run would fail: {}", result.obstacle->what()));
  if (!result.is_valid()) {
    lines.emplace_back("Checked: its keys and values.");
    for (const std::string& part : result.checked) lines.push_back("Checked: " + part + ".");
    for (const std::string& part : result.unchecked) lines.push_back("Not checked: " + part + ".");
  }
  if (json) {
    json->partial = !result.is_valid();
    if (result.obstacle) json->error = redact(result.obstacle->what());
    if (json->partial) std::ranges::for_each(lines, [&](const auto& line) { console.note(line); });
    console.print(record_text(*json));
  } else {
    for (const std::string& line : lines) console.print(one_line(redact(line)) + '\n');
  }
  return ExitCode::done;
}

ExitCode check_command(const ScenarioFlags& flags, bool json, Console& console) {
  if (flags.subject.empty() && flags.preset.empty() && flags.server.empty())
    throw InputError("name a scenario or a model, as in `headroom check scenario.yml`");
  if (is_suite_file(flags.subject)) return check_suite_command(flags, json, console);
  if (flow::is_flow_file(flags.subject)) return check_flow_command(flags, json, console);
  const auto machine = machine_to_check(flags.testbed.address().is_remote(), console);
  const std::vector<Override> overrides = scenario_overrides(flags);
  CheckResult result;
  std::vector<Scenario> scenarios;
  std::string summary = "a report on earlier measurements";
  if (is_report_alone(flags.subject, overrides)) {
    load_report_block(flags.subject, overrides, result.notes);
  } else if (has_server(flags.subject, overrides)) {
    scenarios.push_back(load_scenario_or_server(flags.subject, overrides, *machine));
    summary = "a server of language models";
  } else if (const auto grid = load_grid(flags.subject, overrides, *machine)) {
    for (const Variant& variant : grid->variants) scenarios.push_back(variant.scenario);
    summary = fmt::format("a grid of {} candidates for `headroom tune`", scenarios.size());
  } else {
    summary =
        scenario_summary(scenarios.emplace_back(load_scenario(flags.subject, overrides, *machine)));
  }
  // The candidates of a grid may be thousands, and differ in little that is checked here.
  if (scenarios.size() > 1)
    result.unchecked.emplace_back("each candidate's own settings, beyond their text");
  std::set<std::string> checked;
  for (const Scenario& scenario : scenarios) {
    const Json resolved = resolved_json(scenario);
    result.add({.notes = scenario.notes});
    if (!checked
             .insert(dump_json({resolved["platform"], resolved.value("model_wrapper", Json()),
                                resolved.value("dataset", Json()), resolved["benchmark"],
                                scenario.runtime.type}))
             .second)
      continue;
    result.add(check_scenario(scenario, console));
  }
  Record record{.kind = "scenario"};
  if (!scenarios.empty())
    std::tie(record.name, record.scenario) =
        std::pair(scenario_name(scenarios[0]), resolved_json(scenarios[0]));
  if (json && !scenarios.empty() && scenarios[0].model_format == gguf_format)
    record.language_model = weigh_language_model(scenarios[0]);
  return print_verdict(flags, summary, result, json ? record : std::optional<Record>(), console);
}

}  // namespace headroom
