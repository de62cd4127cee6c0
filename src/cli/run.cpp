// `run`, and its stages `optimize`, `test` and `report`.
#include "scenario/run.h"

#include "cli/commands.h"
#include "cli/output.h"
#include "core/text.h"
#include "record/serialize.h"
#include "suite/suite_file.h"

namespace headroom {
namespace {

// --out wins over what a scenario file says, and the flags that name one file win over both.
ResultFiles choose_files(const RunOptions& options, const Parameters& report,
                         const ResultFiles& usual) {
  ResultFiles files = options.out.empty() ? usual : ResultFiles::in_folder(options.out);
  if (report.has("measurements") &&
      (options.out.empty() || !options.scenario.measurements.empty())) {
    files.json = report.get<Texts>("measurements")[0];
    if (options.out.empty() && !usual.markdown.empty()) {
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

// As in Kenning, this is a comparison.
ExitCode report_on_several(const Texts& results, const RunOptions& options, Parameters report,
                           Console& console) {
  report.set("measurements", nullptr);
  const ResultFiles files = choose_files(
      options, report,
      options.json ? ResultFiles() : ResultFiles::in_folder(fresh_folder("comparison")));
  check_writable(files);
  Record record = compare_files(results, options.command, console);
  record.name = report.find<std::string>("report_name").value_or(record.name);
  deliver(record, options.json, files, console);
  return ExitCode::done;
}

ExitCode report_alone(const RunOptions& options, Console& console) {
  ScenarioFlags flags = options.scenario;
  flags.site.refuse("`report`");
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
  if (results.size() > 1) return report_on_several(results, options, report, console);

  const fs::path source = result_file(results[0]);
  Record record = load_record(source);
  if (!record.context) throw InputError("{} holds no measurement to report on", source.string());
  record.name = report.find<std::string>("report_name").value_or(record.name);

  Parameters paths = report;
  if (source.filename() == "result.json") paths.set("measurements", nullptr);
  const ResultFiles files = choose_files(
      options, paths, options.json ? ResultFiles() : ResultFiles::in_folder(source.parent_path()));
  check_writable(files);
  deliver(record, options.json, files, console);
  return ExitCode::done;
}

ExitCode optimize_alone(Scenario scenario, const RunOptions& options, Site& site,
                        Console& console) {
  if (scenario.optimizers.empty()) {
    console.note("The scenario has no optimizers, so the model stays as it is.");
    return ExitCode::done;
  }
  Block& last = scenario.optimizers.back();
  const bool has_place = last.parameters.has("compiled_model_path");
  fs::path folder = options.out;
  if (folder.empty() && !has_place && !options.json) folder = fresh_folder(scenario_name(scenario));
  if (!folder.empty() && !has_place)
    last.parameters.set("compiled_model_path",
                        folder / ("optimized" + type_of(optimizer_types(), last).extension));
  const ResultFiles files = folder.empty() ? ResultFiles() : ResultFiles::in_folder(folder);
  check_writable(files);
  return deliver_outcome(site.optimize(scenario), options.json, files, console);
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
  if (options.scenario.subject.empty() && options.scenario.preset.empty())
    throw InputError("name a model or a scenario, as in `headroom run model.onnx`");
  if (is_suite_file(options.scenario.subject)) return run_suite_command(options, console);
  options.suite.refuse();
  ScenarioFlags flags = options.scenario;
  // A bare model that is only to be optimized gets what suits the platform.
  if (!options.test && flags.optimizers.empty() && !is_scenario_file(flags.subject))
    flags.optimizers = {"auto"};
  const auto site = make_site(flags.site.address(), options.command, console);
  Scenario scenario = load_scenario(flags.subject, scenario_overrides(flags, *site));
  if (!options.optimize) take_compiled_model(scenario);
  for (const std::string& note : scenario.notes) console.note(note);
  if (!options.test) return optimize_alone(scenario, options, *site, console);
  const ResultFiles usual =
      options.json ? ResultFiles() : ResultFiles::in_folder(fresh_folder(scenario_name(scenario)));
  ResultFiles files = choose_files(options, scenario.report.parameters, usual);
  if (scenario.benchmark.parameters.get<bool>("profile")) files.add_trace();
  check_writable(files);
  return deliver_outcome(site->run(scenario), options.json, files, console);
}

}  // namespace headroom
