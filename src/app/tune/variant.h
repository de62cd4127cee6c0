// What a search chooses among, and what it seeks.
#pragma once

#include "app/scenario/scenario.h"
#include "record/values.h"

namespace headroom {

struct Variant {
  std::string name;
  // Those of a family share their optimizers and runtime, and so their quality.
  std::string family;
  // Those of a line differ in the batch size alone, and follow each other from the smallest.
  std::string line;
  Scenario scenario;

  Count batch() const {
    const auto batches = scenario.benchmark.parameters.find<Shape>("batch");
    return batches ? batches->front() : Count();
  }
};

// Not a key of a Record: a batch's energy, shared among its samples.
inline constexpr const char* energy_per_sample = "energy.per_sample_j";

struct Goal {
  std::string key = "timing.p50_ms";
  bool maximize = false;
  std::vector<std::string> limits = {};

  bool favours_batches() const { return key == "timing.samples_per_s" || key == energy_per_sample; }
};

}  // namespace headroom
