#pragma once

#include "analysis/explain/verdict.h"

namespace headroom {

// Summarizes a Record. Given `first`, it also sets the answers against that one's.
Side side_of(const Record& record, const Record* first = nullptr);

// Compares each of the other Records with the first, and calls each by its `name`.
Record compare_records(const std::vector<Record>& records, const CompareOptions& options);

}  // namespace headroom
