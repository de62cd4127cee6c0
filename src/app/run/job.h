#pragma once

#include "app/scenario/scenario.h"
#include "hardware/platform/catalog.h"
#include "measure/job.h"
#include "model/source/model_files.h"

namespace headroom {

Catalog load_catalog(const Parameters& platform, Progress& progress);

// What a worker needs to run this model as the scenario says. It fetches the data, and installs
// what the runtime lacks.
Job make_job(const Scenario& scenario, const FetchedModel& model, Progress& progress);
// Only the part of it that makes inputs, which needs no runtime.
Job make_feeding_job(const Scenario& scenario, const FetchedModel& model, Progress& progress);

// Returns the model's ONNX graph. A compiled file has lost it, but the wrapper may still name the
// model that it is from.
Text source_graph(const Scenario& scenario, const FetchedModel& model);

}  // namespace headroom
