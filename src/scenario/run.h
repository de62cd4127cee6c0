// Wires a scenario's blocks together into a benchmark.
#pragma once

#include <memory>

#include "core/progress.h"
#include "measure/benchmark.h"
#include "scenario/scenario.h"

namespace headroom {

struct Outcome {
  Record record;
  // What cut the run short. The record is then marked partial.
  std::optional<Error> failure;
  // For Perfetto, if a profile was asked for.
  std::string trace = {};
};

// The report's title, or else the model's name.
std::string scenario_name(const Scenario& scenario);

// A scenario on its way to an outcome, for callers that decide how often it is measured.
class ScenarioRun {
 public:
  // Checks the machine, and fetches the model and the data.
  ScenarioRun(Scenario scenario, const std::vector<std::string>& command, Progress& progress);
  ScenarioRun(const ScenarioRun&) = delete;
  ScenarioRun& operator=(const ScenarioRun&) = delete;

  // Returns the failure that ended it early, if one did.
  std::optional<Error> measure(size_t repeats);
  std::vector<double> latencies_ms() const { return benchmark_->latencies_ms(); }
  // Throws if it failed before anything was measured.
  Outcome finish();

 private:
  Scenario scenario_;
  Progress& progress_;
  Outcome outcome_;
  std::optional<HeadroomGpu> gpu_;
  fs::path model_file_;
  std::unique_ptr<Benchmark> benchmark_;
};

Outcome run_scenario(const Scenario& scenario, const std::vector<std::string>& command,
                     Progress& progress);

// Adds the findings, and the result of each limit such as 'timing.p99_ms<20'.
void judge_record(const std::vector<std::string>& requirements, Outcome& outcome);

// What can be checked beyond the text without a download or a device: the platform's name, and the
// files that are already here. Returns notes on what could not be.
std::vector<std::string> check_scenario(const Scenario& scenario);

}  // namespace headroom
