// Finds what a run would refuse, for `check` and before a conversion that may take minutes.
#pragma once

#include "app/scenario/scenario.h"
#include "measure/job.h"

namespace headroom {

// Refuses a file or a folder that could not be made. It makes nothing.
void check_can_write(const fs::path& output);

// Refuses a limit on a key that no Record has, a local file that is missing, and an output that
// cannot be written. It reads no model and no dataset.
void check_request(const Scenario& scenario);

// Decodes each sample that is to be scored, and reads its annotations. Once `budget_s` has passed,
// it only makes sure that their files are there.
void check_samples(const Block& prepared_dataset, Count limit, double budget_s, Progress& progress);

// Runs the job's model on one sample, and throws if its inputs, outputs or labels do not fit. It
// returns the failure if the model does not load or run here, since its optimized form still may.
std::optional<Error> try_one_sample(Job job, Progress& progress);

}  // namespace headroom
