// What arguments.cpp parses, and the commands that take it. Each is in a file of its own.
#pragma once

#include <map>

#include "app/remote/testbed.h"
#include "app/run/check.h"
#include "app/tune/tune.h"
#include "base/text.h"
#include "cli/console.h"
#include "record/record.h"
#include "report/result_files.h"

namespace headroom {

// Every command that makes a Record has these.
struct CommonOptions {
  // This is the command line for the Record, with its secrets masked.
  Texts command;
  std::string out;
  bool json = false;

  // Returns the folder of --out, or else `usual` unless --json is given. It is empty for none.
  fs::path folder(const fs::path& usual = {}) const {
    return !out.empty() || json ? fs::path(out) : usual;
  }
  // Returns the result's files in that folder, or none.
  ResultFiles result_files(const fs::path& usual = {}) const {
    return folder(usual).empty() ? ResultFiles() : ResultFiles::in_folder(folder(usual));
  }
};

// These are --target and --launcher.
struct TestbedFlags {
  // Only a suite may have several.
  Texts targets;
  Text launcher;

  Texts launcher_words() const;
  Address address() const;
  // Throws if either flag was given to `what`, a command that measures nothing.
  void refuse(const char* what) const;
};

// These flags make or change a scenario.
struct ScenarioFlags {
  // This names a model, a scenario, a suite or a flow.
  std::string subject;
  TestbedFlags testbed;
  Texts sets;
  // Each key is the name of a parameter of the `benchmark` block.
  std::map<std::string, Texts> benchmark;
  // Each key is the name of a parameter of the `server` block, and has been given.
  std::map<std::string, Texts> server;
  std::string dataset;
  std::string preset;
  std::string platform;
  std::string mode;
  Texts platform_files;
  Texts measurements;
  std::string report_path;
  std::string report_name;
  Texts optimizers;
  std::string precision;
  bool random_weights = false;
  bool stand_in = false;

  std::vector<Override> overrides() const;
};

// Returns the overrides for one scenario, in which --precision may belong to the runtime.
std::vector<Override> scenario_overrides(const ScenarioFlags& flags);

// Returns 0.05 for "5%" or "5", and nothing for an empty text.
Number read_share(const std::string& text, const char* flag);

// Returns "--warm-up" for "warm_up".
std::string flag_name(std::string parameter);
std::string server_flag_name(const std::string& parameter);

struct SuiteFlags {
  Texts only;
  Count jobs;
  bool may_set_modes = false;
  std::string baseline;
  std::string fail_if_slower;
  std::string fail_if_worse;

  // Throws if any of these flags was given. Commands call it when the subject is no suite.
  void refuse() const;
};

struct RunOptions : CommonOptions {
  ScenarioFlags scenario;
  // The subject came by --cfg. Otherwise `report` takes it for a result.
  bool subject_is_scenario = false;
  // These are the stages that were asked for. `run` is all three.
  bool optimize = false;
  bool test = false;
  bool report = false;
  SuiteFlags suite;
  // This is the command that follows --.
  Texts program;
  Number media_s;
  // These two are for a search within a quality budget.
  std::string max_drop;
  Number budget_s;
  // These three are for scoring a file of predictions.
  std::string annotations;
  Text metric;
  std::vector<double> sigmas;
};

struct ListOptions {
  std::string name;
  bool schema = false;
  bool markdown = false;
  bool man = false;
  // This names the shell.
  std::string completions;
};

struct PlatformsOptions : CommonOptions {
  std::string name;
  std::string mode;
  Texts files;
};

struct CacheOptions : CommonOptions {
  std::string action;
  Texts names;
  Text keep;
  Number unused_days;
  TestbedFlags testbed;
};

struct DeviceOptions : CommonOptions {
  TestbedFlags testbed;
  std::string device;
  Texts platform_files;

  std::vector<fs::path> platform_paths() const {
    return {platform_files.begin(), platform_files.end()};
  }
};

struct ProbeOptions : DeviceOptions {
  Texts parts;
  Texts precisions;
  Texts gemms;
  std::optional<double> duration_s;
};

struct DoctorOptions : DeviceOptions {
  std::string root = "/";
  std::string snapshot;
};

struct ExplainOptions : DeviceOptions {
  Texts files;
  Texts platforms;
  Texts modes;
  Texts precisions;
  Texts shapes;
  Texts limits;
  Count batch;
  Count run;
};

struct CompareCommandOptions : CommonOptions {
  Texts targets;
  ScenarioFlags scenario;
  std::string margin;
  std::string fail_if_slower;
  bool rerun = false;
  bool skip_layers = false;
  Count rounds;
};

struct TuneOptions : CommonOptions {
  ScenarioFlags scenario;
  TuneRequest request;
};

struct FlowOptions : CommonOptions {
  ScenarioFlags scenario;
  std::string source;
  std::string isolation;
  bool compare_isolation = false;
  // `ros2 launch` adds these after --ros-args.
  Texts ros_arguments;
};

struct CamerasOptions {
  std::string device;
  // Each is NAME=VALUE.
  Texts controls;
};

// Compares results or logs, and holds them to the limits.
Outcome compare_files(const Texts& files, const Texts& limits, const Texts& command,
                      Console& console);

ExitCode explain_command(const ExplainOptions& options, Console& console);
ExitCode compare_command(const CompareCommandOptions& options, Console& console);
ExitCode tune_command(const TuneOptions& options, Console& console);
ExitCode program_command(const RunOptions& options, Console& console);
ExitCode predictions_command(const RunOptions& options, Console& console);
ExitCode probe_command(const ProbeOptions& options, Console& console);
ExitCode doctor_command(const DoctorOptions& options, Console& console);
ExitCode run_command(const RunOptions& options, Console& console);
ExitCode optimize_alone(Scenario scenario, const RunOptions& options, Testbed& testbed,
                        Console& console);
ExitCode optimize_within_budget(const RunOptions& options, Testbed& testbed, Console& console);
// Under its own name, a broken model would be deployed, or taken as it is by `test`.
Outcome withdraw_if_damaged(Outcome outcome, const Scenario& scenario, Console& console);
ExitCode check_command(const ScenarioFlags& flags, bool json, Console& console);
ExitCode run_suite_command(const RunOptions& options, Console& console);
ExitCode check_suite_command(const ScenarioFlags& flags, bool json, Console& console);
// Prints the verdict of `check`, and what was and was not checked. A `json` Record takes the
// verdict's place on standard output, and is partial unless the file is valid.
ExitCode print_verdict(const ScenarioFlags& flags, const std::string& summary, CheckResult result,
                       std::optional<Record> json, Console& console);
ExitCode flow_command(const FlowOptions& options, Console& console);
ExitCode check_flow_command(const ScenarioFlags& flags, bool json, Console& console);
ExitCode cameras_command(const CamerasOptions& options, Console& console);
ExitCode cache_command(const CacheOptions& options, Console& console);
ExitCode list_command(const ListOptions& options, Console& console);
ExitCode platforms_command(const PlatformsOptions& options, Console& console);

// `headroom-build-plugins` builds ahead of first use, or against an SDK that lies where Headroom
// would not look.
inline constexpr const char* build_plugins_argument = "--build-plugins";

ExitCode build_plugins_command(const Texts& arguments, Console& console);

}  // namespace headroom
