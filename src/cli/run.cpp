// `run`, and its stages `optimize`, `test` and `report`.
#include "app/run/run.h"

#include "analysis/estimate/refinement.h"
#include "analysis/explain/rules.h"
#include "app/scenario/input_files.h"
#include "app/scenario/limits.h"
#include "app/suite/suite_file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "record/requirement.h"
#include "record/serialize.h"

namespace headroom {
namespace {

// --out wins over what a scenario file says, and the flags that name one file win over both.
ResultFiles choose_files(const RunOptions& options, const Parameters& report,
                         const fs::path& usual) {
  ResultFiles files = options.result_files(usual);
  if (report.has("measurements") &&
      (options.out.empty() || !options.scenario.measurements.empty())) {
    files.json = report.get<Texts>("measurements")[0];
    if (options.out.empty() && !options.json) {
      files.markdown = fs::path(files.json).replace_extension(".md");
      files.html = fs::path(files.json).replace_extension(".html");
    }
  }
  if (report.has("report_path") && (options.out.empty() || !options.scenario.report_path.empty()))
    files.put_reports_at(report.get<std::string>("report_path"));
  if (!options.report) files.html = files.markdown = "";
  if (!options.test) files.json = "";
  return files;
}

FileSet with_subject(FileSet inputs, const RunOptions& options) {
  inputs.insert(options.scenario.subject);
  return inputs;
}

// With no limit a report only describes its result, even one that failed.
ExitCode deliver_report(const Outcome& outcome, bool has_limits, bool json,
                        const ResultFiles& files, Console& console) {
  if (has_limits) return deliver_outcome(outcome, json, files, console);
  deliver(outcome.record, json, files, console);
  return ExitCode::done;
}

// A report on several results is a comparison of them.
ExitCode report_on_several(const Texts& results, const RunOptions& options, Parameters report,
                           const Texts& limits, Console& console) {
  report.set("measurements", nullptr);
  const ResultFiles files = choose_files(options, report, fresh_folder("comparison"));
  check_writable(files, with_subject(files_named_by(results), options));
  Outcome outcome = compare_files(results, limits, options.command, console);
  Record& record = outcome.record;
  record.name = report.find<std::string>("report_name").value_or(record.name);
  return deliver_report(outcome, !limits.empty(), options.json, files, console);
}

ExitCode report_alone(const RunOptions& options, Console& console) {
  ScenarioFlags flags = options.scenario;
  flags.testbed.refuse("`report`");
  const bool subject_is_result =
      !flags.subject.empty() && flags.measurements.empty() && !options.subject_is_scenario;
  if (subject_is_result) flags.measurements = {std::exchange(flags.subject, "")};
  Texts notes;
  const Parameters report = load_report_block(flags.subject, flags.overrides(), notes).parameters;
  for (const std::string& note : notes) console.note(note);
  const Texts results = report.find<Texts>("measurements").value_or(Texts());
  if (results.empty())
    throw InputError(
        "there is nothing to report on: name a result, as in `headroom report result.json`");
  const Texts limits = load_limits(flags.subject, flags.overrides());
  if (results.size() > 1) return report_on_several(results, options, report, limits, console);

  const fs::path source = result_file(results[0]);
  Outcome outcome{load_record(source), {}};
  Record& record = outcome.record;
  if (!record.context) throw InputError("{} holds no measurement to report on", source.string());
  record.name = report.find<std::string>("report_name").value_or(record.name);

  Parameters paths = report;
  if (source.filename() == "result.json") paths.set("measurements", nullptr);
  const ResultFiles files =
      choose_files(options, paths, source.has_parent_path() ? source.parent_path() : ".");
  check_writable(files, with_subject(files_named_by(results), options));
  if (!limits.empty()) record.requirements.clear();
  for (const std::string& limit : limits)
    record.requirements.push_back(Requirement(limit).check(record));
  if (const Text reason = why_no_evidence(record))
    outcome.failure = Error(ExitCode::limit_missed, *reason);
  return deliver_report(outcome, !limits.empty(), options.json, files, console);
}

}  // namespace

ExitCode run_command(const RunOptions& options, Console& console) {
  if (options.media_s)
    throw InputError(
        "--media-duration is for a program, as in `headroom run --media-duration 60 -- ./app`");
  if (options.report && !options.test) {
    if (options.optimize) throw InputError("there is nothing to report on without `test`");
    return report_alone(options, console);
  }
  if (options.scenario.subject.empty() && options.scenario.preset.empty() &&
      options.scenario.server.empty())
    throw InputError("name a model or a scenario, as in `headroom run model.onnx`");
  if (is_suite_file(options.scenario.subject)) return run_suite_command(options, console);
  options.suite.refuse();
  ScenarioFlags flags = options.scenario;
  if (options.test && (!options.max_drop.empty() || options.budget_s))
    throw InputError(
        "--max-drop is for `optimize` alone; `headroom run` then takes its winner.yml");
  if (options.budget_s && options.max_drop.empty())
    throw InputError("--budget limits the search of --max-drop");
  const auto testbed = make_testbed(flags.testbed.address(), options.command, console);
  if (!options.max_drop.empty()) return optimize_within_budget(options, *testbed, console);
  // A bare model that is only to be optimized gets what suits the platform.
  if (!options.test && flags.optimizers.empty() && !is_scenario_file(flags.subject))
    flags.optimizers = {"auto"};
  const std::vector<Override> overrides = scenario_overrides(flags);
  Scenario scenario = options.test ? load_scenario_or_server(flags.subject, overrides, *testbed)
                                   : load_scenario(flags.subject, overrides, *testbed);
  if (!options.optimize) take_compiled_model(scenario);
  for (const std::string& note : scenario.notes) console.note(note);
  if (!options.test) return optimize_alone(scenario, options, *testbed, console);
  ResultFiles files =
      choose_files(options, scenario.report.parameters, fresh_folder(scenario_name(scenario)));
  if (scenario.benchmark.parameters.get<bool>("profile")) files.add_trace();
  check_writable(files, {options.scenario.subject}, input_files(scenario));
  const Outcome outcome = withdraw_if_damaged(testbed->run(scenario), scenario, console);
  refine_predictions(outcome.record);
  return deliver_outcome(outcome, options.json, files, console);
}

}  // namespace headroom
