#pragma once

#include "explain/verdict.h"

namespace headroom {

// Each of the others against the first. Their names stand in the result.
Record compare_records(const std::vector<Record>& records, const CompareOptions& options);

}  // namespace headroom
