// `run -- COMMAND`.
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "measure/settings.h"
#include "record/requirement.h"

namespace headroom {
namespace {

// The few of a benchmark's parameters that mean something for a program, checked as those are.
Parameters read_settings(const ScenarioFlags& flags) {
  const Texts usable = {"device", "repeats", "timeout", "require", "profile"};
  ScenarioFlags own = flags;
  own.platform_files.clear();
  own.report_name.clear();
  Node given{Node::Kind::map};
  for (Override& flag : own.overrides()) {
    if (flag.block != "benchmark" || !contains(usable, flag.path.at(0)))
      throw InputError("{} is for a model, and a program after -- runs as it is", flag.value.where);
    given.children.emplace_back(std::move(flag.value)).key = flag.path[0];
  }
  return read_parameters(benchmark_types()[0].parameters, given, "a program");
}

}  // namespace

ExitCode program_command(const RunOptions& options, Console& console) {
  const ScenarioFlags& flags = options.scenario;
  if (!flags.subject.empty()) throw InputError("name a model or, after --, a program; not both");
  options.suite.refuse();
  const Parameters settings = read_settings(flags);
  for (const std::string& expression : settings.get<Texts>("require")) Requirement{expression};
  const ProgramJob job{options.program,
                       settings.get<int64_t>("repeats"),
                       settings.find<double>("timeout"),
                       options.media_s,
                       settings.get<bool>("profile"),
                       options.json ? STDERR_FILENO : STDOUT_FILENO};
  const std::string name = flags.report_name.empty()
                               ? fs::path(options.program[0]).filename().string()
                               : flags.report_name;
  ResultFiles files = options.result_files(fresh_folder(name));
  if (job.profile) files.add_trace();
  check_writable(files, FileSet(job.arguments.begin(), job.arguments.end()));

  std::optional<Device> device;
  if (settings.has("device")) device = parse_device(settings.get<std::string>("device"));
  Outcome outcome =
      make_testbed(flags.testbed.address(), options.command, console)
          ->time(job, name, {device, {flags.platform_files.begin(), flags.platform_files.end()}});
  judge_record(settings.get<Texts>("require"), outcome);
  return deliver_outcome(outcome, options.json, files, console);
}

}  // namespace headroom
