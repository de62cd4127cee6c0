// `headroom tune`: wires the variants, the search and this machine together.
#pragma once

#include "app/run/run.h"
#include "app/tune/space.h"
#include "app/tune/trials.h"

namespace headroom {

struct TuneRequest {
  // A model or a scenario.
  std::string subject;
  std::vector<Override> overrides;
  SpaceRequest space;
  // latency, throughput, energy or a key of the Record. By default a grid's own, or else latency.
  Text objective;
  // For a key.
  bool maximize = false;
  double budget_s = 1800;
  int rounds = 5;
  bool exhaustive = false;
};

struct Tuned {
  // The winner's measurement, with the search beside it.
  Outcome outcome;
  // Empty if none met the limits.
  std::optional<Scenario> winner;
};

Tuned tune(const TuneRequest& request, const std::vector<std::string>& command, Machine& machine,
           Trials& trials);

// As YAML, with only what differs from the defaults, and with paths that hold from any folder.
std::string scenario_text(const Scenario& scenario);

}  // namespace headroom
