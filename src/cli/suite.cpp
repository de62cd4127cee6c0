// `run` and `check`, of a suite.
#include "app/suite/row_store.h"
#include "app/suite/suite_run.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "record/serialize.h"

namespace headroom {
namespace {

Suite load_with_flags(const ScenarioFlags& flags, const SuiteFlags& own, Console& console) {
  if (!flags.measurements.empty() || !flags.report_path.empty())
    throw InputError("a suite writes many files; name their folder with --out");
  const FleetFlags fleet{flags.testbed.targets, flags.testbed.launcher_words(), own.jobs,
                         own.may_set_modes};
  const CellFlags of_cell = [&flags](const Cell& cell) {
    ScenarioFlags its = flags;
    its.subject = cell.source.subject;
    if (!cell.address.target.empty()) its.testbed.targets = {cell.address.target};
    if (its.preset.empty()) its.preset = cell.source.preset;
    return scenario_overrides(its);
  };
  Suite suite = load_suite(flags.subject, of_cell, fleet, console);
  if (!flags.report_name.empty()) suite.name = flags.report_name;
  return suite;
}

std::optional<Baseline> read_baseline(const SuiteFlags& flags, const Suite& suite,
                                      Console& console) {
  if (flags.baseline.empty()) return {};
  const Tolerance usual;
  return Baseline(flags.baseline,
                  {read_share(flags.fail_if_slower, "--fail-if-slower").value_or(usual.slower),
                   read_share(flags.fail_if_worse, "--fail-if-worse").value_or(usual.worse)},
                  suite, console);
}

}  // namespace

ExitCode run_suite_command(const RunOptions& options, Console& console) {
  if (!options.optimize || !options.test || !options.report)
    throw InputError("a suite does not run in stages; use `headroom run`");
  Suite suite = load_with_flags(options.scenario, options.suite, console);
  pick_cells(options.suite.only, suite);
  const std::optional<Baseline> baseline = read_baseline(options.suite, suite, console);
  // With no date in it, so that the same command resumes after an interruption.
  const fs::path folder = options.folder(fs::path("headroom-results") / folder_name(suite.name));
  ResultFiles files = options.result_files(folder);
  if (!folder.empty()) {
    files.csv = folder / "results.csv";
    files.junit = folder / "junit.xml";
  }
  FileSet inputs = files_named_by({options.scenario.subject, options.suite.baseline});
  for (const Cell& cell : suite.cells) inputs.insert(cell.source.subject);
  check_writable(files, inputs);
  return deliver_outcome(run_suite(suite, folder, baseline, options.command, console), options.json,
                         files, console);
}

ExitCode check_suite_command(const ScenarioFlags& flags, bool json, Console& console) {
  const Suite suite = load_with_flags(flags, {.may_set_modes = true}, console);
  return print_verdict(flags, fmt::format("a suite of {} rows", suite.cells.size()),
                       check_suite(suite, console),
                       json ? describe_suite(suite) : std::optional<Record>(), console);
}

}  // namespace headroom
