// A search chooses among variants, by a goal.
#pragma once

#include "app/scenario/scenario.h"
#include "base/text.h"
#include "record/values.h"

namespace headroom {

struct Variant {
  std::string name;
  // The variants of a family share their optimizers and runtime, and so their quality.
  std::string family;
  // The variants of a line differ in the batch size alone, and follow each other from the smallest.
  std::string line;
  Scenario scenario;

  Count batch() const {
    const auto batches = scenario.benchmark.parameters.find<Shape>("batch");
    return batches ? batches->front() : Count();
  }
};

// This stands for a batch's energy, shared among its samples. It is not a key of a Record.
inline constexpr const char* energy_per_sample = "energy.per_sample_j";

struct Goal {
  std::string key = "timing.p50_ms";
  bool maximize = false;
  Texts limits = {};

  bool favours_batches() const {
    return key == "timing.samples_per_s" || key == "pipeline.samples_per_s" ||
           key == energy_per_sample || key == "speech.rtfx";
  }
  // Returns the key and the limits that are on this section of the Record.
  Texts terms_on(const std::string& section) const {
    Texts terms = limits;
    terms.push_back(key);
    std::erase_if(terms,
                  [&](const std::string& term) { return !trim(term).starts_with(section + "."); });
    return terms;
  }
  // Returns those that only the whole pipeline's timing gives.
  Texts pipeline_terms() const {
    Texts terms = terms_on("pipeline");
    append(terms, terms_on("speech"));
    return terms;
  }
  bool needs_pipeline() const { return !pipeline_terms().empty(); }
};

}  // namespace headroom
