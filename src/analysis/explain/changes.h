#pragma once

#include "record/record.h"

namespace headroom {

// Splits the change from A to B among stages, layers, kernels, calls and tests, with the largest
// first. Start-up is set aside. If both have kernels, the first of the totals is the GPU's time.
void split_change(const Record& a, const Record& b, Comparison& comparison);

// Returns the settings, software and hardware that both Records know and that differ.
std::vector<Difference> context_differences(const Record& a, const Record& b);

}  // namespace headroom
