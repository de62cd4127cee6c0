// Wires a scenario's blocks together into a benchmark.
#pragma once

#include "core/progress.h"
#include "record/record.h"
#include "scenario/scenario.h"

namespace headroom {

struct Outcome {
  Record record;
  // What cut the run short. The record is then marked partial.
  std::optional<Error> failure;
};

// The report's title, or else the model's name.
std::string scenario_name(const Scenario& scenario);

// Throws if it fails before anything is measured.
Outcome run_scenario(const Scenario& scenario, const std::vector<std::string>& command,
                     Progress& progress);

// What can be checked beyond the text without a download or a device: the platform's name, and the
// files that are already here. Returns notes on what could not be.
std::vector<std::string> check_scenario(const Scenario& scenario);

}  // namespace headroom
