// These functions find what a run would refuse, without a download, an installation or a device.
#pragma once

#include "app/scenario/scenario.h"
#include "base/progress.h"
#include "base/text.h"
#include "record/values.h"

namespace headroom {

// A mistake is thrown. This tells how far a check came that found none.
struct CheckResult {
  Texts notes;
  // These name the parts that were checked, and those that were not, each with the reason.
  Texts checked;
  Texts unchecked;
  // A run on this machine would end with this error, though the file may be right for another.
  std::optional<Error> obstacle = {};

  // Returns whether a run here would accept all that the file says.
  bool is_valid() const { return unchecked.empty() && !obstacle; }
  // Adds what was found for one part of the file, such as a row or a node, under its name.
  void add(const CheckResult& part, const std::string& name = "");
};

// Reads the samples that would be scored, and returns true. It returns false if they are not on
// this machine yet.
bool check_dataset(Block dataset, Count limit, CheckResult& result, Progress& progress);

// Checks the platform's name and the files that are here. The model is tried on one sample, on the
// CPU, if a runtime that is installed can open it without running code from the model's files.
CheckResult check_scenario(const Scenario& scenario, Progress& progress);

}  // namespace headroom
