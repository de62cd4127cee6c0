// `report --predictions FILE --annotations FILE`
#include "tasks/detection/predictions.h"

#include "app/scenario/limits.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "hardware/platform/host.h"
#include "record/requirement.h"
#include "record/serialize.h"

namespace headroom {

ExitCode predictions_command(const RunOptions& options, Console& console) {
  options.scenario.testbed.refuse("`report`");
  const auto& flags = options.scenario.benchmark;
  if (flags.at("predictions").empty() || options.annotations.empty())
    throw InputError("scoring a file takes both --predictions and --annotations");
  if (!options.scenario.subject.empty() || options.test || !options.scenario.measurements.empty())
    throw InputError(
        "--annotations scores a file of predictions alone; to score a model, use --dataset");
  const Texts limits = load_limits("", options.scenario.overrides());
  const fs::path predictions = flags.at("predictions").back();

  ResultFiles files = options.result_files(
      options.scenario.report_path.empty() ? fresh_folder(predictions.stem()) : fs::path());
  if (!options.scenario.report_path.empty()) files.put_reports_at(options.scenario.report_path);
  check_writable(files, {predictions, options.annotations});

  Outcome outcome{
      score_predictions(predictions, options.annotations, options.metric, options.sigmas), {}};
  Record& record = outcome.record;
  if (!options.scenario.report_name.empty()) record.name = options.scenario.report_name;
  record.context.emplace(describe_host(SystemFiles())).command = options.command;
  for (const std::string& limit : limits)
    record.requirements.push_back(Requirement(limit).check(record));
  return deliver_outcome(outcome, options.json, files, console);
}

}  // namespace headroom
