#pragma once

#include "analysis/explain/verdict.h"

namespace headroom {

// With `first`, its answers are set against that one's.
Side side_of(const Record& record, const Record* first = nullptr);

// Each of the others against the first. Their names stand in the result.
Record compare_records(const std::vector<Record>& records, const CompareOptions& options);

}  // namespace headroom
