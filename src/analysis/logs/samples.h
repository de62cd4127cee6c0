// From another tool's list of latencies to a Record's timing, by the method of our own runs.
#pragma once

#include "analysis/logs/log.h"

namespace headroom {

// Returns the value times `factor`, and throws BadRow if that cannot be a time in milliseconds.
double need_ms(const Json& value, double factor = 1);

// Adds `timing` and a run with the samples. Without starts, each follows the one before.
void add_samples(const std::vector<double>& latencies_ms, const std::vector<double>& starts_ms,
                 Timing timing, Record& record);

Stage stage_of(std::string name, const std::vector<double>& times_ms);

}  // namespace headroom
