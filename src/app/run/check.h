#pragma once

#include "app/scenario/scenario.h"
#include "base/progress.h"
#include "record/values.h"

namespace headroom {

// Reads the samples that would be scored, and returns true. If they are not on this machine yet, it
// adds a note that says so and returns false.
bool check_dataset(Block dataset, Count limit, std::vector<std::string>& notes, Progress& progress);

struct Checked {
  std::vector<std::string> notes;
  // A run on this machine would end with this error, though the scenario may be right for another:
  // the runtime here cannot run the model, or neither the model nor the dataset is here yet.
  std::optional<Error> missing = {};
};

// What can be checked beyond the text without a download or a device: the platform's name, and the
// files that are already here. An ONNX model is tried on one sample. Returns notes on the rest.
Checked check_scenario(const Scenario& scenario, Progress& progress);

}  // namespace headroom
