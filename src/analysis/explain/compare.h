#pragma once

#include "analysis/explain/verdict.h"

namespace headroom {

// Summarizes a Record. Given `first`, it also sets the answers against that one's.
Side side_of(const Record& record, const Record* first = nullptr);

// Compares each of the other Records with the first, and calls each by its `name`.
Record compare_records(const std::vector<Record>& records, const CompareOptions& options);

// Splits the change from A to B among stages, layers, kernels, calls and tests, with the largest
// first. Start-up is set aside. If both have kernels, the first of the totals is the GPU's time.
void split_change(const Record& a, const Record& b, Comparison& comparison);

// Returns the settings, software and hardware that both Records know and that differ.
std::vector<Difference> context_differences(const Record& a, const Record& b);

// Returns B's p50 over A's, or their means' if one has too few batches for a p50.
Number latency_ratio(const PipelineTiming& b, const PipelineTiming& a);

}  // namespace headroom
