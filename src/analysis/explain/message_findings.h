// What the errors and warnings in another tool's log mean.
#pragma once

#include "record/record.h"

namespace headroom {

// Returns a finding for each run that failed, and for each known warning of the run that is shown.
std::vector<Finding> message_findings(const Record& record);

// Returns whether the run that is shown printed a message that makes its figures void.
bool has_void_figures(const Record& record);

}  // namespace headroom
