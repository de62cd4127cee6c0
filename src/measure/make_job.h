// Turns a setup into what a worker needs.
#pragma once

#include "measure/job.h"
#include "tasks/model_hooks.h"

namespace headroom {

// Returns a job that runs `model` as its main graph. It fetches the data, and installs what the
// runtime lacks.
Job make_job(const ModelSetup& setup, const FetchedModel& model, Progress& progress);
// Returns only the part of that job that makes inputs, which needs no runtime.
Job make_feeding_job(const ModelSetup& setup, const FetchedModel& model, Progress& progress);

}  // namespace headroom
