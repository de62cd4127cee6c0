// Wires the variants, the search and a machine together, for `headroom tune`.
#pragma once

#include "app/run/run.h"
#include "app/tune/space.h"
#include "app/tune/trials.h"

namespace headroom {

struct TuneRequest {
  // This names a model or a scenario.
  std::string subject;
  std::vector<Override> overrides;
  SpaceRequest space;
  // This is latency, throughput, energy or a key of the Record. The default is a grid's own, or
  // else latency.
  Text objective;
  // This applies only to a key.
  bool maximize = false;
  double budget_s = 1800;
  int rounds = 5;
  bool exhaustive = false;
};

struct Tuned {
  // This holds the winner's measurement, with the search beside it.
  Outcome outcome;
  // This is empty if no variant met the limits.
  std::optional<Scenario> winner;
};

Tuned tune(const TuneRequest& request, const Texts& command, Machine& machine, Trials& trials);

// Returns the scenario as YAML, with only what differs from the defaults, and with paths that hold
// from any folder.
std::string scenario_text(const Scenario& scenario);

}  // namespace headroom
