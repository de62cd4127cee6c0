// Wires a scenario's blocks together into a benchmark.
#pragma once

#include <memory>

#include "app/run/judging.h"
#include "app/run/optimization.h"
#include "base/progress.h"
#include "measure/benchmark.h"

namespace headroom {

// The outputs of this many samples are compared with the original's. The answers come from the
// whole dataset later.
inline constexpr int64_t compared_samples = 32;
// This many are compared where nothing else will be scored.
inline constexpr int64_t scored_samples = 200;

struct Outcome {
  Record record;
  // This is what cut the run short, if anything did. The record is then marked partial.
  std::optional<Error> failure;
  // This is a trace for Perfetto, if a profile was asked for.
  std::string trace = {};
};

// Returns the report's title, or else the model's name.
std::string scenario_name(const Scenario& scenario);

// Fills in the context, the platform and the device's state, and returns the GPU if `device` is
// one. Refuses a machine that is not the one that `platform` names.
std::optional<HeadroomGpu> describe_machine(const Parameters& platform, Device device,
                                            const Texts& command, Record& record,
                                            Progress& progress);

// Takes a scenario to its outcome in parts, for callers that decide how often it is measured.
class ScenarioRun {
 public:
  // Checks the machine, fetches the model and the data, and optimizes the model.
  ScenarioRun(Scenario scenario, const Texts& command, Progress& progress);
  ScenarioRun(const ScenarioRun&) = delete;
  ScenarioRun& operator=(const ScenarioRun&) = delete;

  void leave_unscored(int64_t pipeline_batches) { benchmark_->leave_unscored(pipeline_batches); }
  // Returns the failure that ended it early, if one did.
  std::optional<Error> measure(size_t repeats, const RecordListener& so_far = {});
  std::vector<double> latencies_ms() const { return benchmark_->latencies_ms(); }
  // Has `finish` time the layers, also where no profile is asked for.
  void want_layers() { wants_layers_ = true; }
  const Optimization& optimization() const { return *optimization_; }
  // Returns what is known so far.
  const Record& record() const { return outcome_.record; }
  // Throws if it failed before anything was measured. `original` is set beside an optimized model.
  Outcome finish(const std::optional<Record>& original = {});
  // Returns the quality that those would give, with nothing timed.
  Record score();

 private:
  void complete(Record& record) const;

  Scenario scenario_;
  Progress& progress_;
  Outcome outcome_;
  bool wants_layers_ = false;
  std::optional<HeadroomGpu> gpu_;
  std::optional<Optimization> optimization_;
  std::optional<Judging> judging_;
  std::unique_ptr<Benchmark> benchmark_;
};

// `so_far` is shown what has been measured, after each process.
Outcome run_scenario(const Scenario& scenario, const Texts& command, Progress& progress,
                     const RecordListener& so_far = {});

// Runs only the optimizers, for whichever platform the scenario names.
Outcome optimize_scenario(const Scenario& scenario, const Texts& command, Progress& progress);

// Adds the findings, and the result of each limit such as 'timing.p99_ms<20'.
void judge_record(const Texts& requirements, Outcome& outcome);

}  // namespace headroom
