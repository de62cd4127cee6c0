// Measures the sides of `compare --rerun`, and dates the Records that nothing measured.
#pragma once

#include "analysis/explain/compare.h"
#include "app/run/run.h"

namespace headroom {

struct RerunRequest {
  // Without this, it goes on until each verdict is clear.
  Count rounds;
  double margin = 0;
  // If there is a limit on the slowdown, that is what must be clear.
  Number limit;
  bool compares_layers = true;
};

struct Rerun {
  // These are in the order of the scenarios.
  std::vector<Record> records;
  // There is one of these for each scenario after the first, if the layers were to be compared.
  std::vector<std::optional<Divergence>> divergences = {};
};

// Measures the scenarios by turns.
Rerun rerun_by_turns(const std::vector<Scenario>& scenarios, const RerunRequest& request,
                     const Texts& command, Progress& progress);

// Fills in the context of a Record that this machine did not measure.
void stamp(const Texts& command, Record& record);

}  // namespace headroom
