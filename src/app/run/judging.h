// Some models are scored by another model, as speech is by a recognizer.
#pragma once

#include "measure/job.h"

namespace headroom {

// The judge runs after the model and in a process of its own, so it is in none of the model's
// figures. It runs on the CPU at its own precision, so that scores compare across variants.
class Judging {
 public:
  // If the model has a judge, this has the job's scorer leave a dataset for it.
  Judging(const ModelSetup& setup, Job& job, Progress& progress);

  // Gives the Record of that job its quality, or the reason why it has none. It throws if a judge
  // that the user named fails.
  void score(Record& record) const;

 private:
  Quality ask_judge() const;

  std::optional<Judge> judge_;
  std::optional<Block> dataset_;
  std::optional<TemporaryFolder> folder_;
  Progress& progress_;
};

}  // namespace headroom
