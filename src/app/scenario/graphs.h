// The graphs that a task needs beside the main one: a decoder, a detector.
#pragma once

#include "app/scenario/scenario.h"
#include "record/values.h"

namespace headroom {

// For each, a scenario that only brings that graph into a runtime. Touches no file.
std::map<std::string, Scenario> side_scenarios(const Scenario& scenario);

// The licence, and what it restricts: the model's, unless only that of its detector restricts use.
std::pair<Text, Text> licence_of(const Scenario& scenario);

}  // namespace headroom
