#pragma once

#include "measure/model_instance.h"

namespace headroom {

// Serves the job's CalibrationRequest in a worker. The samples go through the pipeline that is
// deployed, so a graph is calibrated on exactly what it will be fed.
void run_calibration_pass(ModelInstance& model);

}  // namespace headroom
