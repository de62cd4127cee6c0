// Reads the files that list recordings with their transcripts: tables, and NeMo's manifests.
#pragma once

#include "data/dataset.h"

namespace headroom {

// Returns whether the file is such a list. Any other file is passed over in silence.
bool lists_recordings(const fs::path& file, const Parameters& parameters);

// Visits the list's recordings. An error names the line that caused it.
void read_recording_list(const fs::path& file, const Parameters& parameters,
                         const SampleVisitor& visit);

}  // namespace headroom
