// Lists the local files that a scenario reads. No output may replace one, and a result is stale
// once one has changed. Nothing is downloaded to list them.
#pragma once

#include "app/scenario/scenario.h"
#include "base/output_files.h"

namespace headroom {

// Returns the files that these parameters name for reading, with the files that belong to those.
FileSet files_named_in(const Parameters& parameters);

// These add the samples and their labels to those, and refer to their argument. A dataset that
// cannot be read is listed as far as it can be.
FileLister input_files(const Block& dataset);
FileLister input_files(const Scenario& scenario);

// Refuses predictions, pictures or a compiled model that would take the place of an input.
void refuse_replacing_inputs(const Scenario& scenario);

}  // namespace headroom
