// What arguments.cpp parses, and the commands that take it. Each is in a file of its own.
#pragma once

#include <map>

#include "app/remote/testbed.h"
#include "app/run/check.h"
#include "app/tune/tune.h"
#include "cli/console.h"
#include "record/record.h"

namespace headroom {

// --target and --launcher.
struct TestbedFlags {
  // Only a suite may have several.
  std::vector<std::string> targets;
  Text launcher;

  std::vector<std::string> launcher_words() const;
  Address address() const;
  // For what runs here alone.
  void refuse(const char* what) const;
};

// The flags that make or change a scenario.
struct ScenarioFlags {
  // A model, a scenario, a suite or a flow.
  std::string subject;
  TestbedFlags testbed;
  std::vector<std::string> sets;
  // By the name of a parameter of the `benchmark` block.
  std::map<std::string, std::vector<std::string>> benchmark;
  std::string dataset;
  std::string preset;
  std::string platform;
  std::string mode;
  std::vector<std::string> platform_files;
  std::vector<std::string> measurements;
  std::string report_path;
  std::string report_name;
  std::vector<std::string> optimizers;
  std::string precision;
  bool random_weights = false;
  bool stand_in = false;

  std::vector<Override> overrides() const;
};

// These are for one scenario, where --precision may belong to the runtime.
std::vector<Override> scenario_overrides(const ScenarioFlags& flags);

// From "5%", or "5". Empty for an empty text.
Number read_share(const std::string& text, const char* flag);

// "--warm-up" for "warm_up".
std::string flag_name(std::string parameter);

struct SuiteFlags {
  std::vector<std::string> only;
  Count jobs;
  bool may_set_modes = false;
  std::string baseline;
  std::string fail_if_slower;
  std::string fail_if_worse;

  // For what is not a suite.
  void refuse() const;
};

struct RunOptions {
  ScenarioFlags scenario;
  std::vector<std::string> command;
  std::string out;
  bool json = false;
  // It came by --cfg. Otherwise `report` takes it for a result.
  bool subject_is_scenario = false;
  // The stages that were asked for. `run` is all three.
  bool optimize = false;
  bool test = false;
  bool report = false;
  SuiteFlags suite;
  // What follows --.
  std::vector<std::string> program;
  Number media_s;
  // For scoring a file of predictions.
  std::string annotations;
  Text metric;
  std::vector<double> sigmas;
};

struct ListOptions {
  std::string name;
  bool schema = false;
  bool markdown = false;
  bool man = false;
  // A shell's name.
  std::string completions;
};

struct PlatformsOptions {
  std::string name;
  std::string mode;
  std::vector<std::string> files;
  bool json = false;
};

struct CacheOptions {
  std::string action;
  std::vector<std::string> names;
  Text keep;
  Number unused_days;
  TestbedFlags testbed;
  bool json = false;
};

struct DeviceOptions {
  std::vector<std::string> command;
  TestbedFlags testbed;
  std::string device;
  std::vector<std::string> platform_files;
  std::string out;
  bool json = false;
};

struct ProbeOptions {
  DeviceOptions common;
  std::vector<std::string> parts;
  std::vector<std::string> precisions;
  std::vector<std::string> gemms;
  std::optional<double> duration_s;
};

struct DoctorOptions {
  DeviceOptions common;
  std::string root = "/";
  std::string snapshot;
};

struct ExplainOptions {
  DeviceOptions common;
  std::vector<std::string> files;
  std::vector<std::string> platforms;
  std::vector<std::string> modes;
  std::vector<std::string> precisions;
  std::vector<std::string> shapes;
  Count batch;
  Count run;
};

struct CompareCommandOptions {
  std::vector<std::string> command;
  std::vector<std::string> targets;
  ScenarioFlags scenario;
  std::string margin;
  std::string fail_if_slower;
  bool rerun = false;
  Count rounds;
  std::string out;
  bool json = false;
};

struct TuneOptions {
  std::vector<std::string> command;
  ScenarioFlags scenario;
  TuneRequest request;
  std::string out;
  bool json = false;
};

struct FlowOptions {
  std::vector<std::string> command;
  ScenarioFlags scenario;
  std::string source;
  std::string isolation;
  bool compare_isolation = false;
  // What `ros2 launch` adds after --ros-args.
  std::vector<std::string> ros_arguments;
  std::string out;
  bool json = false;
};

struct CamerasOptions {
  std::string device;
  // NAME=VALUE
  std::vector<std::string> controls;
};

// Compares results or logs, and holds them to the limits.
Outcome compare_files(const std::vector<std::string>& files, const std::vector<std::string>& limits,
                      const std::vector<std::string>& command, Console& console);

ExitCode explain_command(const ExplainOptions& options, Console& console);
ExitCode compare_command(const CompareCommandOptions& options, Console& console);
ExitCode tune_command(const TuneOptions& options, Console& console);
ExitCode program_command(const RunOptions& options, Console& console);
ExitCode predictions_command(const RunOptions& options, Console& console);
ExitCode probe_command(const ProbeOptions& options, Console& console);
ExitCode doctor_command(const DoctorOptions& options, Console& console);
ExitCode run_command(const RunOptions& options, Console& console);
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

}  // namespace headroom
